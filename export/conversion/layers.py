"""Linear models and SVMs as a few matrix layers, which both file formats can hold.

A runtime multiplies matrices several times faster than its SVM operator walks support vectors,
and TFLite has no SVM operator at all.
"""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.calibration import CalibratedClassifierCV
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.ensemble import BaggingClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.isotonic import IsotonicRegression
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import Pipeline
from sklearn.svm import SVC, NuSVC

from export.source_model import as_input, simplify

Array = NDArray[np.float64]


@dataclass(frozen=True)
class Dense:
    """`x @ weights + bias`"""

    weights: Array
    bias: Array


# "clip" limits to -1..1. "with_squares" appends the square of each column to the columns.
Layer = Dense | Literal["sigmoid", "exp", "square", "cube", "clip", "with_squares"]
Chain = list[Layer]


@dataclass(frozen=True)
class Network:
    """The probability of the estimator's second class: the mean of its chains, each [N, 1]."""

    chains: list[Chain]

    def complement(self) -> "Network":
        return Network([_fuse([*chain, _line(-1, 1)]) for chain in self.chains])


class NoLayersError(Exception):
    """The estimator, whose name this carries, cannot be written as layers."""


def to_network(estimator: Any) -> Network:
    return Network([_fuse(chain) for chain in _probability(estimator)])


def _affine_map(transformer: Any) -> Dense:
    """Read a transformer's matrix off its outputs, so any scaler, selector or PCA will do."""
    width = transformer.n_features_in_
    trials = np.random.default_rng(0).normal(size=(16, width)) * np.logspace(-2, 4, 16)[:, None]
    rows = np.vstack([np.zeros(width), np.eye(width), trials])
    output = np.asarray(transformer.transform(as_input(transformer, rows)), float)
    dense = Dense(output[1 : width + 1] - output[0], output[0])
    # Loose enough for a transformer that was fitted in float32.
    error = np.abs(rows @ dense.weights + dense.bias - output)
    if not np.all(error <= 1e-4 * (1 + np.abs(rows) @ np.abs(dense.weights))):
        raise NoLayersError(type(transformer).__name__)
    return dense


def _probability(model: Any) -> list[Chain]:
    if isinstance(model, Pipeline):
        return [[*_preparation(model), *chain] for chain in _probability(model[-1])]
    if isinstance(model, BaggingClassifier):
        columns = np.eye(model.n_features_in_)
        return [
            [Dense(columns[:, chosen], np.zeros(len(chosen))), *chain]
            for member, chosen in zip(model.estimators_, model.estimators_features_, strict=True)
            for chain in _probability(member)
        ]
    if isinstance(model, CalibratedClassifierCV) and model.method in ("sigmoid", "isotonic"):
        return [
            [*_decision(member.estimator), *_calibration(member.calibrators[0])]
            for member in model.calibrated_classifiers_
        ]
    if isinstance(model, SVC | NuSVC) and hasattr(model, "predict_proba"):
        platt = _line(model.probA_[0], -model.probB_[0])
        return [[*_decision(model), platt, "sigmoid", *_libsvm_coupling(), _line(-1, 1)]]
    if isinstance(model, GaussianNB):
        return [["with_squares", _log_likelihood_ratio(model), "sigmoid"]]
    loss = getattr(model, "loss", None) if hasattr(model, "coef_") else None
    if isinstance(model, LogisticRegression | LinearDiscriminantAnalysis) or loss == "log_loss":
        return [[*_decision(model), "sigmoid"]]
    if loss == "modified_huber":
        return [[*_decision(model), "clip", _line(0.5, 0.5)]]
    raise NoLayersError(type(model).__name__)


def _decision(model: Any) -> Chain:
    """The layers of `model.decision_function`."""
    if isinstance(model, FrozenEstimator):
        return _decision(simplify(model))
    if isinstance(model, Pipeline):
        return [*_preparation(model), *_decision(model[-1])]
    if hasattr(model, "coef_") and hasattr(model, "decision_function"):
        return [Dense(np.reshape(model.coef_, (-1, 1)), np.reshape(model.intercept_, 1))]
    if isinstance(model, SVC | NuSVC):
        # Stored class by class, the sum climbs high and falls back, which costs float32 its digits.
        mixed = np.random.default_rng(0).permutation(len(model.support_vectors_))
        kernel = _kernel(model, model.support_vectors_[mixed].T)
        return [*kernel, Dense(model.dual_coef_.T[mixed], model.intercept_)]
    raise NoLayersError(type(model).__name__)


def _preparation(pipeline: Pipeline) -> Chain:
    return [_affine_map(step) for _, step in simplify(pipeline).steps[:-1]]


def _kernel(svm: SVC | NuSVC, vectors: Array) -> Chain:
    gamma = svm._gamma  # The number that "scale" stood for.
    if svm.kernel == "rbf":
        # -g|x - s|^2 = 2g x.s - g|x|^2 - g|s|^2, in one product.
        weights = gamma * np.vstack([2 * vectors, -np.ones_like(vectors)])
        return ["with_squares", Dense(weights, -gamma * (vectors**2).sum(axis=0)), "exp"]
    if svm.kernel == "poly" and svm.degree in (2, 3):
        inner = Dense(gamma * vectors, np.full(vectors.shape[1], float(svm.coef0)))
        return [inner, "square" if svm.degree == 2 else "cube"]
    raise NoLayersError(f"SVC with the {svm.kernel} kernel")


def _log_likelihood_ratio(bayes: GaussianNB) -> Dense:
    mean, variance = bayes.theta_, bayes.var_
    weights = np.hstack([mean / variance, -0.5 / variance])
    bias = np.log(bayes.class_prior_) - 0.5 * (mean**2 / variance + np.log(variance)).sum(axis=1)
    return Dense(np.diff(weights, axis=0).T, np.diff(bias))


def _calibration(calibrator: Any) -> Chain:
    if isinstance(calibrator, IsotonicRegression):
        return _interpolation(calibrator.X_thresholds_, calibrator.y_thresholds_)
    return [_line(-calibrator.a_, -calibrator.b_), "sigmoid"]


def _libsvm_coupling() -> Chain:
    """What SVC(probability=True) does after its sigmoid.

    Even for two classes it runs the pairwise coupling of Wu, Lin and Weng (2004), and stops early.
    That moves a probability by up to 0.005, in steps, so the curve is traced point by point.
    """

    def coupled(r: float) -> float:
        q, p = np.outer([1 - r, -r], [1 - r, -r]), np.full(2, 0.5)
        while np.abs(q @ p - p @ q @ p).max() >= 0.0025:
            for t in (0, 1):
                p[t] += (p @ q @ p - q[t] @ p) / q[t, t]
                p /= p.sum()
        return float(p[0])

    def trace(low: float, high: float) -> list[float]:
        between = np.linspace(low, high, 20)
        values = [coupled(r) for r in between]
        bend = np.abs(values - np.linspace(values[0], values[-1], 20)).max()
        if high - low < 1e-6 or (high - low < 0.02 and bend < 5e-5):
            return [high]
        return trace(low, (low + high) / 2) + trace((low + high) / 2, high)

    knots = [1e-7, *trace(1e-7, 1 - 1e-7)]
    return _interpolation(np.array(knots), np.array([coupled(r) for r in knots]))


def _interpolation(x: Array, y: Array) -> Chain:
    """A probability that runs straight from knot to knot, as a sum of clipped ramps."""
    slopes, middles, rises = 2 / np.diff(x), (x[1:] + x[:-1]) / 2, np.diff(y)
    ramps = Dense(slopes[None], -slopes * middles)
    total = Dense(rises[:, None], np.array([y[0] + y[-1] - 1]))
    return [ramps, "clip", total, "clip", _line(0.5, 0.5)]


def _line(slope: ArrayLike, offset: ArrayLike) -> Dense:
    return Dense(np.full((1, 1), slope, float), np.full(1, offset, float))


def _fuse(chain: Chain) -> Chain:
    """Multiply neighbouring Dense layers together, where the product is no larger."""
    fused: Chain = []
    for layer in chain:
        last = fused[-1] if fused else None
        if isinstance(layer, Dense) and isinstance(last, Dense):
            both = Dense(last.weights @ layer.weights, last.bias @ layer.weights + layer.bias)
            if both.weights.size <= last.weights.size + layer.weights.size:
                fused[-1] = both
                continue
        fused.append(layer)
    return fused
