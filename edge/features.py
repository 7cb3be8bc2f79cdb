"""The features of a segment, as baselines, models and the journal name them."""

from collections.abc import Iterator, Mapping

# Name: version, plain words, unit. No audio is kept, so a stored feature cannot be recomputed:
# raise its version when its meaning changes. docs/features.md defines each.
_TABLE = {
    "mcep0": (1, "MCEP0", "nepers"),
    "peak_slope": (1, "peak slope", "log10 an octave"),
    "vad": (1, "speech probability", ""),
    "f0": (1, "pitch", "Hz"),
    "f0_st": (1, "pitch", "semitones"),
    "vowel_space": (1, "vowel space", ""),
    "h1_h2": (1, "H1-H2", "dB"),
    "cog": (1, "centre of gravity", "Hz"),
    "i_f0": (1, "pitch of /i/", "Hz"),
    "i_h1_h2": (1, "H1-H2 of /i/", "dB"),
    "i_cog": (1, "centre of gravity of /i/", "Hz"),
    "f1": (1, "F1", "Hz"),
    "f2": (1, "F2", "Hz"),
    "f0_low_st": (1, "pitch floor", "semitones"),
    "f0_high_st": (1, "pitch peaks", "semitones"),
    "level_db": (1, "level", "dB"),
    "alpha_db": (1, "alpha ratio", "dB"),
    "effort": (1, "vocal effort", "nepers"),
}
VERSIONS = {name: version for name, (version, _, _) in _TABLE.items()}
LABELS = {name: (words, unit) for name, (_, words, unit) in _TABLE.items()}

# What 1 dB of gain adds. It moves no other feature.
GAIN_SLOPES = {"level_db": 1.0, "mcep0": 0.11512925}

_DECIMALS = {"Hz": 1, "dB": 2, "semitones": 2}
DECIMALS = {name: _DECIMALS.get(unit, 3) for name, (_, unit) in LABELS.items()}


def stored(features: Mapping[str, float]) -> dict[str, float]:
    """Features as they are kept and scored: to their useful digits, and without the NaNs."""
    return {
        name: round(value, decimals)
        for name, decimals in DECIMALS.items()
        if (value := features[name]) == value
    }


class Features(Mapping[str, float]):
    """One clip's features, read as `clip.f0` or `clip["f0"]`. What was not measured is NaN."""

    def __init__(self, values: Mapping[str, float]) -> None:
        vars(self).update({name: values[name] for name in VERSIONS})

    def __getitem__(self, name: str) -> float:
        return float(vars(self)[name])

    def __getattr__(self, name: str) -> float:
        raise AttributeError(f"there is no feature {name!r}; choose from {', '.join(VERSIONS)}")

    def __iter__(self) -> Iterator[str]:
        return iter(VERSIONS)

    def __len__(self) -> int:
        return len(VERSIONS)

    def __repr__(self) -> str:
        return f"Features({', '.join(f'{name}={value:.4g}' for name, value in self.items())})"
