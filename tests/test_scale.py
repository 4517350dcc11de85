"""A real Ray cluster on the loopback, two training processes, and going on after a kill."""

import os
import signal
import socket
import subprocess
import sys
from functools import partial

import pandas as pd
import pytest

import affectra
from affectra import AffectraError
from affectra.cluster import connected, spread
from affectra.data.sources import tables_in
from affectra.runtime.jobs import rows_from_ray
from affectra.runtime.model import Options
from affectra.runtime.results import Prediction


@pytest.fixture(scope="module")
def cluster():
    with connected("local"):
        yield "local"


@pytest.fixture
def shards(example_rows, tmp_path):
    (folder := tmp_path / "shards").mkdir()
    for at in range(4):
        pd.DataFrame(example_rows[at::4]).to_parquet(folder / f"{at}.parquet")
    return folder


def test_predict_on_ray_equals_the_local_one(
    cluster, text_model, shards, speech_model, speech_rows
):
    import ray

    assert [node["NodeManagerAddress"] for node in ray.nodes()] == ["127.0.0.1"]
    assert text_model.predict(shards, ray=cluster) == text_model.predict(shards)
    clips = speech_rows[:5]
    assert speech_model.predict(clips, timeline=True, ray=cluster) == speech_model.predict(
        clips, timeline=True
    )


def test_a_killed_worker_loses_and_repeats_no_row(cluster, text_model, shards, tmp_path):
    class Dying(Prediction):
        def rows(self, stack, own):
            if own[0][0] == 2 and not (tmp_path / "died").exists():
                (tmp_path / "died").touch()
                os.kill(os.getpid(), signal.SIGKILL)
            return super().rows(stack, own)

    tables = tables_in(shards, affectra.Layout())
    rows = rows_from_ray(lambda: Dying(affectra.load("text", threads=1).scorer), tables, False)
    assert list(rows) == list(text_model.prediction(Options()).results(tables).rows)
    assert (tmp_path / "died").exists()


def test_folds_on_ray_equal_the_local_ones(cluster, feature_rows):
    evaluate = partial(affectra.evaluate, feature_rows, recipe="svm", folds=3)
    assert evaluate(ray=cluster).to_dict() == evaluate().to_dict()


def test_bad_input_on_a_worker_is_still_a_plain_error(cluster):
    def refuse(shared, job):
        raise AffectraError(f"row {job} is wrong.")

    with pytest.raises(AffectraError, match=r"^row 7 is wrong\.$"), connected(cluster):
        list(spread(refuse, None, [7]))


def test_a_killed_prediction_goes_on_where_it_was(text_model, saved, tmp_path, monkeypatch):
    path, blocks = (
        saved("".join(f"I am {at % 7} happy\n" + "\n" * (at % 3) for at in range(6000)), "a.txt"),
        [],
    )
    text_model.predict(path, output=tmp_path / "whole.csv")
    answers = Prediction.answers

    def killed_once(self, block):
        blocks.append(len(block))
        if len(blocks) == 4:
            raise KeyboardInterrupt
        return answers(self, block)

    monkeypatch.setattr(Prediction, "answers", killed_once)
    with pytest.raises(KeyboardInterrupt):
        text_model.predict(path, output=tmp_path / "out.csv")
    assert not (tmp_path / "out.csv").exists()
    text_model.predict(path, output=tmp_path / "out.csv")
    assert (tmp_path / "out.csv").read_bytes() == (tmp_path / "whole.csv").read_bytes()
    assert len(blocks) == 6 + 1


def test_two_processes_train_the_model_that_one_does(example_table, make_encoder, tmp_path):
    sizes = {
        "hidden_size": 16,
        "intermediate_size": 16,
        "num_hidden_layers": 1,
        "num_attention_heads": 1,
    }
    encoder = make_encoder("bert", hidden_dropout_prob=0, **sizes)
    settings = {"encoder": encoder, "epochs": 3, "learning_rate": 3e-3, "precision": "float32"}
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    launch = (
        f"-m accelerate.commands.launch --multi_gpu --num_processes 2 --main_process_port {port}"
    )
    arguments = [
        example_table,
        "-o",
        tmp_path / "two",
        *(f"--set={k}={v}" for k, v in settings.items()),
    ]
    command = [sys.executable, *launch.split(), "-m", "affectra", "train", *arguments]
    run = subprocess.run(
        command, env=os.environ | {"GLOO_SOCKET_IFNAME": "lo"}, capture_output=True, text=True
    )
    assert (run.returncode, run.stderr.count("Epoch 1")) == (0, 1), run.stderr
    one, two = affectra.train(example_table, settings=settings), affectra.load(tmp_path / "two")
    assert two.predict(["so sad"])[0] == pytest.approx(one.predict(["so sad"])[0], abs=1e-3)
