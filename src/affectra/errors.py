"""The one exception that Affectra raises for input it can't use."""

from collections.abc import Iterable
from importlib.util import find_spec

_EXTRAS = {
    "media": ("av",),
    "ray": ("ray", "pandas"),
    "serve": ("fastapi", "uvicorn", "python_multipart", "prometheus_client"),
    "stream": ("mne_lsl",),
    "transcribe": ("torch", "transformers"),
    "train": ("torch", "transformers", "onnx", "onnxscript", "safetensors"),
}


class AffectraError(ValueError):
    """Something the caller can mend. The message names the cause and the mend."""


def has_extra(extra: str) -> bool:
    return all(find_spec(package) for package in _EXTRAS[extra])


def require_extra(extra: str, purpose: str) -> None:
    """Stop with the install command unless the extra's packages are present."""
    if not has_extra(extra):
        raise AffectraError(
            f"{purpose} needs the '{extra}' extra.\n"
            f'  Add it to this installation with: pip install "affectra[{extra}]"'
        )


def listed(names: Iterable[object], most: int = 12) -> str:
    """Names for a message: joined by commas, with a count in place of a long tail."""
    shown = [shortened(str(name)) for name in names]
    tail = f" and {len(shown) - most:,} more" if len(shown) > most else ""
    return ", ".join(shown[:most]) + tail


def shortened(text: str, most: int = 60) -> str:
    """A user's text, cut and stripped of control characters so that it can be printed."""
    visible = "".join(char if char.isprintable() else " " for char in text[:most])
    return visible + "…" * (len(text) > most)


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
