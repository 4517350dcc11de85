"""Electrodes' names: matching them across devices, and telling them from other channels."""

import math
import re
from collections import Counter
from collections.abc import Mapping, Sequence

from affectra.errors import AffectraError, listed

# Each row of the 10-10 system, and how far forward it crosses the midline, from -1 to 1.
_ROWS = {"N": 1, "Fp": 0.8, "AF": 0.6, "F": 0.4, "FC": 0.2, "FT": 0.2, "C": 0, "T": 0, "CP": -0.2}
_ROWS |= {"TP": -0.2, "P": -0.4, "PO": -0.6, "O": -0.8, "I": -1, "CB": -1}
_SPELLING = {row.upper(): row for row in _ROWS}
_RENAMED = {"T3": "T7", "T4": "T8", "T5": "P7", "T6": "P8"}
_STANDARD = re.compile(rf"({'|'.join(_ROWS)}|A|M)(z|10|[1-9])", re.IGNORECASE)
_DECORATED = re.compile(
    r"(?:(?:eeg|raw)[\s._:-]*)*(?P<name>[a-z]{1,3}(?:z|\d+)h?)"
    r"(?:\s*[-:/_]\s*(?:ref|le|ar|avg?|car|[a-z]{1,2}(?:z|\d+)))?\.*",
    re.IGNORECASE,
)
_NUMBERED = re.compile(r"(?:exg|eeg|raw|ch|chan|channel|electrode|[\s._-])+\d+", re.IGNORECASE)
_BRACKETED = re.compile(r"\s*[(\[](.*)[)\]]$")
_OTHER_TYPES = re.compile("stim|eog|emg|ecg|resp|bio|gsr|temperature|syst|mag|grad|exci|ias|chpi")
_NOT_EEG = re.compile(
    r"eog|emg|ecg|ekg|resp|temp|marker|event|status|trig|stim|counter|interpol|cq|gyro|acc|aux"
    r"|ppg|gsr|eda\b|pleth|pulse|bpm|ibi|spo2|batt|time|index|sample|packet|label|class|ergo|photic"
    r"|annot|analog|digital|not used|other|^[hv]?eo|^(hl|hr|vb|reref|cms|drl|id|epoch|subject)$",
    re.IGNORECASE,
)


def plain_name(channel: str) -> str:
    """'EEG FP1-CPz' is 'Fp1', and 'T3' is 'T7'. Other names only lose a unit in brackets."""
    bare = _BRACKETED.sub("", channel.strip())
    match = _DECORATED.fullmatch(bare)
    if not match or _NUMBERED.fullmatch(bare):
        return bare
    if standard := _STANDARD.fullmatch(match["name"]):
        name = _SPELLING.get(standard[1].upper(), standard[1].upper()) + standard[2].lower()
        return _RENAMED.get(name, name)
    return match["name"]


def plain_names(channels: Sequence[str]) -> tuple[str, ...]:
    """In a bipolar montage, where 'Fp1-F7' and 'Fp1-F3' would clash, both electrodes stay."""
    names = list(map(plain_name, channels))
    counts = Counter(names)
    return tuple(
        "-".join(map(plain_name, channel.split("-"))) if counts[name] > 1 else name
        for name, channel in zip(names, channels, strict=True)
    )


def eeg_channels(channels: Sequence[str], by_name_alone: bool = False) -> list[int]:
    """The positions of those that hold EEG. A text file has only names to go by."""
    names = list(map(plain_name, channels))
    kinds = [match[1] if (match := _BRACKETED.search(c)) else "" for c in channels]
    possible = [
        at
        for at, name in enumerate(names)
        if name and not (_NOT_EEG.search(name) or _OTHER_TYPES.fullmatch(kinds[at]))
    ]
    standard = [at for at in possible if _STANDARD.fullmatch(names[at])]
    numbered = [at for at in possible if _NUMBERED.fullmatch(names[at])]
    alike = [at for at in possible if _DECORATED.fullmatch(names[at]) and at not in numbered]
    if by_name_alone:
        return (alike if standard else numbered or alike) or possible
    spare = {at for at in possible if kinds[at] == "misc" or names[at].upper().startswith("EXG")}
    return [at for at in possible if at in standard or at not in spare] or possible


def positions_of(
    needed: Sequence[str], present: Sequence[str], renamed: Mapping[str, str], where: str
) -> list[int]:
    """Where each needed channel lies among the plain names of those present."""
    found = {name.casefold(): at for at, name in reversed(list(enumerate(present)))}
    other = {plain_name(ours).casefold(): plain_name(theirs) for ours, theirs in renamed.items()}
    positions = []
    for name in needed:
        key = next(filter(found.__contains__, _keys(name, other)), None)
        if key is None:
            raise AffectraError(
                f"{where} has no channel {name}, which this model needs.\n"
                f"  It has {listed(present, 70)}. If one of them is {name} under another name, "
                f"pass --electrode {name}=NAME."
            )
        positions.append(found[key])
    return positions


def _keys(name: str, other: Mapping[str, str]) -> list[str]:
    plain = plain_name(name)
    return [key.casefold() for key in (other.get(plain.casefold(), name), name, plain)]


def electrodes_named(column: str) -> tuple[str, ...]:
    """Those that a feature's name mentions, such as AF3 in 'AF3_Alpha_Power'."""
    words = re.findall(r"[^\W_]+", column)
    # A lower-case a2 or f1 is more often a feature's number than an electrode.
    standard = (w for w in words if _STANDARD.fullmatch(w) and (len(words) > 1 or w[0].isupper()))
    named = [plain_name(word) for word in standard if word[0] != "a" or word[1] == "f"]
    return tuple(named or re.findall(r"(?i)(?<![a-z])ch(?:an|annel)?_?\d+", column))


def mirrored_pairs(names: Sequence[str]) -> list[tuple[int, int]]:
    """The positions of each electrode on the left and its counterpart on the right."""
    pairs = []
    for at, name in enumerate(names):
        if (match := _STANDARD.fullmatch(name)) and match[2] in tuple("13579"):
            right = f"{match[1]}{int(match[2]) + 1}"
            pairs += [(at, names.index(right))] if right in names else []
    return pairs


def scalp_position(name: str) -> tuple[float, float] | None:
    """Seen from above, with the nose at (0, 1). Near enough for a map, not for a source."""
    match = _STANDARD.fullmatch(name)
    if not match or match[1] not in _ROWS:
        return None
    forward = _ROWS[match[1]]
    if match[2] == "z":
        return 0.0, forward
    number = int(match[2])
    side, out = (-1 if number % 2 else 1), (number + 1) // 2 / 4  # 1 at the ring of F7 and T7.
    if abs(forward) >= 0.8:
        return side * 0.3 * abs(forward), 0.95 * forward
    angle = forward * math.pi / 2
    x, y = 0.8 * math.cos(angle), 0.8 * math.sin(angle)
    if out > 1:
        return side * x * out, y * out
    return side * x * out, forward + (y - forward) * out**2
