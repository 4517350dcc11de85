"""Where a recording holds a voice, and where it holds any sound, frame by frame."""

from functools import cache
from pathlib import Path

import numpy as np
import onnxruntime
from numpy.lib.stride_tricks import sliding_window_view

from affectra.arrays import Bools, Floats, runs
from affectra.speech.cleaning import LEVEL

FRAME = 512
"""Samples in a frame: 32 ms."""

_VOICE_MODEL = Path(__file__).parent / "silero_vad.onnx"
_CONTEXT, _STATE = 64, np.zeros((1, 1, 128), np.float32)
_SURE, _LIKELY = 0.5, 0.35  # The model's makers' thresholds for a voice to start, and to go on.
_FRAMES_IN_A_GLANCE = 16
_DECIBELS_UNDER_PEAK, _DECIBELS_OVER_NOISE, _ALWAYS_SOUND = 40, 8, 15


def loudness(samples: Floats) -> Floats:
    """Decibels in each whole frame, with hum and rumble turned down."""
    count = len(samples) // FRAME
    frames = samples[: count * FRAME].reshape(count, FRAME)
    bright = frames[:, 1:] - 0.9 * frames[:, :-1]
    return np.asarray(10 * np.log10(bright.var(axis=1, dtype=np.float64) + 1e-30))


def sound_frames(samples: Floats) -> Bools:
    """The frames that stand out from the background, at whatever level it was recorded."""
    decibels = loudness(samples)
    peak, noise = decibels.max(), np.sort(decibels)[len(decibels) // 10]
    over_noise = min(noise + _DECIBELS_OVER_NOISE, peak - _ALWAYS_SOUND)
    return np.asarray(decibels > max(peak - _DECIBELS_UNDER_PEAK, over_noise, -200))


def voice_frames(samples: Floats) -> Bools:
    """The frames in which someone speaks. Music and noise don't count."""
    chances = _voice_chances(_at_speaking_level(samples))
    likely = chances > _LIKELY
    for run in runs(likely):
        likely[run] &= chances[run].max() > _SURE
    return likely


def has_voice(samples: Floats) -> bool:
    """A glance at the loudest moment settles it for most clips, in a fraction of the time."""
    evened = _at_speaking_level(samples)
    first = max(int(loudness(evened).argmax()) - _FRAMES_IN_A_GLANCE // 2, 0) * FRAME
    glance = evened[first : first + _FRAMES_IN_A_GLANCE * FRAME]
    return any(_voice_chances(part).max() > _SURE for part in (glance, evened))


def _at_speaking_level(samples: Floats) -> Floats:
    """Scaled by the louder frames, so that neither long pauses nor one bang set the level."""
    frames = samples[: len(samples) // FRAME * FRAME].reshape(-1, FRAME)
    levels = np.sort(frames.std(axis=1))
    loud = max(levels[len(levels) * 19 // 20], levels[-1] / 10, 1e-12)
    return np.asarray((samples - samples.mean()) * (2 * LEVEL / loud), np.float32)


def _voice_chances(samples: Floats) -> Floats:
    frames = sliding_window_view(np.pad(samples, (_CONTEXT, 0)), _CONTEXT + FRAME)[::FRAME]
    inputs = {"input": np.ascontiguousarray(frames), "h": _STATE, "c": _STATE}
    return np.asarray(_voice_model().run(["speech_probs"], inputs)[0])


@cache
def _voice_model() -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.enable_mem_pattern = False
    return onnxruntime.InferenceSession(_VOICE_MODEL, options, ["CPUExecutionProvider"])
