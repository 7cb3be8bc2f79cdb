"""Sounds whose right answers are known, for tests that have no recordings."""

from functools import cache

import numpy as np
from scipy import signal

import edge
from edge import demo

RATE = 16_000


def vowel(f0=120, formants=(700, 1200, 2600, 3500), seconds=1.0):
    """Pulses that fall by 6 dB an octave, through resonators."""
    times = np.arange(int(seconds * RATE)) / RATE
    sound = sum(np.sin(2 * np.pi * f0 * h * times) / h for h in range(1, int(7900 / f0)))
    for hz in (*formants, 4500, 5500, 6500, 7500):
        pole = np.exp((-np.pi * (50 + hz / 25) + 2j * np.pi * hz) / RATE)
        sound = signal.lfilter([1], np.poly([pole, pole.conjugate()]).real, sound)
    return (0.2 * sound / np.abs(sound).max()).astype(np.float32)


def noise(seconds, db=-60, seed=0):
    samples = np.random.default_rng(seed).standard_normal(int(seconds * RATE), np.float32)
    return samples * np.float32(10 ** (db / 20))


def silence(seconds):
    return np.zeros(int(seconds * RATE), np.float32)


@cache
def calm():
    return edge.read_audio(demo.CALM)


@cache
def episode():
    return edge.read_audio(demo.EPISODE)


def raised():
    return episode()[16 * RATE : 46 * RATE]


def hostile():
    """What a broken microphone or caller may send, by name."""
    rng = np.random.default_rng(0)
    return {
        "silence": silence(1),
        "DC": silence(1) + np.float32(0.9),
        "clipping": np.sign(noise(1)),
        "NaN": silence(1) + np.float32("nan"),
        "infinity": noise(1) * np.float32("inf"),
        "huge": noise(1, 0) * np.float32(1e37),
        "loud": noise(1, 0) * np.float32(1e4),
        "denormal": noise(1, 0) * np.float32(1e-40),
        "any bits": rng.integers(2**32, size=RATE, dtype=np.uint32).view(np.float32),
    }
