"""What a card runs, for tests that need it in the machine without waiting for an install."""

import zipfile

from export.flash.dependencies import find_wheels
from export.flash.own_wheel import own_wheel


def unpack_software(folder):
    """Share `folder`, and run with PYTHONPATH=/mnt."""
    for wheel in (*find_wheels(None), own_wheel()):
        with zipfile.ZipFile(wheel) as archive:
            archive.extractall(folder)
