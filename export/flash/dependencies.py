"""The pinned wheels that go onto a card."""

import hashlib
import subprocess
import sys
from pathlib import Path

from packaging import tags
from packaging.utils import InvalidWheelFilename, parse_wheel_filename

from export.flash.cache import cached
from export.flash.errors import FlashError
from export.flash.on_pi import PYTHON

# Debian 13 has glibc 2.41.
PLATFORMS = [f"manylinux_2_{minor}_aarch64" for minor in range(41, 16, -1)]
PLATFORMS.append("manylinux2014_aarch64")


def pins() -> list[str]:
    lines = Path(__file__).with_name("wheels.txt").read_text().splitlines()
    return [line for line in lines if not line.startswith("#")]


def download_wheels(folder: Path) -> None:
    print(f"Downloading {len(pins())} wheels for the Pi...", file=sys.stderr)
    command = [sys.executable, "-m", "pip", "download", "--quiet", "--disable-pip-version-check"]
    command += ["--no-deps", "--only-binary=:all:", "--implementation=cp", f"--dest={folder}"]
    command += ["--python-version={}.{}".format(*PYTHON)]
    command += [f"--platform={platform}" for platform in PLATFORMS]
    pip = subprocess.run(command + pins(), capture_output=True, text=True)
    if pip.returncode:
        cause = pip.stderr.strip().rpartition("\n")[2]
        raise FlashError(
            f"pip could not download the Pi's wheels ({cause}): check the connection, or give "
            "--wheels a folder that --download-wheels has filled"
        )


def find_wheels(folder: Path | None) -> list[Path]:
    """A wheel for each pin: from `folder`, with no network, or else downloaded once."""
    if folder is None:
        key = hashlib.sha256(" ".join(pins()).encode()).hexdigest()
        folder = cached("wheels", key, download_wheels)
    abi = "cp{}{}".format(*PYTHON)
    runs_on_pi = {
        *tags.cpython_tags(PYTHON, [abi], PLATFORMS),
        *tags.compatible_tags(PYTHON, abi, PLATFORMS),
    }
    found = {}
    for path in sorted(folder.iterdir()):
        try:
            name, version, _, wheel_tags = parse_wheel_filename(path.name)
        except InvalidWheelFilename:
            continue
        if wheel_tags & runs_on_pi:
            found[f"{name}=={version}"] = path
    if missing := [pin for pin in pins() if pin not in found]:
        raise FlashError(
            f"{folder} lacks {len(missing)} of the Pi's wheels, such as {missing[0]}: "
            f"fill it with edge-flash --download-wheels {folder}"
        )
    return [found[pin] for pin in pins()]
