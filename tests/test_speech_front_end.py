import tracemalloc

import numpy as np
import pytest
import scipy.fft
import soundfile
from audio import RATE, music, noise, quiet, voice
from transformers import WhisperFeatureExtractor

from affectra.data.recordings import Excerpt
from affectra.data.signals import Signal
from affectra.speech.augmentation import augmented
from affectra.speech.cleaning import denoised
from affectra.speech.front_end import Speech
from affectra.speech.spectra import hazed, log_mel, mfcc


def excerpt(*parts):
    return Excerpt(Signal(np.concatenate(parts)[:, None], RATE))


def scan(*parts, timeline=False, **settings):
    return Speech(**settings).scan(excerpt(*parts), len, timeline)


@pytest.mark.parametrize("n_mels", [80, 128])
def test_log_mel_is_whispers(n_mels):
    samples = voice()
    theirs = WhisperFeatureExtractor(n_mels)(samples, sampling_rate=RATE, padding=False)
    np.testing.assert_allclose(log_mel(samples, n_mels), theirs.input_features[0].T, atol=1e-3)


def test_mfcc_is_the_cosine_transform():
    mels = log_mel(voice(), 40)
    np.testing.assert_allclose(mfcc(mels), scipy.fft.dct(mels, norm="ortho")[:, :20], atol=1e-4)


def test_level_offset_and_quiet_ends_change_nothing():
    plain = Speech().whole(excerpt(voice()))
    other = Speech().whole(excerpt(np.r_[quiet(1.024), voice(), quiet(2)] / 10 + 0.01))
    np.testing.assert_allclose(other.steps["values"], plain.steps["values"], atol=0.01)


def test_noise_reduction_brings_a_clip_nearer_to_the_clean_one():
    clean = voice()
    noisy = clean + noise(len(clean) / RATE) / 4
    assert np.std(denoised(noisy) - clean) < 0.6 * np.std(noisy - clean)


def test_haze_hides_most_of_a_difference_in_noise():
    clean = voice()
    one, other = log_mel(clean, 80), log_mel(clean + quiet(len(clean) / RATE) * 5, 80)
    assert np.abs(hazed(one) - hazed(other))[:, :50].mean() < np.abs(one - other)[:, :50].mean() / 2


def test_augmentation_is_seeded_and_keeps_the_speech():
    samples = voice()
    versions = [augmented(samples, np.random.default_rng(seed)) for seed in (*range(12), 0)]
    np.testing.assert_array_equal(versions[0], versions[-1])
    assert len({len(version) for version in versions}) > 5
    assert all(0.89 < len(version) / len(samples) < 1.12 for version in versions)
    assert sum(scan(version).status == "ok" for version in versions) >= 11


@pytest.mark.parametrize("timeline", [False, True])
@pytest.mark.parametrize(
    ("samples", "status"),
    [
        (voice()[8000:8160], "clip too short"),
        (np.zeros(0), "clip too short"),
        (np.zeros(RATE), "silent clip"),
        (np.full(70 * RATE, 0.25), "silent clip"),
        (noise(3), "no speech"),
        (music(3), "no speech"),
        (music(20), "no speech"),
    ],
)
def test_what_holds_no_speech_says_why(samples, status, timeline):
    assert scan(samples, timeline=timeline).status == status


def test_a_model_of_other_sounds_takes_any_sound():
    assert scan(music(3), speech_only=False).status == "ok"
    found = scan(quiet(2), music(1), quiet(3), music(1), timeline=True, speech_only=False)
    np.testing.assert_allclose(found.spans, [(2, 3), (6, 7)], atol=0.2)


def test_segments_are_the_speech_alone_also_across_stretches():
    first, second = voice(seed=1)[3200:-3200], voice("anger", seed=2, seconds=3)[3200:-3200]
    parts = [quiet(2), first, quiet(1), music(20), quiet(1), noise(10), quiet(23), second, quiet(9)]
    edges = np.cumsum([len(part) for part in parts]) / RATE
    assert edges[6] < 60 < edges[7]
    np.testing.assert_allclose(scan(*parts, timeline=True).spans, [edges[:2], edges[6:8]], atol=0.3)


def test_speech_without_a_pause_is_cut_and_none_is_lost():
    samples = voice(seconds=10)[3200:-3200]
    spans = np.array(scan(np.tile(samples, 13), speech_only=False).spans)
    assert np.diff(spans).max() <= 8.01
    assert (spans[1:, 0] >= spans[:-1, 1] - 1e-9).all()
    assert np.diff(spans).sum() > 0.98 * 13 * len(samples) / RATE


def test_memory_does_not_grow_with_a_recording(tmp_path):
    minute = np.r_[voice(), quiet(58)]

    def peak(minutes):
        soundfile.write(path := tmp_path / f"{minutes}.wav", np.tile(minute, minutes), RATE)
        tracemalloc.start()
        assert len(Speech().scan(Excerpt(path), len).spans) == minutes
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return most

    assert peak(12) < 1.2 * peak(3)
