"""A journal laid out in lanes: one for each local day, each replay and each run with no date."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from datetime import UTC, datetime, tzinfo
from functools import partial
from itertools import pairwise
from typing import Any, Literal, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from firmware_bridge.events import Alert, Clear, Clock, Event, Gap, Mute, Start
from firmware_bridge.journal import WallClock

DAY_S = 86_400
_ZONE_STEP_S = 900  # Every zone changes its offset on a quarter hour.

Kind = Literal["day", "undated", "replay"]
Columns = dict[str, NDArray[Any]]
Places = tuple[NDArray[np.int64], NDArray[np.float64]]
Placer = Callable[[ArrayLike], Places]
E = TypeVar("E", bound=Event)


@dataclass
class Lane:
    """Positions are in seconds: from midnight for a day, and otherwise from the run's start.

    `number` counts days since 1970, or is the run. `spans` has "on", "alert", "muted" and "gap".
    `segments` has the journal's columns, and `at_s` and `in_alert`.
    """

    kind: Kind
    number: int
    spans: dict[str, list[tuple[float, float]]] = field(default_factory=lambda: defaultdict(list))
    events: list[tuple[float, Event]] = field(default_factory=list)
    segments: Columns = field(default_factory=dict)

    @property
    def title(self) -> str:
        if self.kind == "day":
            return f"{datetime.fromtimestamp(self.number * DAY_S, UTC):%a %d %b %Y}"
        return f"{'Replay, run' if self.kind == 'replay' else 'Undated run'} {self.number}"

    def of(self, kind: type[E]) -> list[tuple[float, E]]:
        return [(at_s, event) for at_s, event in self.events if isinstance(event, kind)]

    def seconds(self, span: str) -> float:
        return sum(end - start for start, end in self.spans[span])

    def speech_s(self, reason: str | None = None) -> float:
        """Seconds of all speech, or of that left unscored for a `reason`. "" means scored."""
        rows = slice(None) if reason is None else self.segments["reason"] == reason
        return float(np.nansum(self.segments["duration_s"][rows]))


class _Lanes(dict[tuple[Kind, int], Lane]):
    def __missing__(self, key: tuple[Kind, int]) -> Lane:
        return self.setdefault(key, Lane(*key))


def lay_out(
    events: list[Event], segments: Columns, clock: WallClock, zone: tzinfo | None
) -> list[Lane]:
    """`events` are all but the segments. A `zone` of None is this machine's."""
    runs: dict[int, list[Event]] = {run: [] for run in np.unique(segments["run"]).tolist()}
    for event in events:
        runs.setdefault(event.run or 0, []).append(event)
    lanes, at_s = _Lanes(), np.zeros(len(segments["run"]))
    rows: dict[tuple[Kind, int], list[int]] = defaultdict(list)
    for run, in_run in runs.items():
        kind: Kind = "undated" if clock.utc_s(run, 0) is None else "day"
        if any(isinstance(event, Start) and event.replay for event in in_run):
            kind = "replay"
        place = partial(_place, clock if kind == "day" else None, zone, run)
        own = np.flatnonzero(segments["run"] == run)
        numbers, at_s[own] = place(segments["time_s"][own])
        for number in np.unique(numbers).tolist():
            rows[kind, number] += own[numbers == number].tolist()
        _add_events(lanes, kind, place, in_run, segments["time_s"][own].max(initial=0))
    keys = sorted(lanes.keys() | rows.keys())
    for key in keys:
        columns = {name: column[rows[key]] for name, column in segments.items()}
        columns["at_s"] = at_s[rows[key]]
        columns["in_alert"] = _within(columns["at_s"], lanes[key].spans["alert"])
        lanes[key].segments = columns
    return [lanes[key] for key in keys]


def _add_events(
    lanes: _Lanes, kind: Kind, place: Placer, events: list[Event], last_segment_s: float
) -> None:
    """Add one run's events and spans. An alert belongs where it began."""
    numbers, at_s = place([e.onset_s if isinstance(e, Alert) else e.time_s for e in events])
    for event, number, position in zip(events, numbers.tolist(), at_s.tolist(), strict=True):
        lanes[kind, number].events.append((position, event))
    end_s = max([last_segment_s, *(event.time_s for event in events)])
    settings_s = [event.time_s for event in events if isinstance(event, Clock)]
    for name, from_s, to_s in _spans(events, end_s):
        for number, part in _by_lane(from_s, to_s, settings_s, place):
            lanes[kind, number].spans[name].append(part)


def _place(clock: WallClock | None, zone: tzinfo | None, run: int, times_s: ArrayLike) -> Places:
    """The number of each moment's lane, and its position there. With no clock, a run is a lane."""
    times_s = np.asarray(times_s, float)
    runs = np.full(len(times_s), run)
    if clock is None:
        return runs, times_s
    utc_s = clock.utc_array(runs, times_s)
    steps, which = np.unique(utc_s // _ZONE_STEP_S * _ZONE_STEP_S, return_inverse=True)
    offsets = [datetime.fromtimestamp(step, UTC).astimezone(zone).utcoffset() for step in steps]
    offsets_s = np.array([offset.total_seconds() if offset else 0 for offset in offsets])
    days, at_s = np.divmod(utc_s + offsets_s[which], DAY_S)
    return days.astype(np.int64), at_s


def _by_lane(
    from_s: float, to_s: float, settings_s: list[float], place: Placer
) -> Iterator[tuple[int, tuple[float, float]]]:
    """A span, cut at each midnight, and wherever the clock was set: it may have leapt years."""
    cuts = [from_s, *(time_s for time_s in settings_s if from_s < time_s < to_s), to_s]
    for start_s, end_s in pairwise(cuts):
        (first, last), at_s = place([start_s, max(start_s, np.nextafter(end_s, 0))])
        for number in range(first, last + 1):
            start, end = at_s[0] if number == first else 0, at_s[1] if number == last else DAY_S
            yield number, (start, max(start, end))


def _within(at_s: NDArray[np.float64], spans: list[tuple[float, float]]) -> NDArray[np.bool_]:
    starts, ends = np.reshape(spans, (-1, 2, 1)).transpose(1, 0, 2)
    return np.asarray(((starts <= at_s) & (at_s <= ends)).any(axis=0))


def _spans(events: list[Event], end_s: float) -> Iterator[tuple[str, float, float]]:
    """One run's time on, alerts, mutes and gaps. What is still open ends with the run."""
    # After an erase, the journal's Start comes partway through a run.
    since = {"on": events[0].time_s if events and isinstance(events[0], Start) else 0.0}
    for event in events:
        match event:
            case Alert(onset_s=onset_s):
                since.setdefault("alert", onset_s)
            case Mute(muted=True):
                since.setdefault("muted", event.time_s)
            case Clear() | Mute():
                if (name := "alert" if isinstance(event, Clear) else "muted") in since:
                    yield name, since.pop(name), event.time_s
            case Gap(duration_s=duration_s):
                yield "gap", event.time_s - duration_s, event.time_s
    for name, start_s in since.items():
        yield name, start_s, end_s
