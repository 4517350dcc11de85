"""A bundle: one folder that holds a model as data, with no code and no pickle."""

from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import msgspec

from affectra.data.pieces import FrontEnd
from affectra.data.targets import Task
from affectra.errors import AffectraError, listed
from affectra.evaluation.calibration import Calibration
from affectra.steps.chain import KINDS, Steps

FORMAT = 1
MANIFEST = "model.json"
GRAPH = "model.onnx"

_BUNDLED_FOLDER = Path(__file__).parent / "bundled"
BUNDLED = {
    "text": _BUNDLED_FOLDER / "text" / MANIFEST,
    "text-fine": _BUNDLED_FOLDER / "text" / "fine.json",
    "speech": _BUNDLED_FOLDER / "speech" / MANIFEST,
    "speech+text": _BUNDLED_FOLDER / MANIFEST,
}
# By name, so that a model of one modality doesn't wait for the libraries of another.
_FRONT_ENDS = {
    "subwords": "affectra.text.subwords:Subwords",
    "tfidf": "affectra.text.tfidf:Tfidf",
    "speech": "affectra.speech.front_end:Speech",
    "eeg": "affectra.eeg.front_end:Eeg",
    "video": "affectra.video.front_end:Video",
    "features": "affectra.eeg.ready_made:Features",
    "sequence": "affectra.eeg.ready_made:Sequences",
}


class Part(msgspec.Struct, frozen=True):
    name: str
    settings: dict[str, Any]


class Manifest(msgspec.Struct, frozen=True, kw_only=True):
    format: int
    task: Task
    labels: tuple[str, ...]
    first_output: int = 0
    """Where these labels start among the graph's outputs, since manifests can share a graph."""
    calibration: Calibration
    front_end: Part
    steps: tuple[str, ...] = ()
    """The kinds of the fitted steps between the front end and the graph."""
    adapted: bool = False
    """Whether each person's rows were adapted to them in training."""
    files: tuple[str, ...]

    # The rest is a record for people. Prediction doesn't read it.
    recipe: Part
    seed: int
    versions: dict[str, str]
    training_data: dict[str, Any]
    export: dict[str, Any]
    scores: dict[str, Any]

    def __post_init__(self) -> None:
        calibration = self.calibration
        lengths = set(map(len, (calibration.offsets, calibration.thresholds, calibration.centre)))
        if not self.labels or not lengths <= {0, len(self.labels)}:
            raise ValueError("labels and calibration differ in length")
        if any(Path(name).name != name or name == ".." for name in self.files):
            raise ValueError("it names a file outside its folder")
        if not self.calibration.temperature > 0:
            raise ValueError("the temperature isn't positive")

    def write(self, path: Path) -> None:
        path.write_bytes(msgspec.json.format(msgspec.json.encode(self)) + b"\n")


def find_manifest(name: str | Path) -> Path:
    """A bundled model's name wins over a folder of that name. Write ./text for the folder."""
    if isinstance(name, str) and name in BUNDLED:
        return BUNDLED[name]
    path = Path(name, MANIFEST)
    if not path.is_file():
        raise AffectraError(
            f"there is no model '{name}'.\n"
            f"  Give {listed(BUNDLED)}, or a folder with a {MANIFEST}, as `train` writes."
        )
    return path


def read_manifest(path: Path) -> Manifest:
    try:
        fields = msgspec.json.decode(path.read_bytes(), type=dict)
        if fields.get("format", FORMAT) != FORMAT:
            raise AffectraError(
                f"{path} has format {fields['format']}, and this version of Affectra reads "
                f"format {FORMAT}. Upgrade Affectra."
            )
        return msgspec.convert(fields, Manifest)
    except msgspec.MsgspecError as error:
        raise damaged(path, error) from None


def check_whole(manifest: Manifest, folder: Path) -> None:
    if missing := [name for name in manifest.files if not (folder / name).exists()]:
        raise damaged(folder, f"it lacks {listed(missing)}")


def load_front_end(manifest: Manifest, folder: Path) -> tuple[FrontEnd, Steps]:
    check_whole(manifest, folder)
    name = manifest.front_end.name
    if unknown := ({name} - set(_FRONT_ENDS)) | (set(manifest.steps) - set(KINDS)):
        raise AffectraError(f"{folder} needs the front end '{min(unknown)}'. Upgrade Affectra.")
    kind: type[FrontEnd] = resolve_name(_FRONT_ENDS[name])
    try:
        return kind.load(folder, manifest.front_end.settings), Steps.load(folder, manifest.steps)
    except Exception as error:  # Tokenizers raises nothing narrower.
        raise damaged(folder, error) from None


def check_replaceable(folder: Path) -> None:
    """Refuse a folder that holds anything but a bundle, since saving replaces it whole."""
    if not folder.exists():
        return
    if not folder.is_dir():
        raise AffectraError(f"{folder} is a file, and a model is a folder. Choose another name.")
    own = {".DS_Store"}
    if (folder / MANIFEST).is_file():
        own |= {MANIFEST, *read_manifest(folder / MANIFEST).files}
    if others := sorted({file.name for file in folder.iterdir()} - own):
        raise AffectraError(
            f"{folder} holds {listed(others, 3)}, which saving a model there would remove.\n"
            "  Choose a new or empty folder."
        )


def damaged(path: Path, cause: object) -> AffectraError:
    return AffectraError(f"{path} is damaged: {cause}.\n  Copy the whole model folder again.")
