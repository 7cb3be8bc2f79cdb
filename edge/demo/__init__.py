"""The demo's recording. It is synthetic: `make_recording.py` makes it by text-to-speech."""

from pathlib import Path

CALM = Path(__file__).with_name("synthetic-calm.ogg")
EPISODE = Path(__file__).with_name("synthetic-episode.ogg")

# The episode is calm speech but for this stretch, which has raised pitch and effort.
RAISED_FROM_S = 16
RAISED_UNTIL_S = 46
