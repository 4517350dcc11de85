"""The Python interface. The command line is a thin layer over it."""

import os
import tempfile
import weakref
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from affectra.data.examples import Examples, read_examples
from affectra.data.features import with_features_chosen
from affectra.data.modalities import modalities_of
from affectra.data.readers import Source
from affectra.data.sources import labelled_source
from affectra.data.table import Layout, Table
from affectra.eeg.events import labelled_by_annotations
from affectra.errors import AffectraError, require_extra
from affectra.evaluation.adaptation import adapts
from affectra.evaluation.result import Evaluation
from affectra.experiments.channels import ChannelRanking, rank_channels
from affectra.experiments.cross_validation import cross_validate
from affectra.experiments.given_model import evaluate_model
from affectra.recipes import choose_recipe
from affectra.recipes.base import Recipe
from affectra.runtime.model import Model


def train(
    table: Source,
    output: str | os.PathLike[str] | None = None,
    *,
    recipe: str | None = None,
    preset: str = "fast",
    settings: Mapping[str, Any] | None = None,
    adapt: str | None = None,
    seed: int = 0,
    **layout: Any,
) -> Model:
    """Train a model on a labelled table, and save it in the folder `output`.

    If the run is killed, the same call resumes it. Without `output`, the model lasts as long as
    the returned object, unless you `save` it. `layout` takes the fields of `Layout`.
    """
    require_extra("train", "Training")
    from affectra.experiments.final_model import train_bundle

    _check_seed(seed)
    examples, chosen = _with_recipe(_labelled(table, layout), recipe, preset, settings)
    if output is not None:
        train_bundle(examples, chosen, Path(output), adapts(adapt), seed)
        return Model(Path(output))
    scratch = tempfile.TemporaryDirectory(prefix="affectra-")
    train_bundle(examples, chosen, Path(scratch.name, "model"), adapts(adapt), seed)
    model = Model(Path(scratch.name, "model"))
    weakref.finalize(model, scratch.cleanup)
    return model


def evaluate(
    table: Source,
    model: Model | str | Path | None = None,
    *,
    recipe: str | None = None,
    preset: str | None = None,
    settings: Mapping[str, Any] | None = None,
    protocol: str | None = None,
    folds: int | None = None,
    label_map: Mapping[str, str] | None = None,
    adapt: str | None = None,
    seed: int = 0,
    **layout: Any,
) -> Evaluation:
    """Score a finished `model` on a labelled table, or train and test a recipe under a protocol.

    `label_map` pairs a table's labels with a model's. `adapt="subject"` also uses each new
    person's unlabelled rows. `layout` takes the fields of `Layout`.
    """
    _check_seed(seed)
    table = _labelled(table, layout)
    if model is None:
        if label_map:
            raise AffectraError("--map pairs labels with a model's, so it needs --model.")
        examples, chosen = _with_recipe(table, recipe, preset or "fast", settings)
        n_folds = 5 if folds is None else folds
        return cross_validate(examples, chosen, protocol, n_folds, adapts(adapt), seed)
    if recipe or preset or settings or folds or protocol not in (None, "given"):
        raise AffectraError(
            "a finished model isn't trained again, so --recipe, --preset, --set, --protocol and "
            "--folds don't go with --model."
        )
    model = model if isinstance(model, Model) else Model(model)
    examples = read_examples(model.scorer.viewing(table), [model.modality])
    if protocol and "split" not in examples.groups:
        raise AffectraError(f"{examples.source} has no split column, which 'given' needs.")
    return evaluate_model(examples, model, label_map or {}, adapts(adapt), seed)


def channels(
    table: Source,
    *,
    recipe: str | None = None,
    preset: str = "fast",
    settings: Mapping[str, Any] | None = None,
    protocol: str | None = None,
    folds: int | None = None,
    adapt: str | None = None,
    seed: int = 0,
    **layout: Any,
) -> ChannelRanking:
    """Rank electrodes and bands by ablation, and score the best few electrodes on their own."""
    _check_seed(seed)
    examples, chosen = _with_recipe(_labelled(table, layout), recipe, preset, settings)
    return rank_channels(
        examples, chosen, protocol, 5 if folds is None else folds, adapts(adapt), seed
    )


def _labelled(source: Source, layout: Mapping[str, Any]) -> Table:
    """The table. With no label column, recordings of EEG give their annotations."""
    table = labelled_source(source, Layout(**layout))
    is_labelled = table.layout.target or table.find("label") is not None
    return (
        table
        if is_labelled or "eeg" not in modalities_of(table)
        else labelled_by_annotations(table)
    )


def _with_recipe(
    table: Table, name: str | None, preset: str, settings: Mapping[str, Any] | None
) -> tuple[Examples, Recipe]:
    """The recipe for a table, and the examples in the modality that it reads."""
    modalities = modalities_of(table)
    recipe = choose_recipe(modalities, name, preset, settings or {})
    read = [modality for modality in modalities if modality in recipe.modalities]
    return read_examples(with_features_chosen(table) if "features" in read else table, read), recipe


def _check_seed(seed: int) -> None:
    if not 0 <= seed < 2**32:
        raise AffectraError(f"the seed must lie from 0 to {2**32 - 1}, not {seed}.")
