"""Hands an image to Raspberry Pi Imager, which refuses system disks and verifies what it wrote."""

import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

from export.flash.errors import FlashError

BY_HAND = "in Raspberry Pi Imager choose 'Use custom', pick {}, and skip OS customisation"


def write_card(image: Path, device: str) -> None:
    imager = shutil.which("rpi-imager")
    if imager is None:
        raise FlashError(
            f"{device} was not written, because rpi-imager is not on the PATH: "
            + BY_HAND.format(image)
        )
    if shutil.which("lsblk"):
        columns = "NAME,SIZE,MODEL,LABEL,MOUNTPOINT"
        listing = subprocess.run(["lsblk", "-o", columns, device], capture_output=True, text=True)
        print(listing.stdout, end="", file=sys.stderr)
    print(
        f"Everything on {device} will be erased. If it is a wearable's card, that includes its "
        "baseline and any journal that `edge-link sync` has not collected.\n"
        f"Erase {device}? [y/N] ",
        end="",
        file=sys.stderr,
        flush=True,
    )
    if sys.stdin.readline().strip().lower() not in ("y", "yes"):
        raise FlashError(f"{device} was left as it is")
    command = [imager, "--cli", str(image.resolve()), device]
    # On Linux, Imager runs only as root.
    if sys.platform == "linux" and os.geteuid() != 0 and shutil.which("sudo"):
        command.insert(0, "sudo")
    if subprocess.run(command, stdout=sys.stderr).returncode:
        raise FlashError(f"Imager did not write {device}: to try again, run {shlex.join(command)}")
