"""EEG files as devices and people save them. All are generated."""

import json
import re

import mne
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from affectra import AffectraError, Layout
from affectra.data.recordings import Excerpt
from affectra.data.samples.eeg import CHANNELS, RATE, brainwaves
from affectra.eeg.electrodes import plain_names
from affectra.eeg.inspection import inspected
from affectra.eeg.reading import microvolts, opened

WAVES = brainwaves("calm", np.random.default_rng(0)).round(3)
TIMES = 1.7e9 + np.arange(len(WAVES)) / RATE
MUSE = "timestamps,TP9,AF7,AF8,TP10"


def lines(header, *columns, separator=","):
    rows = (separator.join(map(str, row)) for row in zip(*columns, strict=True))
    return "\n".join([header, *rows]) + "\n"


def read(path, channels=CHANNELS, **layout):
    excerpt = Excerpt(path, layout=Layout(**layout))
    return list(microvolts(opened(excerpt), excerpt, channels))


def raw_of(waves=WAVES, names=CHANNELS):
    return mne.io.RawArray(waves.T * 1e-6, mne.create_info(list(names), RATE, "eeg"), verbose=False)


def mind_monitor(step=1):
    dates = [str(d).replace("T", " ") for d in (TIMES[::step] * 1000).astype("datetime64[ms]")]
    header = "TimeStamp,Delta_TP9,RAW_TP9,RAW_AF7,RAW_AF8,RAW_TP10,Gyro_X,HSI_TP9,Elements"
    slow = ["0.5" if at % 26 == 0 else "" for at in range(len(dates))]
    rows = lines(header, dates, slow, *WAVES[::step].T, slow, slow).splitlines()
    return "\n".join([*rows[:5], f"{dates[3]},,,,,,,,/muse/elements/blink", *rows[5:]]) + "\n"


COUNTER = np.arange(len(WAVES)) % 128
CLEAN = lines(MUSE, TIMES, *WAVES.T)
FILES = {
    "muse-lsl": lines(MUSE + ",Right AUX", TIMES, *WAVES.T, COUNTER),
    "mind monitor": mind_monitor(),
    "emotiv pro": "title:a, sampling rate:eeg_256;mot_32\n"
    + lines("EEG.Counter,EEG.TP9,EEG.AF7,EEG.AF8,EEG.TP10,CQ.TP9", COUNTER, *WAVES.T, COUNTER),
    "testbench": lines(
        "title:a, sampling:256, labels:COUNTER TP9 AF7 AF8 TP10, chan:5", COUNTER, *WAVES.T
    ),
    "other order and names": lines(
        "Time (ms),eeg tp10-REF,AF8,af7,TP9", (TIMES - TIMES[0]) * 1e3, *WAVES.T[::-1]
    ),
    "volts": lines(MUSE, TIMES, *WAVES.T * 1e-6),
    "millivolts": lines(MUSE, TIMES, *WAVES.T * 1e-3),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "decimal commas but for the times": re.sub(r"(;-?\d+)\.", r"\1,", CLEAN.replace(",", ";")),
    "utf-16 with tabs": CLEAN.replace(",", "\t").encode("utf-16"),
    "a title and empty rows": "My study\n\n" + CLEAN.replace("\n", "\r\n\r\n", 9),
    "a cut last line": CLEAN + "1700000008.0,1.",
    "whole seconds": lines(MUSE, (TIMES + 0.3).astype(int), *WAVES.T),
    "microseconds": lines(MUSE, (TIMES - TIMES[0]) * 1e6, *WAVES.T),
    "day first": re.sub(r"2023-11-14", "14/11/2023", mind_monitor()),
    "a marker first": mind_monitor().replace(
        "\n", "\n2023-11-14 22:13:20.000,,,,,,,,/connected\n", 1
    ),
    "a row of units": CLEAN.replace("\n", "\ns,uV,uV,uV,uV\n", 1),
    "bursts": lines(MUSE, 1.7e9 + np.arange(len(WAVES)) // 32 / 8, *WAVES.T),
}


@pytest.mark.parametrize("name", FILES)
def test_every_text_layout_gives_the_same_microvolts(name, saved):
    path = saved(FILES[name])
    ((samples, _),) = read(path)
    np.testing.assert_allclose(samples, WAVES, atol=1e-3)
    found = inspected(Excerpt(path))
    assert (set(found.channels), found.rate, found.duration) == (set(CHANNELS), RATE, 8)


@pytest.mark.parametrize("above", ["", "0.0,0.0,0.0,0.0,0.0,0.0,0.0\n"])
def test_openbci_without_a_header_keeps_its_offset_and_its_scale(above, saved):
    preamble = f"%OpenBCI Raw EEG Data\n%Number of channels = 4\n%Sample Rate = 256 Hz\n{above}"
    path = saved(lines(preamble.strip(), COUNTER, *WAVES.T + 60_000, COUNTER, TIMES * 1e3), "a.txt")
    ((samples, _),) = read(
        path, electrodes={n: f"EXG Channel {at}" for at, n in enumerate(CHANNELS)}
    )
    np.testing.assert_allclose(samples - 60_000, WAVES, atol=0.01)


@pytest.mark.parametrize("name", ["a.edf", "a_raw.fif"])
def test_laboratory_formats_give_the_same_microvolts(name, tmp_path):
    raw, path = raw_of(np.c_[WAVES, WAVES[:, 0]], [*CHANNELS, "EOG left"]), tmp_path / name
    raw.save(path, verbose=False) if "fif" in name else raw.export(path, verbose=False)
    np.testing.assert_allclose(read(path)[0].samples, WAVES, atol=0.01)
    assert inspected(Excerpt(path)).channels == list(CHANNELS)


def test_a_garbled_unit_is_told_by_the_amplitude_or_named(tmp_path, saved):
    raw_of().export(path := tmp_path / "a.edf", verbose=False)
    path.write_bytes(path.read_bytes().replace(b"uV      ", b"??      "))
    np.testing.assert_allclose(read(path)[0].samples, WAVES, atol=0.01)
    counts = saved(lines(MUSE, TIMES, *WAVES.T * 1000))
    with pytest.raises(AffectraError, match="--unit"):
        read(counts)
    np.testing.assert_allclose(read(counts, unit="nV")[0].samples, WAVES, atol=0.01)


@pytest.mark.parametrize(("jump", "resumes"), [(700, 704), (0.5, 4.5), (-3, 4)])
def test_a_gap_or_a_step_backwards_starts_a_new_run(jump, resumes, saved):
    blocks = read(saved(lines(MUSE, TIMES + jump * (np.arange(2048) >= 1024), *WAVES.T)))
    assert [(len(b.samples), round(b.time, 2)) for b in blocks] == [(1024, 0), (1024, resumes)]


def test_plain_columns_need_a_rate(cli, saved):
    path = saved(lines(",".join(CHANNELS), *WAVES.T))
    assert "--rate" in cli("inspect", path).err
    found = json.loads(cli("inspect", path, "--rate", 128, "--json").out)
    assert (found["channels"], found["rate"], found["duration"]) == (list(CHANNELS), 128, 16)


def test_a_row_a_second_is_no_raw_signal(cli, saved):
    run = cli("inspect", saved(mind_monitor(step=RATE)), "--rate", 256)
    assert run.code == 2
    assert "no raw signal at a usable rate" in run.err


def test_inspect_flags_flat_railed_and_noisy_channels(cli, saved):
    faulty = WAVES[:, 0], 0 * TIMES, (WAVES[:, 2] * 50).clip(-400, 400), WAVES[:, 3] * 30
    path = saved(lines(MUSE, TIMES, *faulty))
    verdicts = [
        own.verdict for own in inspected(Excerpt(path, layout=Layout(unit="uV"))).quality.values()
    ]
    assert verdicts == ["good", "flat", "railed", "noisy"]
    assert "flat" in cli("inspect", path).out


def test_names_match_across_devices_and_a_bipolar_montage_stays_apart():
    assert plain_names(["EEG Fp1-CPz", "FP2", "T3", "Cz..", "RAW_TP9"]) == (
        "Fp1",
        "Fp2",
        "T7",
        "Cz",
        "TP9",
    )
    assert plain_names(["FP1-F7", "FP1-F3"]) == ("Fp1-F7", "Fp1-F3")


def test_a_word_among_the_samples_is_named_with_its_line(saved):
    rows = CLEAN.splitlines()
    rows[900] = "1700000003.5,1,oops,3,4"
    with pytest.raises(AffectraError, match="line 901: 'oops' in column 'AF7'"):
        read(saved("\n".join(rows)))


@given(
    name=st.sampled_from([name for name, content in FILES.items() if isinstance(content, str)]),
    edits=st.lists(
        st.tuples(
            st.integers(0, 400), st.integers(0, 90), st.text(',;\t\n"%#-.e09 Tinf', max_size=6)
        )
    ),
)
def test_a_damaged_file_is_read_or_refused_with_a_message(name, edits, tmp_path_factory):
    text = FILES[name][:6000]
    for at, length, new in edits:
        text = text[:at] + new + text[at + length :]
    (path := tmp_path_factory.mktemp("fuzz") / "a.csv").write_text(text)
    try:
        answer = inspected(Excerpt(path)).file
    except AffectraError as error:
        answer = str(error)
    assert "a.csv" in answer


def test_lost_samples_keep_their_place_and_lost_packets_leave_the_rate(saved):
    holed = WAVES.astype(object)
    holed[0, 0], holed[300:700] = "n/a", ""
    ((samples, _),) = read(saved(lines(",".join(CHANNELS), *holed.T)), rate=RATE)
    np.testing.assert_allclose(samples[700:], WAVES[700:], atol=1e-3)
    assert np.isnan(samples).sum() == 1 + 4 * 400
    kept = np.arange(len(WAVES)) // 12 % 10 > 0
    assert inspected(Excerpt(saved(lines(MUSE, TIMES[kept], *WAVES[kept].T), "b.csv"))).rate == RATE


def test_a_counter_or_a_clock_with_no_name_is_no_channel(saved):
    found = inspected(Excerpt(saved(lines(",0,1,2,3,4", range(2048), *WAVES.T, TIMES))))
    assert (len(found.channels), found.rate, found.duration) == (4, RATE, 8)
