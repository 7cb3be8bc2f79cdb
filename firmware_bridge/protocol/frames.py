"""Frames: `00 COBS(header, fields, CRC-32) 00`. A zero byte always starts afresh after junk."""

import struct
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from typing import ClassVar, Self

from firmware_bridge.events import Alert, State, Status

VERSION = 1
# This keeps every frame under 254 bytes, where COBS adds exactly one.
MAX_DATA = 240

_MAX_STUFFED = 250
_TO_DEVICE = 0x08
_NO_LEVEL = -128
_STATES = list(State)


@dataclass(frozen=True)
class Frame:
    """Its fields are packed by `layout`. A last field named `data` takes the rest of the frame."""

    code: ClassVar[int]
    layout: ClassVar[struct.Struct]


@dataclass(frozen=True)
class Heartbeat(Frame):
    """The device's state, and the session it has open, or 0."""

    code, layout = 1, struct.Struct("<HBIBBb")
    session: int
    run: int
    time_cs: int
    state: int
    speaking: int
    level_db: int

    @classmethod
    def of(cls, status: Status, session: int, run: int) -> Self:
        level = _NO_LEVEL if status.level_db is None else status.level_db
        return cls(
            session,
            run % 256,
            centiseconds(status.time_s),
            _STATES.index(status.state),
            status.speaking,
            round(min(level, 127)) if level > _NO_LEVEL else _NO_LEVEL,
        )

    def status(self) -> Status:
        return Status(
            state=_STATES[self.state] if self.state < len(_STATES) else State.FAULT,
            time_s=self.time_cs / 100,
            level_db=None if self.level_db == _NO_LEVEL else self.level_db,
            speaking=bool(self.speaking),
        )


@dataclass(frozen=True)
class AlertNotice(Frame):
    """A new alert in 20 bytes on the wire. `seq` is 0 if the journal could not store it."""

    code, layout = 2, struct.Struct("<IBIHB")
    seq: int
    run: int
    time_cs: int
    since_onset_ds: int
    strength_percent: int

    @classmethod
    def of(cls, alert: Alert, run: int) -> Self:
        return cls(
            (alert.seq or 0) % 2**32,
            run % 256,
            centiseconds(alert.time_s),
            min(max(round((alert.time_s - alert.onset_s) * 10), 0), 0xFFFF),
            min(max(round(alert.strength * 100), 0), 100),
        )

    def alert(self, run: int) -> Alert:
        return Alert(
            time_s=self.time_cs / 100,
            run=run if self.seq else None,
            seq=self.seq or None,
            onset_s=(self.time_cs - 10 * self.since_onset_ds) / 100,
            strength=self.strength_percent / 100,
            moved={},
            summary="",
        )


@dataclass(frozen=True)
class AlertDetail(Frame):
    """Follows a notice with the whole alert, as a message, when that fits one frame."""

    code, layout = 3, struct.Struct("<")
    data: bytes


@dataclass(frozen=True)
class Open(Frame):
    """The receiver asks with a random `nonce`; the device repeats it and names the `session`."""

    code, layout = 4, struct.Struct("<HI")
    session: int
    nonce: int


@dataclass(frozen=True)
class Data(Frame):
    """One piece of a message."""

    code, layout = 5, struct.Struct("<HBB")
    session: int
    number: int
    last: int
    data: bytes


@dataclass(frozen=True)
class Ack(Frame):
    """Every piece before `expected` has come, and `expected + n` too if bit n of `held` is set."""

    code, layout = 6, struct.Struct("<HBB")
    session: int
    expected: int
    held: int


@dataclass(frozen=True)
class Close(Frame):
    code, layout = 7, struct.Struct("<H")
    session: int


_BY_CODE = {cls.code: cls for cls in Frame.__subclasses__()}


def centiseconds(time_s: float) -> int:
    return round(time_s * 100) % 2**32


def encode(frame: Frame, *, to_device: bool = False) -> bytes:
    fields = dict(vars(frame))
    data = fields.pop("data", b"")
    header = VERSION << 4 | to_device * _TO_DEVICE | frame.code
    body = bytes([header]) + frame.layout.pack(*fields.values()) + data
    body += zlib.crc32(body).to_bytes(4, "little")
    return b"\0%b\0" % b"".join(bytes([len(run) + 1]) + run for run in body.split(b"\0"))


class Decoder:
    """Finds the frames sent one way, so a port that echoes does no harm. Memory is bounded."""

    def __init__(self, *, to_device: bool = False) -> None:
        self.other_version: int | None = None
        self._direction = to_device * _TO_DEVICE
        self._tail = b""

    def feed(self, data: bytes) -> list[Frame]:
        *whole, tail = (self._tail + data).split(b"\0")
        self._tail = tail[: _MAX_STUFFED + 1]  # Enough to know that it is too long.
        return [frame for stuffed in whole if stuffed for frame in self._parse(stuffed)]

    def _parse(self, stuffed: bytes) -> Iterator[Frame]:
        body = _unstuff(stuffed) if len(stuffed) <= _MAX_STUFFED else b""
        if len(body) < 5 or zlib.crc32(body[:-4]) != int.from_bytes(body[-4:], "little"):
            return
        header, payload = body[0], body[1:-4]
        if header >> 4 != VERSION:
            self.other_version = header >> 4
        elif header & _TO_DEVICE == self._direction and (cls := _BY_CODE.get(header & 7)):
            size = cls.layout.size
            if len(payload) >= size:
                rest = [payload[size:]] if "data" in cls.__dataclass_fields__ else []
                yield cls(*cls.layout.unpack_from(payload), *rest)


def _unstuff(stuffed: bytes) -> bytes:
    body, at = bytearray(stuffed), 0
    while at < len(body):
        body[at] = 0
        at += stuffed[at]
    return bytes(body[1:]) if at == len(body) else b""
