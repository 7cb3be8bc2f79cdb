"""What edge-train and edge-export check before they start."""

from pathlib import Path

from edge.errors import EdgeError


def names(text: str) -> list[str]:
    return [name.strip() for name in text.split(",") if name.strip()]


def check_output(path: Path, *suffixes: str) -> None:
    if path.suffix.lower() not in suffixes:
        raise EdgeError(f"cannot write {path}: end its name in {' or '.join(suffixes)}")
    if not path.parent.is_dir():
        raise EdgeError(f"cannot write {path}: make the folder {path.parent} first")
