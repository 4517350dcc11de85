"""EEG, on real data: python -m benchmarks.eeg DATA [PART]...

Run `speed` and `memory` on an idle machine.
"""

from pathlib import Path

import numpy as np
from scipy.signal import welch

import affectra
from affectra.data.samples import write_example
from affectra.eeg.features import STANDARD_BANDS, band_power
from affectra.progress import quietly
from affectra.recipes import RECIPES
from benchmarks.measuring import AFFECTRA, peak_megabytes, row, run_parts, seconds
from benchmarks.text_model.corpus import csv_rows

_ESTIMATORS = ("linear", "svm", "fcm-svm", "forest", "tangent-space")


def speed(data: Path, scratch: Path) -> None:
    """An hour of 62 channels at 200 Hz. Needs `pip install mne-features`."""
    from mne_features.feature_extraction import extract_features

    windows = np.random.default_rng(0).normal(0, 20, (1800, 62, 400))
    options = {
        "pow_freq_bands__freq_bands": np.array(list(STANDARD_BANDS.values())),
        "pow_freq_bands__normalize": False,
    }

    def peer() -> None:
        extract_features(windows, 200, ["pow_freq_bands"], options)

    theirs, ours = (
        min(seconds(f) for _ in range(3)) for f in (peer, lambda: band_power(windows, 200))
    )
    hertz, density = welch(windows[:20], 200, nperseg=200)
    bands = [density[..., (hertz >= a) & (hertz < b)].mean(-1) for a, b in STANDARD_BANDS.values()]
    gap = np.abs(band_power(windows[:20], 200) / np.stack(bands, axis=-1) - 1).max()
    row("mne-features", f"{3600 / theirs:,.0f} x real time")
    row("Affectra", f"{3600 / ours:,.0f} x real time", f"{theirs / ours:.1f} x", f"gap {gap:.0e}")


def memory(data: Path, scratch: Path) -> None:
    model = affectra.train(write_example("eeg", scratch), scratch / "model")
    random, path = np.random.default_rng(0), scratch / "night.csv"
    minute = "".join(
        "{:.2f},{:.2f},{:.2f},{:.2f}\n".format(*x) for x in random.normal(0, 20, (15_360, 4))
    )
    for hours in (1, 8):
        path.write_text("TP9,AF7,AF8,TP10\n" + minute * 60 * hours)
        command = [*AFFECTRA, "predict", path, "--model", model.folder, "--rate", 256, "--timeline"]
        peaks: list[float] = []
        taken = seconds(lambda: peaks.append(peak_megabytes(command)))  # noqa: B023
        row(f"a timeline of {hours} h", f"{taken:.1f} s", f"{peaks[0]:.0f} MB")


def estimators(data: Path, scratch: Path) -> None:
    for recipe in _ESTIMATORS:
        tables = ["muse_states"] + ["gameemo_14"] * ("features" in RECIPES[recipe].modalities)
        row(
            recipe, *(_score(data, t, recipe, adapt) for t in tables for adapt in (None, "subject"))
        )


def networks(data: Path, scratch: Path) -> None:
    for name, kind in RECIPES.items():
        if "eeg" in kind.modalities and hasattr(kind, "stem"):
            row(name, _score(data, "muse_states", name, None))


def shuffled(data: Path, scratch: Path) -> None:
    """How often labels that were shuffled by trial pass for better than chance."""
    for name, trial in (("muse_states", "eeg"), ("gameemo_14", "trial")):
        rows, passes = list(csv_rows(data / "eeg" / f"{name}.csv")), 0
        labels = {cells[trial]: cells["label"] for cells in rows}
        for seed in range(40):
            drawn = np.random.default_rng(seed).permutation(list(labels.values())).tolist()
            new = dict(zip(labels, drawn, strict=True))
            table = [cells | {"label": new[cells[trial]]} for cells in rows]
            table = [c | {"eeg": data / "eeg" / c["eeg"]} if "eeg" in c else c for c in table]
            with quietly():
                passes += affectra.evaluate(table).above_chance
        row(name, f"{passes} of 40")


def _score(data: Path, table: str, recipe: str, adapt: str | None) -> str:
    with quietly():
        result = affectra.evaluate(data / "eeg" / f"{table}.csv", recipe=recipe, adapt=adapt)
    return f"{(result.per_window or result.metrics)['balanced_accuracy']:.3f}"


if __name__ == "__main__":
    run_parts(__doc__, speed, memory, estimators, networks, shuffled)
