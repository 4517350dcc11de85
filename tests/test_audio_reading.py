import math

import numpy as np
import pytest
import soundfile
import soxr
from audio import RATE, encode, quiet, voice

from affectra import AffectraError, Layout, errors
from affectra.data.recordings import Excerpt, Unusable
from affectra.data.signals import Signal
from affectra.speech.reading import audio_blocks

SPEECH = voice(seconds=3)
THROUGH_SNDFILE = {
    "48k-stereo.wav": (48_000, 2, {}),
    "8k-8bit.wav": (8000, 1, {"subtype": "PCM_U8"}),
    "8k-ulaw.wav": (8000, 1, {"subtype": "ULAW"}),
    "float.wav": (44_100, 6, {"subtype": "FLOAT"}),
    "24bit.flac": (96_000, 1, {"subtype": "PCM_24"}),
    "vorbis.ogg": (22_050, 2, {}),
    "a.opus": (48_000, 1, {"format": "OGG", "subtype": "OPUS"}),
    "a.mp3": (44_100, 2, {}),
    "a.aiff": (16_000, 1, {}),
}
THROUGH_FFMPEG = {
    "a.m4a": ("aac", {"movflags": "faststart"}),
    "lossless.m4a": ("alac", {"movflags": "faststart"}),
    "video.mp4": ("aac", {"video": True, "movflags": "faststart"}),
    "browser.webm": ("libopus", {}),
}


def read(source, start=0.0, end=math.inf, **layout):
    return np.concatenate(list(audio_blocks(Excerpt(source, start, end, Layout(**layout)))))


def status(source, **options):
    with pytest.raises(Unusable) as caught:
        read(source, **options)
    return str(caught.value)


def assert_sounds_like(found, expected):
    length = min(len(found), len(expected))
    assert len(found) == pytest.approx(len(expected), abs=0.07 * RATE)
    assert np.corrcoef(found[:length], expected[:length])[0, 1] > 0.97


@pytest.fixture
def no_ffmpeg(monkeypatch):
    monkeypatch.setitem(errors._EXTRAS, "media", ("a_package_that_is_absent",))


@pytest.fixture(params=[*THROUGH_SNDFILE, *THROUGH_FFMPEG])
def recording(request, tmp_path):
    path = tmp_path / request.param
    if request.param in THROUGH_FFMPEG:
        codec, options = THROUGH_FFMPEG[request.param]
        return encode(path, SPEECH, codec, **options)
    rate, channels, options = THROUGH_SNDFILE[request.param]
    samples = soxr.resample(SPEECH, RATE, rate)
    soundfile.write(path, np.tile(samples[:, None], channels), rate, **options)
    return path


def test_every_format_gives_the_same_sound(recording):
    assert_sounds_like(read(recording), SPEECH)


def test_start_and_end_cut_a_part_out(recording):
    found, expected = read(recording, 1.25, 2.5), SPEECH[20_000:40_000]
    assert len(found) == pytest.approx(len(expected), abs=2)
    # Containers keep time to a millisecond.
    shifted = (
        np.corrcoef(found[50:-50], np.roll(expected, by)[50 : len(found) - 50])[0, 1]
        for by in range(-16, 17)
    )
    assert max(shifted) > 0.97
    assert status(recording, start=60) == "starts after the recording ends"


def test_a_file_that_was_cut_off_says_so(recording):
    recording.write_bytes(recording.read_bytes()[: recording.stat().st_size * 2 // 3])
    assert status(recording) in {"truncated file", "unreadable file"}


def test_a_wav_that_was_streamed_without_its_size_is_whole(tmp_path):
    soundfile.write(path := tmp_path / "piped.wav", SPEECH, RATE)
    content = path.read_bytes()
    path.write_bytes(content[:4] + b"\xff" * 4 + content[8:40] + b"\xff" * 4 + content[44:])
    assert_sounds_like(read(path), SPEECH)


def test_an_mp3_that_states_no_length_is_read_to_its_end(tmp_path, request):
    # A loud start makes a guess from the first frame's bit rate far too short.
    samples = np.r_[SPEECH[5000:], np.zeros(20 * RATE, np.float32), SPEECH]
    soundfile.write(path := tmp_path / "a.mp3", samples, RATE)
    content = path.read_bytes()
    path.write_bytes(content[content.index(content[:2], 4) :])
    assert len(read(path)) == pytest.approx(len(samples), abs=0.2 * RATE)
    request.getfixturevalue("no_ffmpeg")
    with pytest.raises(AffectraError, match=r"affectra\[media\]"):
        read(path)


def test_blocks_join_without_a_click(tmp_path):
    samples = soxr.resample(np.tile(SPEECH, 3), RATE, 48_000)
    soundfile.write(path := tmp_path / "long.mp3", samples, 48_000)
    at_once = soxr.resample(soundfile.read(path, dtype="float32")[0], 48_000, RATE)
    np.testing.assert_allclose(read(path), at_once, atol=1e-4)


def test_the_content_decides_the_format_and_not_the_name(tmp_path):
    misnamed = encode(tmp_path / "a.webm", SPEECH, "libopus").rename(tmp_path / "a.wav")
    assert_sounds_like(read(misnamed), SPEECH)


@pytest.mark.usefixtures("no_ffmpeg")
def test_without_the_extra_opus_is_read_and_m4a_names_the_install(tmp_path):
    assert_sounds_like(read(encode(tmp_path / "a.opus", SPEECH, "libopus")), SPEECH)
    with pytest.raises(AffectraError, match=r'pip install "affectra\[media\]"'):
        read(encode(tmp_path / "a.m4a", SPEECH, "aac"))


def test_a_channel_is_one_side_of_a_call():
    call = Signal(np.c_[SPEECH, quiet(len(SPEECH) / RATE)], RATE)
    np.testing.assert_array_equal(read(call, channel="left"), SPEECH)
    assert read(call, channel="Right").std() < 1e-3
    assert status(call, channel=3) == "no channel 3"
    with pytest.raises(AffectraError, match="left, right or a number"):
        Layout(channel="0")


def test_what_is_no_audio_has_a_status(tmp_path, saved):
    assert status(tmp_path / "absent.wav") == "no such file"
    assert status(saved(b"", "empty.wav")) == "unreadable file"
    assert status(saved("not a sound " * 99, "text.mp3")) == "unreadable file"
    assert status(encode(tmp_path / "mute.mp4", None, None, video=True)) == "no sound track"
    assert status(Signal(np.full((RATE, 1), np.nan), RATE)) == "samples that aren't numbers"


def test_a_playlist_does_not_lead_to_another_file(tmp_path, saved):
    encode(tmp_path / "other.m4a", SPEECH, "aac")
    assert status(saved("ffconcat version 1.0\nfile other.m4a\n", "list.m4a")) == "unreadable file"
