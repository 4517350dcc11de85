"""Corpora of EEG. Each docstring says what the folder should hold.

Recordings that only MATLAB or NumPy reads become signals, which are saved beside the table.
"""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from affectra.arrays import runs
from affectra.data.columns import named_column
from affectra.data.corpora.files import Row, matching, matlab
from affectra.data.numbers import read_matrix
from affectra.data.readers import read_table
from affectra.data.signals import Signal
from affectra.data.table import Layout, names_in
from affectra.errors import AffectraError

_EMOTIV = names_in("AF3,F7,F3,FC5,T7,P7,O1,O2,P8,T8,FC6,F4,F8,AF4")
_SEED = names_in(
    "Fp1,Fpz,Fp2,AF3,AF4,F7,F5,F3,F1,Fz,F2,F4,F6,F8,FT7,FC5,FC3,FC1,FCz,FC2,FC4,FC6,FT8,T7,C5,C3,"
    "C1,Cz,C2,C4,C6,T8,TP7,CP5,CP3,CP1,CPz,CP2,CP4,CP6,TP8,P7,P5,P3,P1,Pz,P2,P4,P6,P8,PO7,PO5,PO3,"
    "POz,PO4,PO6,PO8,CB1,O1,Oz,O2,CB2"
)
_DEAP = names_in(
    "Fp1,AF3,F3,F7,FC5,FC1,C3,T7,CP5,CP1,P3,P7,PO3,O1,Oz,Pz,Fp2,AF4,Fz,F4,F8,FC6,FC2,Cz,C4,T8,CP6,"
    "CP2,P4,P8,PO4,O2,hEOG,vEOG,zEMG,tEMG,GSR,Respiration,Plethysmograph,Temperature"
)
_SEED_FEATURES = [f"{c}_{band}" for c in _SEED for band in names_in("delta,theta,alpha,beta,gamma")]
_SEED_LABELS = [("negative", "neutral", "positive")[int(n)] for n in "210012012210120"]
_SEED_IV_LABELS = [
    [("neutral", "sadness", "fear", "joy")[int(n)] for n in session]
    for session in (
        "123020010121112322330303",
        "213002023323201121030131",
        "122133311210233023002010",
    )
]
_GAMES = ("boring", "calm", "horror", "funny")
_STAGES = {"W": "wake", "1": "N1", "2": "N2", "3": "N3", "4": "N3", "R": "REM"}
_WAKE_KEPT, _EPOCH = 1800, 30
_TASKS = ("listening", "writing", "resting")


def seed(folder: Path) -> Iterator[Row]:
    """Preprocessed_EEG, or else ExtractedFeatures, with files named like 1_20131027.mat."""
    return _seed_trials(folder, "ExtractedFeatures", [_SEED_LABELS] * 3)


def seed_iv(folder: Path) -> Iterator[Row]:
    """eeg_raw_data, or else eeg_feature_smooth, with files such as 1/1_20160518.mat."""
    return _seed_trials(folder, "eeg_feature_smooth", _SEED_IV_LABELS)


def deap(folder: Path) -> Iterator[Row]:
    """s01.mat to s32.mat, of the MATLAB release. The Python one is pickles, which can run code."""
    for file, _ in matching(folder, r"s\d\d", [".mat"]):
        content = matlab(file)
        for trial, (samples, ratings) in enumerate(
            zip(content["data"], content["labels"], strict=True)
        ):
            scores = dict(
                zip(names_in("valence,arousal,dominance,liking"), ratings.tolist(), strict=True)
            )
            signal = Signal(samples[:, 3 * 128 :].T, 128, _DEAP)  # After three seconds of baseline.
            yield _rated(signal, scores, 5) | {"subject": file.stem, "trial": trial + 1}


def dreamer(folder: Path) -> Iterator[Row]:
    """DREAMER.mat."""
    for file, _ in matching(folder, "DREAMER", [".mat"]):
        for subject, person in enumerate(np.atleast_1d(matlab(file)["DREAMER"].Data), start=1):
            for trial, samples in enumerate(person.EEG.stimuli):
                scores = {
                    name: float(getattr(person, f"Score{name.title()}")[trial])
                    for name in ("valence", "arousal", "dominance")
                }
                who = {"subject": f"s{subject:02}", "trial": trial + 1}
                yield _rated(Signal(samples, 128, _EMOTIV), scores, 3) | who


def gameemo(folder: Path) -> Iterator[Row]:
    """files named like S01G1AllRawChannels.csv. The raw ones are taken, where there are both."""
    name = r"(?P<take>(S\d\d)G([1-4]))All(?:Raw)?Channels"
    for file, match in matching(
        folder, name, [".csv"], lambda f: "Preprocessed" in str(f.relative_to(folder))
    ):
        label = _GAMES[int(match[3]) - 1]
        yield {"eeg": file, "rate": 128, "label": label, "subject": match[2], "trial": match[1]}


def sleep_edf(folder: Path) -> Iterator[Row]:
    """pairs such as SC4001E0-PSG.edf and SC4001EC-Hypnogram.edf."""
    import mne

    scored = {file.name[:6]: file for file, _ in matching(folder, r"\w{8}-Hypnogram", [".edf"])}
    for file, match in matching(folder, r"(S[CT]\d{3})(\d)\w\w-PSG", [".edf"]):
        if file.name[:6] not in scored:
            raise AffectraError(f"{file} has no hypnogram, such as {file.name[:7]}C-Hypnogram.edf.")
        epochs = [
            (start, _STAGES[mark["description"][-1]])
            for mark in mne.read_annotations(scored[file.name[:6]])
            if re.fullmatch("Sleep stage [W1-4R]", mark["description"])
            for start in range(int(mark["onset"]), int(mark["onset"] + mark["duration"]), _EPOCH)
        ]
        asleep = [start for start, stage in epochs if stage != "wake"] or [0, 10**9]
        for start, stage in epochs:
            if asleep[0] - _WAKE_KEPT <= start <= asleep[-1] + _WAKE_KEPT:
                row = {"eeg": file, "start": start, "end": start + _EPOCH, "label": stage}
                yield row | {"subject": match[1], "session": int(match[2])}


def eegeyenet(folder: Path) -> Iterator[Row]:
    """one file such as LR_task_with_antisaccade_synchronised_min.npz."""
    files = list(matching(folder, r"(LR|Direction|Position)_task_with_\w+_(?:min|max)", [".npz"]))
    if len(files) > 1:
        raise AffectraError(f"{folder} holds several tasks. Give a folder with one .npz file.")
    for file, match in files:
        with np.load(file, allow_pickle=False) as content:
            trials, labels = content["EEG"], content["labels"]
        names = tuple(f"E{number}" for number in range(1, trials.shape[2] + 1))
        targets = ("amplitude", "angle") if match[1].lower() == "direction" else ("x", "y")
        for person in np.unique(labels[:, 0]):
            own = np.flatnonzero(labels[:, 0] == person)
            signal = Signal(trials[own].reshape(-1, len(names)), 500, names)
            seconds = trials.shape[1] / 500
            for at, (_, *values) in enumerate(labels[own].tolist()):
                row = {"eeg": signal, "start": at * seconds, "end": (at + 1) * seconds}
                goal = (
                    dict(zip(targets, values, strict=False))
                    if values[1:]
                    else {"label": int(values[0])}
                )
                yield row | goal | {"subject": f"p{person:g}"}


def phyaat(folder: Path) -> Iterator[Row]:
    """files named like S1_Signals.csv."""
    channels, marks = (*_EMOTIV, "PPG", "gsrRaw"), ("Label_T", "Label_N", "Label_S")
    for file, match in matching(folder, r"(S\d+)_Signals", [".csv"]):
        table = read_table(file, Layout())
        columns = [named_column(table.columns, name, table.name) for name in channels + marks]
        numbers, cells = zip(
            *((n, [row[at] for at in columns]) for n, row in table.rows()), strict=True
        )
        values = read_matrix(cells, channels + marks, lambda at: table.place(numbers[at]))  # noqa: B023
        signal = Signal(values[:, : len(channels)], 128, channels)
        for run in runs(values[:, len(channels)]):
            task, noise, is_nonsense = values[run.start, len(channels) :].tolist()
            if task in range(len(_TASKS)):
                row = {"eeg": signal, "start": run.start / 128, "end": run.stop / 128}
                facts = {"subject": match[1], "snr": noise, "semantic": int(not is_nonsense)}
                yield row | {"label": _TASKS[int(task)]} | facts


def _seed_trials(folder: Path, features: str, labels: Sequence[Sequence[str]]) -> Iterator[Row]:
    """A session is the rank of its date among the person's."""
    sessions = Counter[str]()
    for file, match in matching(folder, r"(\d+)_\d{8}", [".mat"], lambda f: features in f.parts):
        sessions[match[1]] += 1
        session = int(file.parent.name) if file.parent.name in tuple("123") else sessions[match[1]]
        named: dict[str, Any] = matlab(file)
        found = (
            (re.fullmatch(r"(.*_eeg|de_LDS)(\d+)", key), array) for key, array in named.items()
        )
        for trial, array in sorted(((int(m[2]), a) for m, a in found if m), key=lambda t: t[0]):
            row = {"label": labels[session - 1][trial - 1], "subject": f"s{int(match[1]):02}"}
            row |= {"session": str(session), "trial": str(trial)}
            if array.ndim == 2:
                yield {"eeg": Signal(array.T, 200, _SEED)} | row
            else:
                vectors = (
                    array.transpose(1, 0, 2).reshape(-1, len(_SEED_FEATURES)).round(5).tolist()
                )
                yield from (row | dict(zip(_SEED_FEATURES, v, strict=True)) for v in vectors)


def _rated(signal: Signal, scores: dict[str, float], middle: float) -> Row:
    """The label is the quadrant: HVLA is high valence and low arousal."""
    label = "".join(
        "LH"[scores[name] > middle] + name[0].upper() for name in ("valence", "arousal")
    )
    return {"eeg": signal, "label": label, **scores}
