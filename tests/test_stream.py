"""A replayed recording through Lab Streaming Layer, which is confined to the loopback."""

import json
import os
import subprocess
import sys

import numpy as np
import pytest

from affectra.data.samples.eeg import CHANNELS, RATE, brainwaves

CONFINED = """
[ports]
IPv6 = disable
[multicast]
ResolveScope = machine
ListenAddress = 127.0.0.1
MachineAddresses = {127.0.0.1}
[lab]
SessionID = affectra-tests
[log]
level = -3
"""
REPLAY = f"""
import sys
import numpy as np
from mne_lsl import lsl

table = np.loadtxt(sys.argv[1], delimiter=",", skiprows=1)
info = lsl.StreamInfo("replay", "EEG", 4, {RATE}, "float32", "replay")
info.set_channel_names(list({CHANNELS[::-1]}))
outlet = lsl.StreamOutlet(info)
outlet.wait_for_consumers(60)
for part in np.array_split(table, 37):
    outlet.push_chunk(np.ascontiguousarray(part[:, :0:-1], np.float32), part[:, 0].copy())
sys.stdin.read()
"""


def test_a_stream_gives_the_timeline_of_its_file_across_a_gap_and_a_restart(
    eeg_model, saved, tmp_path
):
    random, path = np.random.default_rng(0), tmp_path / "a.csv"
    waves = np.concatenate([brainwaves(state, random, 5) for state in ("calm", "excited")])
    times = 1000 + np.arange(len(waves)) / RATE + 20 * (np.arange(len(waves)) >= 5 * RATE)
    np.savetxt(
        path,
        np.c_[times, waves],
        "%.4f",
        ",",
        header=",".join(["timestamps", *CHANNELS]),
        comments="",
    )
    expected = [dict(list(row.items())[2:]) for row in eeg_model.predict(path, timeline=True)]

    options = {"env": os.environ | {"LSLAPICFG": str(saved(CONFINED, "lsl.cfg"))}, "text": True}
    command = [
        sys.executable,
        "-m",
        "affectra",
        "stream",
        "--model",
        eeg_model.folder,
        "--lsl",
        "replay",
    ]
    with subprocess.Popen(
        [*command, "--wait", "40"], stdout=subprocess.PIPE, **options
    ) as listener:
        replays = []
        for _ in range(2):
            with subprocess.Popen(
                [sys.executable, "-c", REPLAY, path], stdin=subprocess.PIPE, **options
            ):
                replays.append([json.loads(listener.stdout.readline()) for _ in expected])
        listener.terminate()
    assert replays[0] == [pytest.approx(row, abs=1e-3) for row in expected]
    assert [row["prediction"] for row in replays[1]] == ["calm"] * 4 + ["excited"] * 4
    assert replays[1][0]["start"] >= replays[0][-1]["end"]
