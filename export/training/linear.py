"""The default classifier: a logistic regression that is hard to overfit."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.special import expit
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from export.training.examples import Examples

# Stress raises pitch, level and vocal effort. Left free, one of several correlated features gets
# the opposite sign, which fits one corpus and fails on the next.
RISING = {
    *("f0", "f0_st", "f0_low_st", "f0_high_st", "i_f0"),
    *("level_db", "mcep0"),
    *("effort", "alpha_db", "cog", "i_cog", "peak_slope"),
}


def fit_linear(examples: Examples, penalty: float) -> Any:
    """A stock scikit-learn pipeline, whose weights for `RISING` features are not negative.

    A speaker's rows are far from independent, so together they count as one observation against
    the L2 `penalty`. On pairs there is no intercept: swapping a pair turns p into 1 - p.
    """
    scaler = StandardScaler(with_mean=not examples.paired).fit(examples.x)
    side = 2.0 * examples.y - 1
    rows = np.column_stack([scaler.transform(examples.x), np.ones(len(side))]) * side[:, None]
    share = 1 / np.bincount(examples.speaker)[examples.speaker]
    share *= share.sum() / 2 / np.bincount(examples.y, share)[examples.y]  # Equal priors.

    def loss(weights: NDArray[np.float64]) -> tuple[float, NDArray[np.float64]]:
        margins, slopes = rows @ weights, np.append(weights[:-1], 0)
        value = share @ np.logaddexp(0, -margins) + penalty / 2 * slopes @ slopes
        return value, penalty * slopes - (share * expit(-margins)) @ rows

    bounds = [(0 if name in RISING else None, None) for name in examples.names]
    intercept = (0, 0) if examples.paired else (None, None)
    weights = minimize(loss, np.zeros(rows.shape[1]), jac=True, bounds=[*bounds, intercept]).x
    model = LogisticRegression()
    model.coef_, model.intercept_ = weights[None, :-1], weights[-1:]
    model.classes_, model.n_features_in_ = np.array([0, 1]), len(examples.names)
    return make_pipeline(scaler, model)
