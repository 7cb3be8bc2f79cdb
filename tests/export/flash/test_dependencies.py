import tomllib
import zipfile
from pathlib import Path

import pytest
from packaging.requirements import Requirement

from export.flash import dependencies
from export.flash.errors import FlashError

PI = {"platform_machine": "aarch64", "sys_platform": "linux", "python_version": "3.13"}


def test_the_pins_meet_the_projects_requirements():
    project = tomllib.loads((Path(__file__).parents[3] / "pyproject.toml").read_text())["project"]
    extras = project["optional-dependencies"]
    pinned = dict(pin.split("==") for pin in dependencies.pins())
    for needed in map(Requirement, project["dependencies"] + extras["device"] + extras["litert"]):
        if needed.marker is None or needed.marker.evaluate(PI):
            assert pinned[needed.name] in needed.specifier


def test_a_wheel_for_another_machine_does_not_count(wheels):
    (numpy,) = wheels.glob("numpy-*")
    numpy.rename(str(numpy).replace("py3-none-any", "cp313-cp313-manylinux_2_28_x86_64"))
    with pytest.raises(FlashError, match="numpy=="):
        dependencies.find_wheels(wheels)


def test_pip_fetches_the_pis_wheel_once(tmp_path, monkeypatch):
    monkeypatch.setattr(dependencies, "pins", lambda: ["tiny==1.0"])
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    monkeypatch.setenv("PIP_FIND_LINKS", str(tmp_path))
    with pytest.raises(FlashError, match="check the connection"):
        dependencies.find_wheels(None)

    for machine in ("aarch64", "x86_64"):
        path = tmp_path / f"tiny-1.0-cp313-cp313-manylinux_2_28_{machine}.whl"
        with zipfile.ZipFile(path, "w") as wheel:
            wheel.writestr("tiny-1.0.dist-info/WHEEL", "Wheel-Version: 1.0\n")
            metadata = "Metadata-Version: 2.1\nName: tiny\nVersion: 1.0\n"
            wheel.writestr("tiny-1.0.dist-info/METADATA", metadata)
    (fetched,) = dependencies.find_wheels(None)
    assert fetched.name.endswith("aarch64.whl")
    (tmp_path / fetched.name).unlink()
    assert dependencies.find_wheels(None) == [fetched]
