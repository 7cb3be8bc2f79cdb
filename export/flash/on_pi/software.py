"""Each release has a folder of its own, and takes over only once it has run."""

import hashlib
import os
import shutil
import sys
import sysconfig
import venv
import zipfile
from pathlib import Path

import installer
from installer.destinations import SchemeDictionaryDestination
from installer.sources import WheelFile

from export.flash.errors import FlashError
from export.flash.on_pi.system import link, run


def install_release(wheels: list[Path], current: Path, trial: str) -> None:
    """Unpack `wheels`, run the module `trial` with them, and only then point `current` at them."""
    digest = hashlib.sha256()
    for wheel in wheels:
        digest.update(wheel.read_bytes())
    release = current.with_name(f"{current.name}-{digest.hexdigest()[:12]}")
    if current.resolve() == release:
        return
    for unused in current.parent.glob(f"{current.name}-{'[0-9a-f]' * 12}"):
        if unused != current.resolve():
            shutil.rmtree(unused)

    try:
        _unpack(wheels, release)
        run(release / "bin/python", "-I", "-m", trial)
    except BaseException:
        # It may have failed by filling the disk.
        shutil.rmtree(release, ignore_errors=True)
        raise
    os.sync()
    link(current, release)


def _unpack(wheels: list[Path], release: Path) -> None:
    venv.create(release, symlinks=True)
    paths = sysconfig.get_paths("venv", {"base": release, "platbase": release})
    destination = SchemeDictionaryDestination(paths, str(release / "bin/python"), "posix")
    for wheel in wheels:
        print(f"Unpacking {wheel.name}", file=sys.stderr, flush=True)
        try:
            with WheelFile.open(wheel) as source:
                installer.install(source, destination, {})
        except zipfile.BadZipFile as error:
            raise FlashError(f"{wheel} is damaged: make the installer again") from error
