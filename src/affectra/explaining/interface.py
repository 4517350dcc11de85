"""`affectra.explain`. It is apart from the other functions so as not to wait for their imports."""

from pathlib import Path
from typing import Any

from affectra.data.readers import Source
from affectra.data.sources import tables_in
from affectra.data.table import Layout
from affectra.explaining.occlusion import Explanation, explanations
from affectra.runtime.model import Model


def explain(source: Source, model: Model | str | Path = "text", **layout: Any) -> list[Explanation]:
    """For each row of what `predict` takes: the words, stretches, channels and bands behind it."""
    model = model if isinstance(model, Model) else Model(model)
    return list(
        explanations(model.scorer, tables_in(source, Layout(**layout), modalities=model.modalities))
    )
