"""The Python interface. The command line is a thin layer over it.

Each function's `layout` takes the fields of `Layout`.
"""

import os
import tempfile
import weakref
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from affectra.cluster import connected
from affectra.data.readers import Source
from affectra.data.table import Layout, names_in
from affectra.errors import AffectraError, require_extra
from affectra.evaluation.adaptation import adapts
from affectra.evaluation.result import Evaluation
from affectra.experiments.auditing import Audit, audit_table
from affectra.experiments.channels import ChannelRanking, rank_channels
from affectra.experiments.comparison import Comparison, compare_recipes
from affectra.experiments.cross_validation import cross_validate
from affectra.experiments.given_model import evaluate_model
from affectra.experiments.intake import Intake
from affectra.experiments.reproduction import Reproduction, paper_named, reproduce_study
from affectra.recipes import choose_recipe
from affectra.recipes.contenders import contenders
from affectra.runtime.model import Model

Settings = Mapping[str, Any] | None
Names = str | Sequence[str]


def train(
    table: Source,
    output: str | os.PathLike[str] | None = None,
    *,
    recipe: str | None = None,
    preset: str = "fast",
    settings: Settings = None,
    adapt: str | None = None,
    transcribe: bool | str = False,
    report: str | os.PathLike[str] | None = None,
    seed: int = 0,
    **layout: Any,
) -> Model:
    """Train a model on a labelled table, and save it in the folder `output`.

    If the run is killed, the same call resumes it. Without `output`, the model lasts as long as
    the returned object, unless you `save` it. The folder's own report quotes nothing from the
    table; one at `report` does.
    """
    require_extra("train", "Training")
    from affectra.experiments.final_model import train_bundle
    from affectra.report.pages import training_reporter

    _check_seed(seed)
    intake = Intake.of(table, Layout(**layout), transcribe)
    chosen = choose_recipe(intake.modalities, recipe, preset, settings or {})
    scratch = None if output is not None else tempfile.TemporaryDirectory(prefix="affectra-")
    folder = Path(scratch.name, "model") if scratch else Path(output or "")
    examples = intake.examples(chosen.modalities)
    train_bundle(examples, chosen, folder, adapts(adapt), seed, training_reporter(report))
    model = Model(folder)
    if scratch:
        weakref.finalize(model, scratch.cleanup)
    return model


def evaluate(
    table: Source,
    model: Model | str | Path | None = None,
    *,
    recipe: str | None = None,
    preset: str | None = None,
    settings: Settings = None,
    protocol: str | None = None,
    folds: int | None = None,
    label_map: Mapping[str, str] | None = None,
    adapt: str | None = None,
    transcribe: bool | str = False,
    ray: str | None = None,
    seed: int = 0,
    **layout: Any,
) -> Evaluation:
    """Score a finished `model` on a labelled table, or train and test a recipe under a protocol.

    `label_map` pairs a table's labels with a model's. `adapt="subject"` also uses each new
    person's unlabelled rows. `ray` is a cluster's address, or "local".
    """
    _check_seed(seed)
    intake = Intake.of(table, Layout(**layout), transcribe)
    if model is None:
        if label_map:
            raise AffectraError("--map pairs labels with a model's, so it needs --model.")
        chosen = choose_recipe(intake.modalities, recipe, preset or "fast", settings or {})
        examples = intake.examples(chosen.modalities)
        with connected(ray):
            return cross_validate(examples, chosen, protocol, _folds(folds), adapts(adapt), seed)
    if recipe or preset or settings or folds or ray or protocol not in (None, "given"):
        raise AffectraError(
            "a finished model isn't trained again, so --recipe, --preset, --set, --protocol, "
            "--folds and --ray don't go with --model."
        )
    model = _loaded(model)
    examples = intake.examples_for(model)
    if protocol and "split" not in examples.groups:
        raise AffectraError(f"{examples.source} has no split column, which 'given' needs.")
    return evaluate_model(examples, model, label_map or {}, adapts(adapt), seed)


def audit(table: Source, model: Model | str | Path | None = None, **layout: Any) -> Audit:
    """Find what could make a table's scores false. With `model`, also the rows that it has seen."""
    intake, loaded = Intake.of(table, Layout(**layout)), None if model is None else _loaded(model)
    examples = intake.examples_for(loaded) if loaded else intake.examples(intake.modalities)
    return audit_table(examples, loaded, seed=0)


def compare(
    table: Source,
    recipes: Names = (),
    *,
    ablate: bool = False,
    preset: str = "fast",
    settings: Settings = None,
    protocol: str | None = None,
    folds: int | None = None,
    seeds: int = 3,
    adapt: str | None = None,
    ray: str | None = None,
    seed: int = 0,
    **layout: Any,
) -> Comparison:
    """Train and test recipes on the same folds. A name may carry settings: "svm:kernel=poly".

    `ablate` adds each recipe without each of its parts. A killed run resumes.
    """
    intake = Intake.of(table, Layout(**layout))
    chosen = contenders(intake.modalities, names_in(recipes), preset, settings or {}, ablate)
    examples = intake.examples({m for recipe in chosen.values() for m in recipe.modalities})
    with connected(ray):
        return compare_recipes(
            examples, chosen, protocol, _folds(folds), adapts(adapt), _seeds(seed, seeds)
        )


def reproduce(
    study: str,
    table: Source,
    *,
    recipes: Names = (),
    preset: str = "fast",
    settings: Settings = None,
    folds: int | None = None,
    seeds: int = 1,
    ray: str | None = None,
    seed: int = 0,
    **layout: Any,
) -> Reproduction:
    """A published study's table, beside ours under its permissive protocol and a fair one."""
    paper_named(study)
    intake = Intake.of(table, Layout(**layout))
    examples, options = intake.examples(intake.modalities), (preset, settings or {}, _folds(folds))
    with connected(ray):
        return reproduce_study(study, examples, names_in(recipes), *options, _seeds(seed, seeds))


def channels(
    table: Source,
    *,
    recipe: str | None = None,
    preset: str = "fast",
    settings: Settings = None,
    protocol: str | None = None,
    folds: int | None = None,
    adapt: str | None = None,
    seed: int = 0,
    **layout: Any,
) -> ChannelRanking:
    """Rank electrodes and bands by ablation, and score the best few electrodes on their own."""
    _check_seed(seed)
    intake = Intake.of(table, Layout(**layout))
    signals = [m for m in intake.modalities if m in ("eeg", "features")][:1] or intake.modalities
    chosen = choose_recipe(signals, recipe, preset, settings or {})
    return rank_channels(
        intake.examples(signals), chosen, protocol, _folds(folds), adapts(adapt), seed
    )


def _loaded(model: Model | str | Path) -> Model:
    return model if isinstance(model, Model) else Model(model)


def _folds(folds: int | None) -> int:
    return 5 if folds is None else folds


def _seeds(first: int, count: int) -> range:
    if not 1 <= count <= 100:
        raise AffectraError(f"there can be from 1 to 100 seeds, not {count}.")
    _check_seed(first)
    _check_seed(first + count - 1)
    return range(first, first + count)


def _check_seed(seed: int) -> None:
    if not 0 <= seed < 2**32:
        raise AffectraError(f"the seed must lie from 0 to {2**32 - 1}, not {seed}.")
