"""A segment against each baseline segment, through the model."""

from collections.abc import Mapping
from math import nan

import numpy as np
from numpy.typing import NDArray

from edge.baseline import Baseline
from edge.errors import BaselineError
from edge.model import Model

_SUREST = 1e-4  # a model's certainty counts up to odds of 10,000 to 1


class Scorer:
    def __init__(self, baseline: Baseline, model: Model) -> None:
        for name in model.features:
            if baseline.versions.get(name) != model.versions[name]:
                raise BaselineError(
                    f"the baseline lacks {name} as the model {model.name} measures it; "
                    "run `edge calibrate` again"
                )
        self._model = model
        self._calm = np.stack([baseline.features[name] for name in model.features], axis=1).astype(
            np.float32
        )
        odds = [
            self._log_odds(self._compare(row)).sum() / (len(baseline) - 1) for row in self._calm
        ]
        self.centre, self.spread = float(np.median(odds)), float(np.std(odds))

    def _compare(self, row: NDArray[np.float32]) -> NDArray[np.float32]:
        differences = row - self._calm
        differences[np.isnan(differences)] = 0
        return self._model.predict(differences)

    def _log_odds(self, p: NDArray[np.float32]) -> NDArray[np.float32]:
        return np.log((p + _SUREST) / (1 + _SUREST - p))

    def judge(self, features: Mapping[str, float]) -> tuple[float, float]:
        p = self._compare(
            np.array([features.get(name, nan) for name in self._model.features], np.float32)
        )
        return round(float(p.mean()), 3), (
            float(self._log_odds(p).mean()) - self.centre
        ) / self.spread

    def score(self, features: Mapping[str, float]) -> float:
        """The mean probability that this segment is more stressed than a baseline segment."""
        return self.judge(features)[0]
