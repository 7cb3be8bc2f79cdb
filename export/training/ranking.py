"""Paper 1's four ways to rank features, and its score that combines them."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray
from scipy import stats
from sklearn.preprocessing import scale
from sklearn.svm import LinearSVC

from export.training.examples import Examples

MOST_FEATURES = 1000  # mRMR and the stepwise fit hold a matrix of every feature against every other
_MOST_ROWS = 4000
_BINS = 5
_P_ENTER, _P_REMOVE = 0.05, 0.10

Table = NDArray[np.float64]
Labels = NDArray[np.int64]


def wilcoxon(x: Table, y: Labels) -> list[int]:
    z = stats.ranksums(x[y == 1], x[y == 0]).statistic
    return _descending(np.abs(z))


def mrmr(x: Table, y: Labels) -> list[int]:
    """Most information about the class for the least shared with those before: the quotient."""
    bins = (stats.rankdata(x, axis=0) - 1) * _BINS // len(x)
    information = _mutual_information(np.column_stack([bins, y]).astype(int))
    relevance = information[-1, :-1]
    order: list[int] = []
    redundancy = np.full(x.shape[1], 1e-9)
    for _ in range(x.shape[1]):
        quotient = relevance / redundancy
        quotient[order] = -np.inf
        order.append(int(quotient.argmax()))
        redundancy += information[order[-1], :-1]
    return order


def stepwise(x: Table, y: Labels) -> list[int]:
    """Regression that adds and removes features by F test: those kept, then the nearest misses."""
    centred = np.column_stack([x, y - y.mean()])
    products = centred.T @ centred / len(y)
    kept: list[int] = []
    for _ in range(2 * x.shape[1] + 1):  # Enough to settle. It can cycle, though rarely.
        f = _partial_f(products, kept, len(y))
        p = stats.f.sf(f, 1, max(len(y) - len(kept) - 2, 1))
        outside = [column for column in _descending(f) if column not in kept]
        if kept and p[kept].max() > _P_REMOVE:
            kept.remove(kept[p[kept].argmax()])
        elif outside and p[outside[0]] < _P_ENTER:
            kept.append(outside[0])
        else:
            break
    return kept + [column for column in _descending(f) if column not in kept]


def svm_rfe(x: Table, y: Labels) -> list[int]:
    """Drop the tenth that a linear SVM weighs least, and fit again, until none is left."""
    order, left = list(range(x.shape[1])), x.shape[1]
    while left > 1:
        weights = LinearSVC(dual=False).fit(x[:, order[:left]], y).coef_[0]
        order[:left] = [order[index] for index in _descending(np.abs(weights))]
        left -= max(left // 10, 1)
    return order


METHODS: dict[str, Callable[[Table, Labels], list[int]]] = {
    "mRMR": mrmr,
    "stepwise": stepwise,
    "Wilcoxon": wilcoxon,
    "SVM-RFE": svm_rfe,
}


def rank(examples: Examples) -> dict[str, list[str]]:
    """The features from best to worst, by each method and "combined"."""
    sample = examples.sample(_MOST_ROWS)
    x = scale(sample.x)
    orders = {
        name: [examples.names[column] for column in method(x, sample.y)]
        for name, method in METHODS.items()
    }
    return orders | {"combined": list(combined_scores(list(orders.values())))}


def combined_scores(orders: list[list[str]]) -> dict[str, float]:
    """Of N features, first place earns N and last earns 1. Always first scores 1. Best first."""
    count = len(orders[0])
    points = dict.fromkeys(orders[0], 0)
    for order in orders:
        for place, name in enumerate(order):
            points[name] += count - place
    best_first = sorted(points, key=lambda name: -points[name])
    return {name: points[name] / (len(orders) * count) for name in best_first}


def _descending(values: Table) -> list[int]:
    return [int(index) for index in np.argsort(-values, kind="stable")]


def _mutual_information(bins: Labels) -> Table:
    """Between every two columns of bin numbers."""
    rows, columns = bins.shape
    one_hot = np.eye(_BINS, dtype=np.float32)[bins].reshape(rows, -1)
    joint = (one_hot.T @ one_hot / rows).reshape(columns, _BINS, columns, _BINS)
    entropy = stats.entropy(joint, axis=(1, 3))
    own = entropy.diagonal()
    return np.asarray(own[:, None] + own - entropy, float).clip(0)


def _partial_f(products: Table, kept: list[int], rows: int) -> Table:
    """Each feature's F statistic: for leaving if it is kept, else for entering. y comes last."""
    inverse = np.linalg.inv(products[np.ix_(kept, kept)])
    slopes = inverse @ products[kept]
    variance = products.diagonal() - (products[kept] * slopes).sum(axis=0)
    covariance = products[-1] - products[kept, -1] @ slopes
    # A feature that the kept ones already explain adds nothing.
    explained = np.where(variance > 1e-8, covariance**2 / variance.clip(1e-8), 0)
    unexplained = variance[-1] - explained
    explained[kept], unexplained[kept] = slopes[:, -1] ** 2 / inverse.diagonal(), variance[-1]
    return np.asarray(explained / unexplained.clip(1e-12) * max(rows - len(kept) - 2, 0))[:-1]
