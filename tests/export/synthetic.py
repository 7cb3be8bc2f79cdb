"""Made-up speakers: far apart from each other, and each shifted a little by stress."""

import numpy as np
import pandas as pd

# Each feature's usual value, spread within a speaker, and shift under stress in spreads.
FEATURES = {
    "f0_st": (30, 1.5, 1.5),
    "mcep0": (-6, 0.4, 1.0),
    "peak_slope": (-0.3, 0.03, 0.6),
    "cog": (600, 120, 0.5),
    "h1_h2": (4, 3, -0.5),
    "vad": (0.8, 0.05, 0),
}


def table(speakers=12, each=6, effect=1.0, seed=0):
    rng = np.random.default_rng(seed)
    speaker = np.repeat(np.arange(speakers), 2 * each)
    stress = np.tile(np.repeat([0, 1], each), speakers)
    columns = {
        "speaker": [f"P{number:02}" for number in speaker],
        "label": np.array(["neutral", "stress"])[stress],
        "sex": np.array(["f", "m"])[speaker % 2],
    }
    for name, (usual, spread, shift) in FEATURES.items():
        own = 3 * rng.normal(size=speakers)[speaker]
        noise = rng.normal(size=len(speaker))
        columns[name] = (usual + spread * (own + noise + effect * shift * stress)).round(4)
    return pd.DataFrame(columns)


def differences(rows, seed=0):
    """Pair differences and their classes, as a user would fit a model on them."""
    rng = np.random.default_rng(seed)
    y = rng.integers(2, size=rows)
    _, spread, shift = np.array(list(FEATURES.values())).T
    x = spread * (rng.normal(size=(rows, len(spread))) * 2**0.5 + np.outer(2 * y - 1, shift))
    return x.astype(np.float32).astype(float), y
