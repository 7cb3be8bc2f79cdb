"""Cross-validation by speaker, and the figures drawn from it."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from export.training.examples import Examples, Mask
from export.training.fitting import LINEAR, CannotFitError, Fitter, Recipe, credit
from export.training.parallel import run_all

FOLDS = 10
_RESAMPLES = 2000


@dataclass(frozen=True)
class Outcome:
    """Each example's margin, from a model that never met its speaker."""

    examples: Examples
    margins: NDArray[np.float64]
    feature_count: int

    def figures(self, rows: Mask | None = None) -> dict[str, Any]:
        """Accuracy with its 95% interval over speakers, sensitivity and specificity."""
        y, right = self.examples.y, credit(self.margins, self.examples.y)
        table = pd.DataFrame({"speaker": self.examples.speaker, "y": y, "right": right})
        table = table if rows is None else table[rows]
        totals, counts = table.groupby("speaker").right.agg(["sum", "size"]).to_numpy().T
        drawn = np.random.default_rng(0).integers(len(counts), size=(_RESAMPLES, len(counts)))
        resampled = totals[drawn].sum(axis=1) / counts[drawn].sum(axis=1)
        by_class = table.groupby("y").right.mean().to_dict()
        return {
            "accuracy": float(table.right.mean()),
            "interval": np.percentile(resampled, [2.5, 97.5]).tolist(),
            "sensitivity": by_class.get(1),
            "specificity": by_class.get(0),
            "speakers": len(counts),
        }

    def by(self, segments: pd.DataFrame, column: str) -> dict[str, dict[str, Any]]:
        """The figures for each sex, phase or task.

        A task is a stress task. Unpaired, it is set against the neutral speech of its phases.
        """
        rows = segments.iloc[self.examples.segment]
        stress, groups = rows.label == "stress", {}
        for value in sorted(set(rows[column][stress] if column == "task" else rows[column]) - {""}):
            chosen = rows[column] == value
            if column == "task":
                chosen = (chosen & stress) | (~stress & rows.phase.isin(rows.phase[chosen]))
            groups[value] = self.figures(chosen.to_numpy())
        return groups

    def by_speaker(self, segments: pd.DataFrame) -> dict[str, float]:
        right = pd.Series(credit(self.margins, self.examples.y))
        speakers = segments.speaker.to_numpy()[self.examples.segment]
        return dict(right.groupby(speakers, sort=False).mean().to_dict())


def cross_validate(
    examples: Examples, recipes: Mapping[str, Recipe], jobs: int
) -> dict[str, Outcome]:
    """Test each recipe on 10 folds by speaker. Selection and tuning happen inside each fold."""
    tests = list(examples.folds(FOLDS))
    quick = all(recipe.classifier == LINEAR and not recipe.select for recipe in recipes.values())
    title = f"Testing {'pairs' if examples.paired else 'single segments'}"
    tasks = [(examples, test, recipes) for test in tests]
    folds = list(run_all(title, _test_fold, tasks, 1 if quick else jobs))
    outcomes = {}
    for name in recipes:
        margins = np.zeros(len(examples.y))
        for test, fold in zip(tests, folds, strict=True):
            margins[test] = fold[name][0]
        counts = [fold[name][1] for fold in folds]
        outcomes[name] = Outcome(examples, margins, round(float(np.median(counts))))
    return outcomes


def _test_fold(
    examples: Examples, test: Mask, recipes: Mapping[str, Recipe]
) -> dict[str, tuple[NDArray[np.float64], int]]:
    examples = examples.filled_from(examples[~test])
    fitter, results = Fitter(examples[~test]), {}
    for name, recipe in recipes.items():
        try:
            fitted = fitter.fit(recipe)
            results[name] = fitted.margins(examples[test]), len(fitted.features)
        except CannotFitError:  # It scores as a guess would, and the other rows go on.
            results[name] = np.zeros(test.sum()), 0
    return results
