"""The same utterance as another voice, room and microphone might have given it."""

from collections.abc import Sequence
from itertools import chain

import numpy as np
import soxr
from scipy.fft import irfft, next_fast_len, rfft, rfftfreq

from affectra.arrays import Floats
from affectra.data.pieces import OK, Inputs, Pieces
from affectra.speech import RATE
from affectra.speech.cleaning import denoised
from affectra.speech.front_end import Speech
from affectra.speech.segments import trimmed
from affectra.threads import in_threads

_MOST_SPEED_CHANGE = 0.1  # More would move pitch and pace, which carry the emotion.
_OCTAVES = np.log2(125 * 2.0 ** np.arange(7))
_TELEPHONE = (300, 3400)


def varied_pieces(front_end: Speech, inputs: Inputs, seed: Sequence[int]) -> Pieces:
    """What `front_end.prepare` gives, with every utterance augmented."""

    def varied(row: int) -> Pieces:
        random = np.random.default_rng([*seed, row])
        segments = chain.from_iterable(front_end.segments(inputs["audio"][row]))
        frames = [front_end.frames(trimmed(augmented(s.samples, random)).samples) for s in segments]
        return Pieces.of(frames, [OK] * len(frames)).as_one_row(OK)

    return Pieces.joined(list(in_threads(varied, range(len(inputs["audio"])))))


def augmented(samples: Floats, random: np.random.Generator) -> Floats:
    """Speed, room, microphone, gain, masking, and more noise or less, each by chance."""
    speed = np.exp(random.uniform(-_MOST_SPEED_CHANGE, _MOST_SPEED_CHANGE))
    samples = soxr.resample(samples - samples.mean(), round(RATE * speed, -2), RATE, "MQ")
    if random.random() < 0.3:
        samples = denoised(samples)
    samples = _with_gain(samples, random)
    size = next_fast_len(len(samples) + RATE // 2, real=True)
    hertz = rfftfreq(size, 1 / RATE).clip(min=50)
    spectrum = rfft(samples, size)
    if random.random() < 0.3:
        spectrum *= rfft(_room(random), size)
    if random.random() < 0.5:
        noise = rfft(random.standard_normal(size, np.float32)) * hertz ** random.uniform(-1, 0)
        level = np.linalg.norm(spectrum) / np.linalg.norm(noise)
        spectrum += noise * level * _from_decibels(random.uniform(-40, -10))
    samples = irfft(spectrum * _microphone(hertz, random), size)[: len(samples)]
    if random.random() < 0.3:  # A dropout, as on a bad line.
        first = random.integers(len(samples))
        samples[first : first + random.integers(len(samples) // 10)] *= 0.01
    return np.asarray(samples, np.float32)


def _with_gain(samples: Floats, random: np.random.Generator) -> Floats:
    """Levelling would undo a steady gain, so this one drifts, and now and then overloads."""
    drift = np.interp(np.linspace(0, 3, len(samples)), range(4), random.normal(0, 2, 4))
    samples = samples * _from_decibels(drift).astype(np.float32)
    limit = np.abs(samples).max() * (random.uniform(0.3, 1) if random.random() < 0.1 else 1)
    return samples.clip(-limit, limit)


def _room(random: np.random.Generator) -> Floats:
    """The direct sound, then echoes that die away by 60 dB in 0.1 to 0.7 s."""
    times = np.arange(RATE // 2) / RATE
    decay = _from_decibels(-60 * times / random.uniform(0.1, 0.7))
    response = random.standard_normal(len(times)) * decay
    response *= _from_decibels(random.uniform(-15, 0)) / np.linalg.norm(response)
    response[0] = 1
    return np.asarray(response, np.float32)


def _microphone(hertz: Floats, random: np.random.Generator) -> Floats:
    """A gain for each frequency: an uneven response, and sometimes a narrow or masked band."""
    decibels = random.normal(0, 3, len(_OCTAVES)) + random.normal(0, 1.5) * (_OCTAVES - 10)
    gains = _from_decibels(np.interp(np.log2(hertz), _OCTAVES, decibels))
    fault = random.random()
    if fault < 0.1:
        gains *= (hertz < _TELEPHONE[1]) / (1 + (_TELEPHONE[0] / hertz) ** 4)
    elif fault < 0.25:
        gains *= hertz < random.uniform(3800, 7500)
    elif fault < 0.4:
        gains[np.abs(np.log2(hertz) - random.uniform(8, 13)) < 0.15] *= 0.05
    return np.asarray(gains, np.float32)


def _from_decibels(decibels: Floats | float) -> Floats:
    return np.asarray(np.power(10, decibels / 20))
