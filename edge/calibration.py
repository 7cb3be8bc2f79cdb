"""From calm speech to a baseline, or to the reason why it will not do."""

from collections import Counter

import numpy as np
from numpy.typing import ArrayLike

from edge.audio import RATE, as_samples
from edge.baseline import Baseline
from edge.errors import CalibrationError
from edge.features import VERSIONS, stored
from edge.gate import CLIPPED, TOO_NOISY, flaw
from native.core import Core, RollingVowels, Stretch

WANTED_SPEECH_S = 60
LEAST_SPEECH_S = 10
_MOST_CLIPPED = 0.03  # calm speech that clips this much leaves no room for a raised voice
_FIXES = {
    CLIPPED: "the audio is badly clipped; lower the microphone's gain and calibrate again",
    TOO_NOISY: "the audio is too noisy; calibrate again somewhere quieter",
}


class Calibrator:
    """Takes 16 kHz blocks of the wearer's calm speech until `finish` makes a baseline of them."""

    def __init__(self) -> None:
        self._core, self._vowels = Core(), RollingVowels()
        self._segments: list[dict[str, float]] = []
        self._flawed_s: Counter[str] = Counter()
        self._vowel_space = np.nan
        self.speech_s = 0.0

    @property
    def done(self) -> bool:
        return self.speech_s >= WANTED_SPEECH_S

    @property
    def level_db(self) -> float:
        return self._core.level_db

    @property
    def speaking(self) -> bool:
        return self._core.speaking

    def feed(self, block: ArrayLike) -> None:
        self._keep(self._core.feed(as_samples(block)))

    def gap(self) -> None:
        """The next block does not follow on from the last: another file, or lost audio."""
        self._keep(self._core.finish())

    def _keep(self, stretches: list[Stretch]) -> None:
        for stretch in stretches:
            features = stretch.features
            reason = CLIPPED if features["clipped"] > _MOST_CLIPPED else flaw(features)
            if reason:
                self._flawed_s[reason] += stretch.length // 160  # type: ignore[assignment]
                continue
            self.speech_s += stretch.length / RATE
            self._vowel_space = self._vowels.add(stretch.frames)
            self._segments.append(features)

    def finish(self) -> Baseline:
        self.gap()
        for reason, fix in _FIXES.items():
            if self._flawed_s[reason] / 100 > self.speech_s:
                raise CalibrationError(fix)
        if self.speech_s < LEAST_SPEECH_S:
            heard = f"only {self.speech_s:.1f} s of clear" if self.speech_s else "no"
            raise CalibrationError(
                f"heard {heard} speech; calibration needs at least {LEAST_SPEECH_S} s "
                f"of calm speech, and {WANTED_SPEECH_S} s is better"
            )
        rows = [stored(row | {"vowel_space": self._vowel_space}) for row in self._segments]
        details = {
            name: np.array([round(row[name], 2) for row in self._segments])
            for name in ("voiced_s", "far")
        }
        corners = self._vowels.corners
        return Baseline(
            features={name: np.array([row.get(name, np.nan) for row in rows]) for name in VERSIONS},
            details={"sitting": np.zeros(len(rows)), **details},
            speech_s=round(self.speech_s, 1),
            vowel_triangle=corners and np.round(corners).tolist(),
        ).thinned()


def calibrate(samples: ArrayLike) -> Baseline:
    """The baseline of 16 kHz calm speech: 60 s of it is wanted, and 10 s is accepted."""
    calibrator = Calibrator()
    calibrator.feed(samples)
    return calibrator.finish()
