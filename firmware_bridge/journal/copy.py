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
        if self.folder.is_file():
            raise JournalError(f"{folder} is a file; give --state a folder")
        with explained(self.folder):
            self._store = Store(self.folder, write=True)
            if not self._store.version:
                self._store.create(journal_id, is_copy=True)
            held_id, is_copy = self._store.about("id"), self._store.about("is_copy")
            self.last_seq = self._store.last_seq
        # A device synced into its own folder would count as collected with no copy made.
        if not is_copy:
            self._store.db.close()
            raise JournalError(f"{folder} holds a device's own journal; give --state a new folder")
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

    def check_behind(self, device_seq: int) -> None:
        if self.last_seq > device_seq:
            raise self._diverged()

    def add(self, events: Iterable[Event]) -> int:
        """Store events durably, as the device numbered them, and return how many were new."""
        with explained(self.folder), self._store.transaction():
            held, new = self._store.last_seq, []
            for event in events:
                seq = event.seq or 0
                if seq > held:
                    new.append(event)
                elif list(self._store.select(seq - 1, limit=1)) != [event]:
                    raise self._diverged()
            self._store.insert(new)
        self.last_seq = self._store.last_seq
        return len(new)

    def _diverged(self) -> JournalError:
        return JournalError(
            f"{self.folder} holds events that this device does not: its card was cloned, or "
            "restored from an older image; give --state a new folder"
        )
