"""Whether a segment is the wearer's own clean speech. This is not speaker verification."""

from collections.abc import Mapping

TOO_SHORT, TOO_NOISY, CLIPPED, NOT_THE_WEARER = (
    "too short",
    "too noisy",
    "clipped",
    "not the wearer",
)


def flaw(features: Mapping[str, float]) -> str | None:
    """Why a segment cannot be measured well, whoever spoke it."""
    if features["voiced_s"] < 0.2:
        return TOO_SHORT
    if features["clipped"] > 0.2:
        return CLIPPED
    if features["noisy"] > 0.6:
        return TOO_NOISY
    return None
