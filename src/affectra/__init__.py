"""Fast emotion recognition, with scores that hold on new people.

>>> import affectra
>>> affectra.load("text").predict(["What a wonderful day!"])[0]["prediction"]
'joy'
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from affectra.version import __version__

if TYPE_CHECKING:
    from affectra.api import audit, channels, compare, evaluate, reproduce, train
    from affectra.data.table import Layout
    from affectra.errors import AffectraError
    from affectra.evaluation.result import Evaluation
    from affectra.explaining.interface import explain
    from affectra.report.pages import save_report
    from affectra.runtime.model import Model, load

__all__ = [
    "AffectraError",
    "Evaluation",
    "Layout",
    "Model",
    "__version__",
    "audit",
    "channels",
    "compare",
    "evaluate",
    "explain",
    "load",
    "reproduce",
    "save_report",
    "train",
]

# Each name is imported on first use, so that predicting never waits for what training needs.
_HOMES = {
    "AffectraError": "errors",
    "Evaluation": "evaluation.result",
    "Layout": "data.table",
    "Model": "runtime.model",
    **dict.fromkeys(("audit", "channels", "compare", "evaluate", "reproduce", "train"), "api"),
    "explain": "explaining.interface",
    "load": "runtime.model",
    "save_report": "report.pages",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'affectra' has no attribute '{name}'")
    return getattr(import_module(f"affectra.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
