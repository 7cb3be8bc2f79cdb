"""A receiver's copy of one device's journal."""

from collections.abc import Iterable
from pathlib import Path
from typing import Self

from firmware_bridge.errors import JournalError
from firmware_bridge.events import Event
from firmware_bridge.journal.store import Store, explained


class JournalCopy:
    """Opens or starts the copy in `folder`, and refuses a folder that holds any other journal."""

    def __init__(self, folder: str | Path, journal_id: str) -> None:
        self.folder = Path(folder)
        with explained(self.folder):
            self._store = Store(self.folder, write=True)
            if not self._store.version:
                self._store.create(journal_id, is_copy=True)
            held_id = self._store.about("id")
            self.last_seq = self._store.last_seq
        if held_id != journal_id:
            self._store.db.close()
            raise JournalError(
                f"{folder} holds the journal of another device, or of this one before it was "
                f"erased or reflashed ({held_id}, not {journal_id}); give --state a new folder"
            )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._store.db.close()

    def add(self, events: Iterable[Event]) -> None:
        """Store events durably, with the numbers that the device gave them."""
        with explained(self.folder), self._store.transaction():
            held = self._store.last_seq
            self._store.insert(event for event in events if event.seq and event.seq > held)
            self.last_seq = self._store.last_seq
