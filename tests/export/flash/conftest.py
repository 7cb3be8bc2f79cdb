import shutil
import subprocess
from pathlib import Path

import pytest

from export.flash import dependencies, own_wheel

STOCK = Path(__file__).parents[2] / "rig/base_files/boot/firmware"


def need(*programs):
    for program in programs:
        if not shutil.which(program):
            pytest.skip(f"{program} is not installed")


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setattr("platformdirs.user_cache_path", lambda _: tmp_path / "cache")
    return tmp_path / "cache"


@pytest.fixture
def base(tmp_path):
    """A small image with the stock layout and boot files, made by other tools than ours."""
    need("sfdisk", "mkfs.vfat", "mcopy")
    path = tmp_path / "base.img"
    with path.open("wb") as file:
        file.seek(48 * 2**20)
        file.write(b"the root file system".ljust(2**20))
    table = "label-id: 0x27b94958\n8192,90112,c\n98304,2048,83\n"
    subprocess.run(["sfdisk", "-q", path], input=table, text=True, check=True)
    fat = ["mkfs.vfat", "-F32", "-s1", "--offset=8192", path, "45056"]
    subprocess.run(fat, check=True, capture_output=True)
    subprocess.run(["mcopy", "-i", f"{path}@@4M", *STOCK.iterdir(), "::"], check=True)
    return path


@pytest.fixture
def wheels(tmp_path, monkeypatch):
    """Small files under the pinned names, and no compiler. test_own_wheel.py runs the real one."""
    monkeypatch.setattr(own_wheel, "compile_core", lambda: b"core")
    folder = tmp_path / "wheels"
    folder.mkdir()
    for pin in dependencies.pins():
        name = pin.replace("-", "_").replace("==", "-")
        (folder / f"{name}-py3-none-any.whl").write_text(pin)
    return folder
