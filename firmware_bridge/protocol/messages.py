"""Messages: a JSON object, then a newline and a file if there is one, compressed with zlib."""

import json
import zlib
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from firmware_bridge.events import Event, compact_json, from_dict

MAX_MODEL_BYTES = 4_000_000
MAX_MESSAGE_BYTES = MAX_MODEL_BYTES + 100_000

Message = dict[str, Any]

# What a well-framed message from a faulty peer can raise while it is being understood.
MALFORMED = (ValueError, LookupError, TypeError, AttributeError, RecursionError, OverflowError)


@dataclass(frozen=True, kw_only=True)
class Hello:
    """Who the device is. `journal` is new after an erase or a reflash, and `seq` numbers compare
    only within one. A watcher with no place of its own starts after `recent_seq`."""

    journal: str
    wearer: str | None
    replay: bool
    run: int
    time_s: float
    last_seq: int
    recent_seq: int
    collected_seq: int


def pack(message: Message) -> bytes:
    """The bytes under the key "file" travel after the JSON."""
    fields = dict(message)
    file = b"\n" + fields.pop("file") if "file" in fields else b""
    return zlib.compress(compact_json(fields).encode() + file)


def unpack(packed: bytes) -> Message:
    inflater = zlib.decompressobj()
    try:
        plain = inflater.decompress(packed, MAX_MESSAGE_BYTES)
    except zlib.error as error:
        raise ValueError(error) from None
    if not inflater.eof:
        raise ValueError("the message is cut short or too long")
    text, newline, file = plain.partition(b"\n")
    message = dict(json.loads(text))
    return message | {"file": file} if newline else message


def to_tables(events: Iterable[Event]) -> list[Message]:
    """Events with the same keys make a table of columns, which compresses to half of the rows."""
    groups = defaultdict(list)
    for event in events:
        fields = event.to_dict()
        groups[tuple(fields)].append(fields)
    tables = []
    for rows in groups.values():
        table = _columns(rows)
        if "features" in table:
            table["features"] = _columns(table["features"])
        tables.append(table)
    return tables


def from_tables(tables: list[Message]) -> list[Event]:
    events: list[Event] = []
    for table in tables:
        if "features" in table:
            table = table | {"features": _rows(table["features"], len(table["kind"]))}
        events += map(from_dict, _rows(table, len(table["kind"])))
    return sorted(events, key=lambda event: (int(event.seq or 0), float(event.time_s)))


def _columns(rows: list[Message]) -> Message:
    names = {name: None for row in rows for name in row}
    return {name: [row.get(name) for row in rows] for name in names}


def _rows(columns: Message, length: int) -> list[Message]:
    return [
        {name: column[n] for name, column in columns.items() if column[n] is not None}
        for n in range(length)
    ]
