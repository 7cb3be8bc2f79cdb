"""The 22 classifiers of paper 1's Table III, as data.

Saved models refer to `DiagonalCovariance` and `inverse_square` by name: they must stay here.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
from imblearn.ensemble import RUSBoostClassifier
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, clone
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.ensemble import AdaBoostClassifier, BaggingClassifier, RandomForestClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

Settings = Mapping[str, float]


class DiagonalCovariance(BaseEstimator):  # type: ignore[misc]
    """Makes LDA treat features as independent, like MATLAB's "diaglinear"."""

    def fit(self, x: NDArray[np.float64]) -> Self:
        self.covariance_ = np.diag(x.var(axis=0))
        return self


def inverse_square(distances: NDArray[np.float64]) -> NDArray[np.float64]:
    return 1 / np.maximum(distances**2, 1e-30)


@dataclass(frozen=True)
class Classifier:
    """`width` is an SVM's kernel scale over the square root of the number of features.

    `grid` is the coarse search, each axis from its most regularised value, and `fine_step` is the
    factor by which the fine search moves from the coarse one's best.
    """

    description: str
    prototype: Any
    width: float | None = None
    standardised: bool = True
    grid: Mapping[str, Sequence[float]] = field(default_factory=dict)
    fine_step: float = 10**0.5

    def build(self, rows: int, features: int, settings: Settings | None = None) -> Any:
        """An unfitted pipeline for training data of this size. `settings` are a grid point."""
        estimator = clone(self.prototype)
        if self.width:
            settings = {"scale": self.width * features**0.5, **(settings or {})}
        for name, value in (settings or {}).items():
            parameter, convert = _PARAMETERS[name]
            estimator.set_params(**{parameter: convert(value)})
        if isinstance(estimator, KNeighborsClassifier):
            estimator.n_neighbors = min(estimator.n_neighbors, rows)
        return make_pipeline(*[StandardScaler()] * self.standardised, estimator)


# The paper's names for what it tunes, as scikit-learn's parameters.
_PARAMETERS: dict[str, tuple[str, Any]] = {
    "scale": ("gamma", lambda scale: 1 / scale**2),
    "box": ("C", float),
    "cycles": ("n_estimators", lambda cycles: max(round(cycles), 1)),
    "splits": ("estimator__max_leaf_nodes", lambda splits: max(round(splits), 1) + 1),
}


def _svm(description: str, width: float | None = 1.0, **kernel: Any) -> Classifier:
    grid = {"scale": [100, 10, 1, 0.1, 0.01]} if width else {}
    grid["box"] = [0.01, 0.1, 1, 10, 100]
    # The grid's far corners would otherwise never converge.
    return Classifier(description, SVC(max_iter=50_000, **kernel), width, grid=grid)


def _knn(description: str, neighbours: int, **options: Any) -> Classifier:
    return Classifier(description, KNeighborsClassifier(neighbours, **options))


def _tree(splits: int) -> Any:
    return DecisionTreeClassifier(max_leaf_nodes=splits + 1, random_state=0)


def _trees(description: str, prototype: Any, **tuning: Any) -> Classifier:
    return Classifier(description, prototype, standardised=False, **tuning)


def _subspace(description: str, member: Any) -> Classifier:
    ensemble = BaggingClassifier(member, 30, max_features=0.5, bootstrap=False, random_state=0)
    return Classifier(description, ensemble)


_BOOSTING = {"n_estimators": 30, "learning_rate": 0.1, "random_state": 0}

TABLE_III = {
    "SVM1": _svm("linear SVM", None, kernel="linear"),
    "SVM2": _svm("quadratic SVM", kernel="poly", degree=2, coef0=1),
    "SVM3": _svm("cubic SVM", kernel="poly", degree=3, coef0=1),
    "SVM4": _svm("Gaussian SVM, narrow", 0.25),
    "SVM5": _svm("Gaussian SVM, medium", 1.0),
    "SVM6": _svm("Gaussian SVM, wide", 4.0),
    "LDA": Classifier(
        "diagonal linear discriminant",
        LinearDiscriminantAnalysis("lsqr", covariance_estimator=DiagonalCovariance()),
    ),
    "QDA": Classifier("diagonal quadratic discriminant", GaussianNB()),
    "KNN1": _knn("1 neighbour", 1),
    "KNN2": _knn("10 neighbours", 10),
    "KNN3": _knn("100 neighbours", 100),
    "KNN4": _knn("10 neighbours, cosine", 10, metric="cosine"),
    "KNN5": _knn("10 neighbours, cubic distance", 10, p=3),
    "KNN6": _knn("10 neighbours, weighted", 10, weights=inverse_square),
    "TREE1": _trees("tree, 100 splits", _tree(100)),
    "TREE2": _trees("tree, 20 splits", _tree(20)),
    "TREE3": _trees("tree, 4 splits", _tree(4)),
    "ENS1": _trees(
        "boosted trees",
        AdaBoostClassifier(_tree(20), **_BOOSTING),
        grid={"cycles": [10, 100], "splits": [1, 10, 100]},
        fine_step=2,
    ),
    "ENS2": _trees(
        "bagged trees", RandomForestClassifier(30, max_leaf_nodes=16_682, random_state=0)
    ),
    "ENS3": _subspace("subspace discriminant", LinearDiscriminantAnalysis()),
    "ENS4": _subspace("subspace neighbours", KNeighborsClassifier(1)),
    "ENS5": _trees("undersampled boosted trees", RUSBoostClassifier(_tree(20), **_BOOSTING)),
}
