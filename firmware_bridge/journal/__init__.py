"""The journal: every stored event of one device, in one SQLite file in its state folder."""

from firmware_bridge.journal.copy import JournalCopy
from firmware_bridge.journal.reader import JournalReader, WallClock
from firmware_bridge.journal.store import FILE_NAME
from firmware_bridge.journal.writer import Journal

__all__ = ["FILE_NAME", "Journal", "JournalCopy", "JournalReader", "WallClock"]
