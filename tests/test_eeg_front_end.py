import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pyriemann.geometry.mean import mean_riemann
from pyriemann.geometry.tangentspace import tangent_space
from scipy.optimize import minimize
from scipy.signal import resample, welch
from sklearn.covariance import oas

from affectra.data.pieces import VALUES, Pieces
from affectra.data.samples.eeg import CHANNELS, RATE, brainwaves
from affectra.eeg import features
from affectra.eeg.front_end import KINDS, Eeg
from affectra.eeg.recording import Block
from affectra.eeg.windows import cleaned
from affectra.steps.fuzzy import FuzzyMemberships
from affectra.steps.tangent import TangentSpace

WAVES = brainwaves("calm", np.random.default_rng(0))
WINDOWS = WAVES.reshape(4, -1, 4).transpose(0, 2, 1)
FORMS = ("features", "covariances", "band-covariances", "samples")


def values(samples, rate=RATE, cuts=(), **settings):
    parts = np.split(samples, sorted(cuts))
    blocks = [Block(part, None if at else 0.0) for at, part in enumerate(parts)]
    stretches = Eeg(CHANNELS, **settings).along(blocks, rate)
    return Pieces.joined([stretch.pieces for stretch in stretches])


@pytest.mark.parametrize(("rate", "n_times"), [(200, 400), (256, 256), (125, 333), (500, 300)])
def test_band_power_agrees_with_welch(rate, n_times):
    windows = np.random.default_rng(0).normal(60_000, 20, (3, 5, n_times))
    hertz, density = welch(windows, rate, nperseg=min(rate, n_times))
    bands = features.STANDARD_BANDS.values()
    expected = np.stack([density[..., (hertz >= a) & (hertz < b)].mean(-1) for a, b in bands], -1)
    np.testing.assert_allclose(features.band_power(windows, rate), expected, rtol=1e-4)


def test_a_sine_has_the_features_that_theory_gives():
    sine = 10 * np.sin(2 * np.pi * 10 * np.arange(2560) / 256)[None, None]
    entropy = features.differential_entropy(features.band_power(sine, 256))[0, 0, 2]
    assert entropy == pytest.approx(0.5 * np.log(2 * np.pi * np.e * 50), abs=1e-3)
    expected = [50, 2 * np.sin(np.pi * 10 / 256), 1]
    np.testing.assert_allclose(np.exp(features.hjorth(sine))[0, 0], expected, rtol=1e-2)
    assert np.exp(features.statistics(sine)[0, 0, 1:3]) == pytest.approx([1.5, 20], rel=1e-2)


def test_cleaning_keeps_the_band_and_drops_offset_drift_and_hum():
    times = np.arange(500) / 250
    alpha, hum = (np.sin(2 * np.pi * hertz * times + 1) for hertz in (10, 50))
    clean = cleaned(60_000 + 300 * times + 10 * alpha + 2000 * hum, 250, 0.5, 45, 256)
    assert clean.shape == (256,)
    assert clean.std() == pytest.approx(10 / np.sqrt(2), rel=0.02)


@given(
    cuts=st.lists(st.integers(1, len(WAVES))),
    form=st.sampled_from(FORMS),
    hop=st.sampled_from([0.3, 1, 3]),
)
def test_chunks_of_any_size_give_what_the_whole_gives(cuts, form, hop):
    whole, chunked = (values(WAVES, cuts=c, form=form, hop=hop, kinds=KINDS) for c in ((), cuts))
    assert whole.steps[VALUES].shape[1] == len(Eeg(CHANNELS, form=form, kinds=KINDS).columns)
    np.testing.assert_allclose(chunked.steps[VALUES], whole.steps[VALUES], rtol=1e-3, atol=1e-3)


def test_another_rate_gives_nearly_the_same_features():
    faster = values(resample(WAVES, len(WAVES) * 500 // RATE), rate=500)
    np.testing.assert_allclose(faster.steps[VALUES], values(WAVES).steps[VALUES], atol=0.05)


def test_a_flat_channel_is_missing_and_a_flat_window_is_rejected():
    waves = WAVES * [1, 0, 1, 1]
    waves[: 2 * RATE] = 0
    pieces = values(waves)
    assert pieces.status == ["flat signal"] + ["ok"] * 6
    assert (
        np.isnan(pieces.steps[VALUES]).all(axis=0).tolist()
        == [False] * 5 + [True] * 5 + [False] * 10
    )


def test_covariances_are_shrunk_as_scikit_learn_shrinks_them():
    referenced = WINDOWS - WINDOWS.mean(axis=1, keepdims=True)
    shrunk = features.shrunk_covariances(referenced)
    np.testing.assert_allclose(shrunk, [oas(window.T)[0] for window in referenced], rtol=1e-6)
    assert np.linalg.eigvalsh(shrunk).min() > 0.1


def test_the_tangent_space_is_pyriemanns():
    matrices = features.shrunk_covariances(WINDOWS)
    halves = matrices[:, *np.triu_indices(4)]
    expected = tangent_space(matrices, mean_riemann(matrices))
    np.testing.assert_allclose(TangentSpace.fitted(halves, 4)(halves), expected, atol=1e-4)


def test_fuzzy_c_means_finds_what_minimising_its_objective_directly_finds():
    """Hathaway and Bezdek's reformulation has no memberships, and no alternating steps."""
    start = np.array([[0.0, 0], [4, 0], [0, 5]])
    points = np.random.default_rng(0).normal(start.repeat(40, axis=0))

    def squares(centres):
        return ((points[:, None] - centres.reshape(3, 2)) ** 2).sum(axis=2)

    centres = minimize(lambda c: (1 / (1 / squares(c)).sum(axis=1)).sum(), start.ravel()).x
    expected = 1 / (squares(centres)[:, :, None] / squares(centres)[:, None]).sum(axis=2)
    found = FuzzyMemberships.fitted(points, 3, seed=0)(points)[:, 2:]
    np.testing.assert_allclose(found[:, found[::40].argmax(axis=1)], expected, atol=1e-3)
