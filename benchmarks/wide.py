"""Every interface, on one item, a usual input and ten times that: python -m benchmarks.wide DATA

The inputs are awkward ones that nothing was tuned to. Run it on an idle machine.
"""

import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path

import httpx
import mne
import numpy as np
import pandas as pd
import soundfile

import affectra
from affectra.data.samples import write_example
from benchmarks.measuring import AFFECTRA, peak_megabytes, row, run, run_parts, seconds
from benchmarks.serving import served

Maker = Callable[[Path, Path, int], Path]
"""The data folder, an empty folder and a size -> a file or a folder."""


def _documents(data: Path, folder: Path, count: int) -> Path:
    stories = pd.read_csv(data / "text" / "envent.csv")["text"].tolist()
    texts = [" ".join(stories[at : at + 40]) for at in range(0, 7 * count, 7)]
    pd.DataFrame({"text": texts}).to_csv(folder / "a.csv")
    return folder / "a.csv"


def _emoji(data: Path, folder: Path, count: int) -> Path:
    faces = np.random.default_rng(0).integers(0x1F600, 0x1F640, (count, 4))
    texts = ["omg " + "".join(map(chr, own)) for own in faces]
    pd.DataFrame({"text": texts, "label": faces[:, 0] % 3}).to_excel(folder / "a.xlsx")
    return folder / "a.xlsx"


def _tiny_clips(data: Path, folder: Path, count: int) -> Path:
    clips = [
        soundfile.read(clip)[0] for clip in sorted((data / "speech" / "emodb").iterdir())[:200]
    ]
    for at in range(count):
        soundfile.write(folder / f"{at}.wav", clips[at % 200][3000 + at :][:8000], 16_000)
    return folder


def _dense_eeg(data: Path, folder: Path, length: int) -> Path:
    volts = np.random.default_rng(length).normal(0, 2e-5, (128, 500 * max(length, 2)))
    raw = mne.io.RawArray(
        volts, mne.create_info([f"E{n}" for n in range(128)], 500, "eeg"), verbose=False
    )
    raw.set_annotations(
        mne.Annotations(np.arange(0, length, 10), 10, np.resize(["a", "b"], -(-length // 10)))
    )
    raw.save(folder / "a_raw.fif", overwrite=True, verbose=False)
    return folder / "a_raw.fif"


def _wide_table(data: Path, folder: Path, count: int) -> Path:
    values = np.random.default_rng(0).normal(size=(count, 2548)).round(3)
    pd.DataFrame(values).add_prefix("x_").assign(label=np.arange(count) % 3).to_csv(
        folder / "a.csv", index=False
    )
    return folder / "a.csv"


def _made(make: Maker, data: Path, scratch: Path, size: int) -> Path:
    (folder := scratch / f"{make.__name__}{size}").mkdir(exist_ok=True)
    return make(data, folder, size)


def _command(*arguments: object) -> str:
    peaks = []
    taken = seconds(lambda: peaks.append(peak_megabytes([*AFFECTRA, *arguments])))
    return f"{taken:.1f} s, {peaks[0]:.0f} MB"


def starting(data: Path, scratch: Path) -> None:
    for title, command in (
        ("python", [sys.executable, "-c", ""]),
        ("--help", [*AFFECTRA, "--help"]),
    ):
        row(title, f"{1000 * min(seconds(partial(run, command)) for _ in range(9)):.0f} ms")


def predicting(data: Path, scratch: Path) -> None:
    """Each cell is the command line, then Python, then HTTP."""
    made = partial(_made, data=data, scratch=scratch)
    eeg = affectra.train(made(_dense_eeg, size=100), scratch / "eeg").folder
    features = affectra.train(made(_wide_table, size=60), scratch / "features").folder
    cases = (_documents, 30, "text"), (_emoji, 2000, "text"), (_tiny_clips, 300, "speech")
    models = (f"--model={name}" for name in ("text", "speech", eeg, features))
    with served(*AFFECTRA, "serve", *models) as (port, _):
        for make, usual, name in (*cases, (_dense_eeg, 60, eeg), (_wide_table, 300, features)):
            model, cells = affectra.load(name), []
            for size in (1, usual, 10 * usual):
                path = made(make, size=size)
                command = _command("predict", path, "--model", name, "-o", scratch / "out.csv")
                times = (
                    seconds(partial(f, path)) for f in (model.predict, partial(_post, port, name))
                )
                cells.append("; ".join([command, *(f"{taken:.2f} s" for taken in times)]))
            row(make.__name__.strip("_"), str(usual), *cells)


def commands(data: Path, scratch: Path) -> None:
    made, out = partial(_made, data=data, scratch=scratch), scratch / "model"
    for make, usual, *command in (
        (_emoji, 2000, "audit"),
        (_emoji, 2000, "evaluate", "--recipe", "tfidf"),
        (_wide_table, 200, "audit"),
        (_wide_table, 200, "evaluate"),
        (_wide_table, 200, "train", "-o", out),
        (_dense_eeg, 60, "inspect"),
        (_dense_eeg, 60, "train", "-o", out),
        (_dense_eeg, 10, "explain", "--model", out),
        (_documents, 1, "explain"),
    ):
        cells = (
            _command(command[0], made(make, size=n), *command[1:]) for n in (usual, 10 * usual)
        )
        row(command[0], make.__name__.strip("_"), str(usual), *cells)
    table = write_example("eeg", scratch)
    for command in (("channels",), ("compare", "--recipes", "linear,svm", "--seeds", 1)):
        row(command[0], "the EEG example", "", _command(command[0], table, *command[1:]))


def _post(port: int, model: object, path: Path) -> None:
    paths = sorted(path.iterdir()) if path.is_dir() else [path]
    for at in range(0, len(paths), 100):
        files = [("files", (own.name, own.read_bytes())) for own in paths[at : at + 100]]
        fields = {"model": Path(str(model)).name, "format": "csv"}
        address = f"http://127.0.0.1:{port}/v1/predict"
        httpx.post(
            address, files=files, data=fields, timeout=600, trust_env=False
        ).raise_for_status()


if __name__ == "__main__":
    run_parts(__doc__, starting, predicting, commands)
