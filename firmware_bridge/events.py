"""Every event, defined once. The journal, JSON lines and the wire are encodings of these."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import ClassVar


@dataclass(frozen=True, kw_only=True)
class Event:
    """`time_s` is when it was decided, in seconds of audio since the run began."""

    kind: ClassVar[str]
    time_s: float
    run: int | None = None
    seq: int | None = None


@dataclass(frozen=True, kw_only=True)
class Segment(Event):
    """A stretch of speech: a `score` with its `features`, or only a `reason` why it has none."""

    kind = "segment"
    start_s: float
    duration_s: float
    score: float | None = None
    reason: str | None = None
    clipped: bool | None = None
    features: Mapping[str, float] | None = None


@dataclass(frozen=True, kw_only=True)
class Alert(Event):
    """The voice has stayed on the stressed side of its baseline since `onset_s`."""

    kind = "alert"
    onset_s: float
    strength: float
    moved: Mapping[str, float]
    summary: str


@dataclass(frozen=True, kw_only=True)
class Clear(Event):
    """The episode that began at `onset_s` is over."""

    kind = "clear"
    onset_s: float


@dataclass(frozen=True, kw_only=True)
class Anchor(Event):
    """The microphone slipped: the wearer's level now counts as `shift_db` from the baseline's."""

    kind = "anchor"
    shift_db: float
