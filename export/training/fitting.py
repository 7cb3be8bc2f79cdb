"""Choose features, tune and fit. All of it sees only the training rows that it is handed."""

import itertools
import warnings
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.calibration import CalibratedClassifierCV

from edge.errors import EdgeError
from export.training.classifiers import TABLE_III, Classifier, Settings
from export.training.examples import Examples
from export.training.linear import fit_linear
from export.training.ranking import rank

LINEAR = "linear"
# An SVM's fitting time, and its or a KNN's size on the wearable, grow with the rows.
MOST_ROWS = 3000
_MOST_SEARCH_ROWS = 600
_INNER_FOLDS = 3


class CannotFitError(EdgeError):
    """Boosting refuses features that tell nothing, and other solvers break down on them."""


@dataclass(frozen=True)
class Recipe:
    """`select` is a ranking method, "best" for whichever does best, or None for all `features`."""

    features: tuple[str, ...]
    classifier: str = LINEAR
    select: str | None = None
    tune: bool = False
    penalty: float = 1.0


@dataclass(frozen=True)
class Fitted:
    estimator: Any
    features: tuple[str, ...]
    settings: Settings

    def margins(self, examples: Examples) -> NDArray[np.float64]:
        """Positive for stress, and zero for no opinion."""
        x = examples.only(self.features).x
        with np.errstate(all="ignore"):  # A feature that never varied gives NaN.
            if hasattr(self.estimator, "decision_function"):
                margins = self.estimator.decision_function(x)
            else:
                margins = self.estimator.predict_proba(x)[:, 1] - 0.5
        return np.asarray(np.nan_to_num(margins))


def classifier_named(typed: str, tune: bool) -> str:
    name = LINEAR if typed.casefold() == LINEAR else typed.upper()
    if name not in (LINEAR, *TABLE_III):
        raise EdgeError(f"there is no classifier {typed}: choose linear, {', '.join(TABLE_III)}")
    if tune and (name == LINEAR or not TABLE_III[name].grid):
        raise EdgeError(f"{name} has no grid to search: give --classifier an SVM, or ENS1")
    return name


def credit(margins: NDArray[np.float64], y: NDArray[np.int64]) -> NDArray[np.float64]:
    """1 for each right answer, 0 for a wrong one, and a half for no opinion."""
    return np.asarray((1 + np.sign(margins.round(9)) * (2 * y - 1)) / 2)


class Fitter:
    """Fits recipes to one set of training rows, ranking its features only once."""

    def __init__(self, training: Examples) -> None:
        self._training = training
        self._selections = cache(self._select)

    def fit(self, recipe: Recipe, probabilities: bool = False) -> Fitted:
        """An SVM gives `probabilities` only if asked, as that costs several more fits."""
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # Such as a grid's corner that did not converge.
            features = recipe.features
            if recipe.select:
                features = self._selections(features)[recipe.select]
            examples = self._training.only(features)
            if recipe.classifier == LINEAR:
                return Fitted(fit_linear(examples, recipe.penalty), features, {})
            classifier = TABLE_III[recipe.classifier]
            settings = _grid_search(classifier, examples) if recipe.tune else {}
            return _fit(classifier, examples.sample(MOST_ROWS), settings, probabilities)

    def _select(self, features: tuple[str, ...]) -> dict[str, tuple[str, ...]]:
        """For each ranking, the leading features with which a Gaussian SVM errs least."""
        examples = self._training.only(features)
        sizes = [len(features), *(size for size in (64, 32, 16, 8, 4, 2) if size < len(features))]

        @cache
        def accuracy(chosen: tuple[str, ...]) -> float:
            return _inner_accuracy(TABLE_III["SVM5"], examples.only(chosen), {})

        def leading(order: list[str], size: int) -> tuple[str, ...]:
            return tuple(name for name in features if name in order[:size])

        best = {
            method: max((leading(order, size) for size in sizes), key=accuracy)
            for method, order in rank(examples).items()
        }
        return best | {"best": max(best.values(), key=accuracy)}


def _fit(
    classifier: Classifier, examples: Examples, settings: Settings, probabilities: bool = False
) -> Fitted:
    pipeline = classifier.build(len(examples.y), len(examples.names), settings)
    if probabilities and not hasattr(pipeline, "predict_proba"):
        splits = [(np.flatnonzero(~test), np.flatnonzero(test)) for test in examples.folds(5)]
        pipeline.steps[-1] = "svm", CalibratedClassifierCV(pipeline[-1], cv=splits, ensemble=False)
    try:
        return Fitted(pipeline.fit(examples.x, examples.y), examples.names, settings)
    except (ValueError, IndexError) as error:
        raise CannotFitError(
            f"cannot fit {classifier.description} to these features: choose another --classifier"
        ) from error


def _grid_search(classifier: Classifier, examples: Examples) -> Settings:
    """The coarse grid, then a fine one around its best point."""

    @cache
    def accuracy(point: tuple[float, ...]) -> float:
        return _inner_accuracy(classifier, examples, dict(zip(classifier.grid, point, strict=True)))

    def best(axes: Iterable[Iterable[float]]) -> tuple[float, ...]:
        return max(itertools.product(*axes), key=accuracy)

    step = classifier.fine_step
    fine = best([value, value / step, value * step] for value in best(classifier.grid.values()))
    return dict(zip(classifier.grid, fine, strict=True))


def _inner_accuracy(classifier: Classifier, examples: Examples, settings: Settings) -> float:
    sample, right = examples.sample(_MOST_SEARCH_ROWS), 0.0
    for test in sample.folds(_INNER_FOLDS):
        try:
            fitted = _fit(classifier, sample[~test], settings)
        except CannotFitError:
            continue
        right += credit(fitted.margins(sample[test]), sample.y[test]).sum()
    return right / len(sample.y)
