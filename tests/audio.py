"""Sounds and files for the tests of speech."""

import av
import numpy as np

from affectra.data.samples.speech import MANNERS, RATE, babble


def voice(label="neutral", seed=0, seconds=1.5):
    return babble(MANNERS[label], 120, np.random.default_rng(seed), seconds).astype(np.float32)


def quiet(seconds):
    return np.random.default_rng(1).normal(0, 3e-4, round(seconds * RATE)).astype(np.float32)


def noise(seconds):
    return quiet(seconds) * 300


def music(seconds):
    """Plucked chords."""
    times = np.arange(RATE // 2) / RATE
    roots = 220 * 2 ** (np.random.default_rng(0).integers(12, size=round(seconds * 2)) / 12)
    notes = np.outer([1, 1.26, 1.5], [1, 2, 3]).ravel()
    chords = [np.sin(2 * np.pi * np.outer(root * notes, times)).sum(axis=0) for root in roots]
    return (0.03 * np.ravel(chords * np.exp(-4 * times))).astype(np.float32)


def encode(path, samples, codec, rate=RATE, video=False, **options):
    """Write mono samples through FFmpeg, beside a black picture if asked."""
    with av.open(str(path), "w", options=options) as container:
        streams = []
        if video:
            picture = container.add_stream("mpeg4", 5, width=32, height=32)
            frame = av.VideoFrame.from_ndarray(np.zeros((32, 32, 3), np.uint8), "rgb24")
            streams.append((picture, frame))
        if codec:
            frame = av.AudioFrame.from_ndarray(samples[None], "fltp", "mono")
            frame.rate, frame.pts = rate, 0
            streams.append((container.add_stream(codec, rate, layout="mono"), frame))
        for stream, frame in streams:
            container.mux([*stream.encode(frame), *stream.encode()])
    return path
