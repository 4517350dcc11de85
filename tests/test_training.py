import shutil
from pathlib import Path

import numpy as np
import onnx
import pytest
import torch

import affectra
from affectra import AffectraError, Layout
from affectra.data.examples import read_examples
from affectra.data.readers import read_table
from affectra.data.targets import Targets
from affectra.evaluation.splitter import NO_ROWS, Fold, Splitter
from affectra.models.network import ByteDropout
from affectra.recipes.text import TransformerRecipe
from affectra.training import bundling, trainer
from affectra.training.fitting import learner_for
from affectra.training.losses import Objective

SMALL = {"hidden_size": 32, "num_hidden_layers": 1, "num_attention_heads": 2}
FAMILIES = {
    "roberta": SMALL | {"intermediate_size": 64, "max_position_embeddings": 20},
    "distilbert": SMALL | {"hidden_dim": 64},
    "deberta-v2": SMALL | {"intermediate_size": 64, "relative_attention": True},
    "t5": SMALL | {"d_ff": 64, "d_kv": 16},
}


@pytest.fixture(scope="module")
def examples(example_rows):
    return read_examples(read_table(example_rows, Layout()))


@pytest.fixture(scope="module")
def fitted(examples, tiny_settings):
    return fit_on(examples, **tiny_settings)


def fit_on(examples, checkpoint=None, **settings):
    fold = Fold(np.arange(160), np.arange(160, 200), NO_ROWS)
    return learner_for(TransformerRecipe(**settings), Splitter(examples, 0)).fit(fold, checkpoint)


def accuracy(fitted, examples):
    outputs = fitted.scores(np.arange(len(examples))).by_row()
    return np.mean(outputs.argmax(axis=1) == examples.targets.classes)


def export(fitted, examples, folder):
    def probabilities(outputs):
        return fitted.calibration.estimates(outputs, "single-label")

    arguments = folder, fitted.front_end, fitted.steps, fitted.model, examples.inputs, probabilities
    return bundling.write_model_files(*arguments)["export"]


def test_a_killed_run_resumes_to_the_same_model(example_rows, tiny_settings, tmp_path, monkeypatch):
    settings = tiny_settings | {"epochs": 3}
    whole = affectra.train(example_rows, settings=settings)
    steps, take_step = [], trainer.Trainer._step

    def counted_step(self, pieces, indices, done):
        steps.append(done)
        if len(steps) == 31:
            raise KeyboardInterrupt
        return take_step(self, pieces, indices, done)

    monkeypatch.setattr(trainer, "SECONDS_BETWEEN_CHECKPOINTS", 0)
    monkeypatch.setattr(trainer.Trainer, "_step", counted_step)
    with pytest.raises(KeyboardInterrupt):
        affectra.train(example_rows, tmp_path / "model", settings=settings)
    assert [path.name for path in tmp_path.iterdir()] == ["model.checkpoint"]
    resumed = affectra.train(example_rows, tmp_path / "model", settings=settings)
    assert steps[31] == steps[30]
    assert resumed.predict(example_rows) == whole.predict(example_rows)
    assert [path.name for path in tmp_path.iterdir()] == ["model"]


def test_training_stops_early_and_returns_to_its_best_epoch(examples, tiny_settings):
    recipe = TransformerRecipe(**tiny_settings)
    pieces = recipe.front_end(examples.inputs).prepare(examples.inputs)
    objective, network = Objective.of(examples.targets, 0), recipe.network(4)
    seen, scores = [], [0.5, 0.9, 0.7, 0.8, 1.0]

    def judge(found):
        seen.append(found.outputs)
        return -scores[len(seen) - 1], scores[len(seen) - 1]

    def loss(outputs, rows):
        return objective.losses(outputs, examples.targets.values[rows])

    run = trainer.Trainer(network, trainer.Lesson(pieces, loss, pieces, judge), recipe, seed=0)
    assert len(run.fit()) == 4
    np.testing.assert_array_equal(trainer.network_outputs(network, pieces, run.hardware), seen[1])


def test_buckets_hold_every_piece_once_with_little_padding():
    random = np.random.default_rng(0)
    lengths = random.integers(3, 100, 5000)
    batches = trainer.bucketed(random.permutation(5000), lengths, 32, random)
    assert sorted(np.concatenate(batches)) == list(range(5000))
    assert max(map(len, batches)) == 32
    assert sum(lengths[batch].max() * len(batch) for batch in batches) < 1.03 * lengths.sum()


def test_padding_changes_no_output(fitted, examples):
    pieces = fitted.front_end.prepare(examples.inputs)
    batch = {name: torch.from_numpy(x) for name, x in pieces.batch(np.arange(200)).items()}
    padded = fitted.model.network.cpu().eval()(**batch).detach()
    assert "mask" in batch
    np.testing.assert_allclose(padded, fitted.model.outputs(pieces), atol=1e-4)


def test_rare_classes_weigh_more_and_masked_targets_teach_nothing():
    skewed = Targets("single-label", ("a", "b"), np.eye(2)[[0] * 99 + [1] * 3])
    for balance, ratio in (0, 1), (0.5, 5), (1, 25):
        common, rare = Objective.of(skewed, balance).weights
        assert rare / common == pytest.approx(ratio)
    for task in ("multi-label", "regression"):
        targets = Targets(task, ("a", "b"), np.array([[1, np.nan], [0, 1], [0, 0]]))
        raw = torch.full((3, 2), 0.3, requires_grad=True)
        Objective.of(targets, 0.5).losses(raw, targets.values).sum().backward()
        assert (raw.grad == 0).tolist() == np.isnan(targets.values).tolist()


def test_byte_dropout_drops_its_share_and_keeps_the_mean():
    torch.manual_seed(0)
    dropped = ByteDropout(0.1)(torch.ones(1001, 333))
    assert (dropped == 0).float().mean() == pytest.approx(0.1, abs=0.005)
    assert dropped.mean() == pytest.approx(1, abs=0.005)


def test_default_settings_lift_even_a_random_encoder_far_above_chance(examples, tiny_settings):
    fitted = fit_on(examples, encoder=tiny_settings["encoder"])
    assert accuracy(fitted, examples) > 0.6


def test_bfloat16_learns_too(examples, tiny_settings):
    fitted = fit_on(examples, **tiny_settings, precision="bfloat16", device="cpu")
    assert accuracy(fitted, examples) > 0.9


def test_frozen_layers_stay_out_of_training(make_encoder):
    encoder = make_encoder("bert", **SMALL | {"num_hidden_layers": 2, "intermediate_size": 64})
    network = TransformerRecipe(encoder=encoder, frozen=0.5).network(2)
    tuned = [name for name, weight in network.encoder.named_parameters() if weight.requires_grad]
    assert tuned
    assert all(".layer.1." in name for name in tuned)


@pytest.mark.parametrize("family", FAMILIES)
def test_other_families_train_and_export(family, make_encoder, example_rows, tiny_settings):
    encoder = make_encoder(family, **FAMILIES[family])
    model = affectra.train(example_rows, settings=tiny_settings | {"encoder": encoder})
    assert model.manifest.scores["validation"]["accuracy"] > 0.7
    assert [row["status"] for row in model.predict(["so", "so sad " * 600])] == ["ok", "ok"]


def test_export_takes_the_fastest_form_that_matches(fitted, examples, tmp_path, monkeypatch):
    exact = fitted.model.graph(fitted.front_end.prepare(examples.inputs))
    monkeypatch.setattr(type(fitted.model), "graph", lambda *_: exact)
    assert export(fitted, examples, tmp_path)["precision"] == "int8, fixed scales"
    kinds = [node.op_type for node in onnx.load(tmp_path / "model.onnx").graph.node]
    assert (kinds.count("MatMulIntegerToFloat"), kinds.count("Transpose")) == (2, 0)

    observe = bundling.observed_ranges
    too_narrow = lambda *args: {name: r / 50 for name, r in observe(*args).items()}  # noqa: E731
    monkeypatch.setattr(bundling, "observed_ranges", too_narrow)
    assert export(fitted, examples, tmp_path)["precision"] == "int8, per-token scales"
    monkeypatch.setattr(bundling, "INT8_TOLERANCE", 0)
    assert export(fitted, examples, tmp_path)["precision"] == "float32"


def test_a_failed_export_leaves_the_old_bundle(example_rows, tmp_path, monkeypatch):
    old = affectra.train(example_rows, tmp_path / "model", recipe="tfidf").predict("so sad")
    monkeypatch.setattr(bundling, "INT8_TOLERANCE", -1)
    monkeypatch.setattr(bundling, "FLOAT_TOLERANCE", -1)
    with pytest.raises(AffectraError, match="doesn't match"):
        affectra.train(example_rows, tmp_path / "model", recipe="tfidf", seed=1)
    assert affectra.load(tmp_path / "model").predict("so sad") == old


def test_a_folder_with_other_files_is_never_replaced(example_rows, saved, tmp_path):
    thesis = saved("years of work", "thesis.txt")
    with pytest.raises(AffectraError, match=r"holds thesis\.txt"):
        affectra.train(example_rows, tmp_path, recipe="tfidf")
    assert thesis.read_text() == "years of work"


def test_pickled_weights_are_refused(examples, tiny_settings, tmp_path):
    folder = Path(shutil.copytree(tiny_settings["encoder"], tmp_path / "pickled"))
    weights = TransformerRecipe(**tiny_settings).network(2).encoder.transformer.state_dict()
    torch.save(weights, folder / "pytorch_model.bin")
    (folder / "model.safetensors").unlink()
    with pytest.raises(AffectraError, match=r"model\.safetensors"):
        fit_on(examples, encoder=str(folder))


def test_an_absent_device_is_named(examples, tiny_settings):
    with pytest.raises(AffectraError, match="device 'cuda:99'"):
        fit_on(examples, **tiny_settings, device="cuda:99")
