"""Work that the second card reuses."""

import shutil
import tempfile
from collections.abc import Callable
from pathlib import Path

import platformdirs


def cached(kind: str, key: str, make: Callable[[Path], None]) -> Path:
    """A folder that `make` has filled for `key`. Only the latest of each kind is kept."""
    shelf = platformdirs.user_cache_path("voice-stress-edge") / kind
    folder = shelf / key[:16]
    if not folder.exists():
        shelf.mkdir(parents=True, exist_ok=True)
        # Filled under another name, so that an interrupted run leaves nothing half made.
        with tempfile.TemporaryDirectory(dir=shelf, prefix=".") as scratch:
            draft = Path(scratch, "draft")
            draft.mkdir()
            make(draft)
            for older in shelf.glob("[!.]*"):
                shutil.rmtree(older)
            draft.rename(folder)
    return folder
