"""Corpora of speech. Each docstring says what the folder should hold."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from affectra.data.columns import named_column
from affectra.data.corpora.files import Row, matching
from affectra.data.readers import read_table
from affectra.data.readers.decoding import TextFile
from affectra.data.recordings import RECORDING_SUFFIXES
from affectra.data.sources import files_in
from affectra.data.table import Layout

_AUDIO = RECORDING_SUFFIXES["audio"]
_RAVDESS = ("neutral", "calm", "joy", "sadness", "anger", "fear", "disgust", "surprise")
_CREMA_D = dict(ANG="anger", DIS="disgust", FEA="fear", HAP="joy", NEU="neutral", SAD="sadness")  # noqa: C408
_EMODB = dict(W="anger", L="boredom", E="disgust", A="fear", F="joy", T="sadness", N="neutral")  # noqa: C408
_IEMOCAP = {"ang": "anger", "hap": "joy", "exc": "joy", "sad": "sadness", "neu": "neutral"}
_IEMOCAP_TURN = re.compile(r"\[([\d.]+) - [\d.]+\]\t(\S+)\t(\w+)\t\[([\d.]+), ([\d.]+), ([\d.]+)\]")
_IEMOCAP_WORDS = re.compile(r"(Ses\S+) \[[\d.]+-[\d.]+\]: ?(.*)")
_MELD_COLUMNS = ("Utterance", "Emotion", "Speaker", "Dialogue_ID", "Utterance_ID")


def ravdess(folder: Path) -> Iterator[Row]:
    """files named like 03-01-05-01-02-01-12.wav."""
    # The video release holds the same takes, and its silent version begins with 02.
    name = r"0[13]-(?P<take>(0[12])-0([1-8])-0([12])-0[12]-0[12]-(\d\d))"
    for file, match in matching(folder, name, _AUDIO):
        _, channel, emotion, intensity, actor = match.groups()
        yield {
            "audio": file,
            "label": _RAVDESS[int(emotion) - 1],
            "subject": f"actor{actor}",
            "intensity": "normal" if intensity == "1" else "strong",
            "manner": "speech" if channel == "01" else "song",
        }


def crema_d(folder: Path) -> Iterator[Row]:
    """files named like 1001_DFA_ANG_XX.wav."""
    for file, match in matching(folder, rf"(\d{{4}})_\w{{3}}_({'|'.join(_CREMA_D)})_\w\w?", _AUDIO):
        yield {"audio": file, "label": _CREMA_D[match[2].upper()], "subject": f"actor{match[1]}"}


def emodb(folder: Path) -> Iterator[Row]:
    """files named like 03a01Fa.wav."""
    for file, match in matching(folder, rf"(\d\d)[ab]\d\d([{''.join(_EMODB)}])[a-z]", _AUDIO):
        yield {"audio": file, "label": _EMODB[match[2].upper()], "subject": f"actor{match[1]}"}


def iemocap(folder: Path) -> Iterator[Row]:
    """Session1 to Session5, each with sentences/wav and dialog/EmoEvaluation."""
    clips = {file.stem: file for file, _ in matching(folder, r"Ses\w+_[FM]\d{3}", _AUDIO)}
    for ratings in sorted(folder.glob("**/dialog/EmoEvaluation/Ses*.txt")):
        transcript = ratings.parent.parent / "transcriptions" / ratings.name
        words = dict(_matches(_IEMOCAP_WORDS, transcript)) if transcript.exists() else {}
        turns = sorted(_matches(_IEMOCAP_TURN, ratings), key=lambda turn: float(turn[0]))
        for order, (_, turn, code, valence, activation, dominance) in enumerate(turns):
            yield {
                "audio": clips.get(turn),
                "text": words.get(turn, "").strip(),
                "label": _IEMOCAP.get(code),  # The usual four classes. Other turns are context.
                "subject": turn[:5] + turn.rpartition("_")[2][0],
                "dialogue": ratings.stem,
                "turn": order,
                "fold": int(turn[3:5]),
                "code": code,
                "valence": float(valence),
                "activation": float(activation),
                "dominance": float(dominance),
            }


def meld(folder: Path) -> Iterator[Row]:
    """train_sent_emo.csv, and its clips in a folder such as train_splits; so for dev and test."""
    clips = [f for f in files_in(folder) if f.stem.startswith("dia") and f.suffix in _AUDIO]
    for file, match in matching(folder, "(train|dev|test)_sent_emo", [".csv"]):
        table, split = read_table(file, Layout()), match[1].lower()
        own = {c.stem: c for c in reversed(clips) if _meld_split(c.relative_to(folder)) == split}
        columns = [named_column(table.columns, name, table.name) for name in _MELD_COLUMNS]
        for _, cells in table.rows():
            text, label, character, dialogue, turn = (cells[at] for at in columns)
            yield {
                **({"audio": own.get(f"dia{dialogue}_utt{turn}")} if clips else {}),
                "text": text,
                "label": label,
                "role": character,  # Not the subject: the same six speak in every split.
                "dialogue": f"{split}-{dialogue}",
                "turn": turn,
                "split": split,
            }


def _matches(pattern: re.Pattern[str], file: Path) -> list[Any]:
    lines = TextFile.at(file, str(file), None).lines()
    return [match.groups() for line in lines if (match := pattern.match(line))]


def _meld_split(clip: Path) -> str | None:
    """Dialogue numbers start again in each split, so only a clip's folder tells them apart."""
    found = re.findall("train|dev|test", clip.parent.as_posix().lower())
    return found[-1] if found else None
