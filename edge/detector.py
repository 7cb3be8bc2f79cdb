"""Samples in, events out. It does no I/O and reads no clock."""

from numpy.typing import ArrayLike

from edge.audio import RATE, as_samples
from edge.baseline import Baseline
from edge.features import stored
from edge.gate import flaw
from edge.model import Model, load_model
from edge.scoring import Scorer
from firmware_bridge.events import Alert, Clear, Event, Segment
from native.core import Core, RollingVowels, Stretch


class Detector:
    def __init__(
        self,
        baseline: Baseline,
        model: Model | None = None,
        sensitivity: str = "normal",
        start_s: float = 0.0,
    ) -> None:
        self._scorer = Scorer(baseline, model or load_model())
        self._core, self._vowels = Core(), RollingVowels()
        self._start_s = start_s
        self._evidence = self._onset_s = 0.0
        self.alerting = False

    @property
    def time_s(self) -> float:
        return self._start_s + self._core.samples_fed / RATE

    @property
    def level_db(self) -> float:
        return self._core.level_db

    @property
    def speaking(self) -> bool:
        return self._core.speaking

    def feed(self, block: ArrayLike) -> list[Event]:
        return [event for s in self._core.feed(as_samples(block)) for event in self._judge(s)]

    def gap(self, seconds: float) -> list[Event]:
        end_s = self.time_s
        events = [event for s in self._core.finish() for event in self._judge(s)]
        self._start_s = end_s + seconds
        return events

    def finish(self) -> list[Event]:
        return self.gap(0)

    def _judge(self, stretch: Stretch) -> list[Event]:
        now, start = (
            round(self._start_s + n / RATE, 2) for n in (stretch.closed_at, stretch.start)
        )
        duration = stretch.length / RATE
        if reason := flaw(stretch.features):
            return [Segment(time_s=now, start_s=start, duration_s=duration, reason=reason)]
        features = stored(stretch.features | {"vowel_space": self._vowels.add(stretch.frames)})
        score, z = self._scorer.judge(features)
        events: list[Event] = [
            Segment(time_s=now, start_s=start, duration_s=duration, score=score, features=features)
        ]
        if self._evidence == 0:
            self._onset_s = start
        self._evidence = min(max(0, self._evidence + min(z, 4) - 1.5), 9)
        if self._evidence > 7 and not self.alerting:
            self.alerting = True
            events.append(
                Alert(time_s=now, onset_s=self._onset_s, strength=score, moved={}, summary="")
            )
        elif self._evidence == 0 and self.alerting:
            self.alerting = False
            events.append(Clear(time_s=now, onset_s=self._onset_s))
        return events
