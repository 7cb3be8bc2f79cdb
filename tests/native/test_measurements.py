"""Each stage against its definition, on sounds whose answers are known."""

import numpy as np
import pytest

from native import core
from tests import sounds
from tests.sounds import RATE

TIMES = np.arange(RATE) / RATE


def middle(samples):
    return core.Core().frames(samples.astype(np.float32), last=True)[10:-10]


@pytest.mark.parametrize("f0", [60, 75, 100, 140, 200, 280, 400, 500, 600])
def test_f0(f0):
    found = middle(sounds.vowel(f0))["f0"]
    assert np.mean(np.abs(found / f0 - 1) < 0.01) > 0.9


@pytest.mark.parametrize(("f1", "f2"), [(300, 2300), (450, 2000), (750, 1300), (400, 950)])
def test_formants(f1, f2):
    frames = middle(sounds.vowel(105, (f1, f2, 2900, 3600)))
    assert np.nanmedian(frames["f1"]) == pytest.approx(f1, rel=0.06)
    assert np.nanmedian(frames["f2"]) == pytest.approx(f2, rel=0.03)
    assert core.mark_i_vowels(frames).mean() == pytest.approx(float(f1 == 300), abs=0.1)


@pytest.mark.parametrize("f0", [110, 230, 480])
def test_h1_h2_centre_of_gravity_and_level(f0):
    amplitudes, hz = np.array([0.2, 0.1, 0.08, 0.05, 0.02]), f0 * np.arange(1, 6)
    frames = middle(amplitudes @ np.sin(2 * np.pi * hz[:, None] * TIMES))
    assert np.nanmedian(frames["h1_h2"]) == pytest.approx(6.02, abs=0.15)
    assert np.median(frames["cog"]) == pytest.approx(
        np.average(hz, weights=amplitudes**2), rel=0.03
    )
    level_db = 10 * np.log10(np.sum(amplitudes**2) / 2)
    assert np.median(frames["level_db"]) == pytest.approx(level_db, abs=0.3)


def test_peak_slope_matches_the_full_filter_bank():
    samples = sounds.calm()[: 3 * RATE]
    frames = core.Core().frames(samples, last=True)
    voiced = np.flatnonzero(np.isfinite(frames["f0"][:-3]))[3:]
    wanted = 0
    for octave in range(7):
        n = np.arange(-400, 401) / 2**octave
        band = np.abs(np.convolve(samples, np.cos(np.pi * n) * np.exp(-(n**2) / 2), "same"))
        peaks = [band[160 * frame - 320 : 160 * frame + 320].max() for frame in voiced]
        wanted += (3 - octave) * np.log10(peaks) / 28
    errors = frames["peak_slope"][voiced] - wanted
    assert abs(errors.mean()) < 0.005
    assert errors.std() < 0.012


def test_mcep0_of_a_flat_envelope_is_its_log_amplitude():
    pulses = np.zeros(RATE)
    pulses[::100] = 0.5  # every harmonic has the amplitude 0.5 / 100
    assert np.median(middle(pulses)["mcep0"]) == pytest.approx(np.log(0.005), abs=0.25)


def test_vowel_space_of_the_reference_vowels_is_one():
    f1 = np.repeat([342, 427, 476, 580, 588, 768, 652, 497, 469, 378, 623, 474], 90)
    f2 = np.repeat([2322, 2034, 2089, 1799, 1952, 1333, 997, 910, 1122, 997, 1200, 1379], 90)
    assert core.measure_vowels(f1, f2, "men") == pytest.approx(1)
    assert np.isnan(core.measure_vowels(f1[:999], f2[:999], "men"))
    centralised = [x.mean() + 0.95 * (x - x.mean()) for x in (f1, f2)]
    assert core.measure_vowels(*centralised, "men") == pytest.approx(0.95**2, abs=0.001)


def test_rolling_vowel_space_is_unknown_at_first_and_picks_its_table():
    frames = core.Core().frames(sounds.episode(), last=True)
    by_pitch = core.RollingVowels()
    assert np.isnan(by_pitch.add(frames[:1000]))
    assert by_pitch.corners is None
    assert by_pitch.add(frames[1000:]) == core.RollingVowels("women").add(frames)
    assert by_pitch.ratio != core.RollingVowels("men").add(frames)
    i, a, u = by_pitch.corners
    assert a[0] > max(i[0], u[0])
    assert i[1] > max(a[1], u[1])
