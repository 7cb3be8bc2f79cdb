"""A stand-in for Raspberry Pi OS Lite. `python -m tests.rig.base` builds it and says where."""

import subprocess
import sys
from pathlib import Path

import platformdirs

CACHE = platformdirs.user_cache_path("voice-stress-edge-rig")


def base_image() -> Path:
    """Cached: delete base.img after editing base_files/, and packages/ after adding a package."""
    script = Path(__file__).with_name("build_base.sh")
    for step, result in (("packages", "packages"), ("image", "base.img")):
        if not (CACHE / result).exists():
            subprocess.run(["nice", "sh", script, step, CACHE], check=True, stdout=sys.stderr)
    return CACHE / "base.img"


if __name__ == "__main__":
    print(base_image())
