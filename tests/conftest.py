import csv
import json
import os
import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest
from hypothesis import settings

import affectra
from affectra.cli import main
from affectra.data.samples import write_example

# The tests run in a process for each core. This must come before torch is imported.
os.environ.setdefault("OMP_NUM_THREADS", "1")

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")


@dataclass
class Run:
    code: int
    out: str
    err: str

    @property
    def rows(self):
        return [json.loads(line) for line in self.out.splitlines()]


@pytest.fixture
def cli(capsys):
    def run(*arguments):
        code = main([str(argument) for argument in arguments])
        return Run(code, *capsys.readouterr())

    return run


@pytest.fixture
def saved(tmp_path):
    """Write text or bytes, exactly as given, to a file."""

    def save(content, name="table.csv"):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save


def rows_of(table, *path_columns):
    with table.open(newline="") as file:
        return [
            row | {column: str(table.parent / row[column]) for column in path_columns}
            for row in csv.DictReader(file)
        ]


@pytest.fixture(scope="session")
def text_model():
    return affectra.load("text")


@pytest.fixture(scope="session")
def example_table(tmp_path_factory):
    return write_example("text", tmp_path_factory.mktemp("example"))


@pytest.fixture(scope="session")
def example_rows(example_table):
    return rows_of(example_table)


@pytest.fixture(scope="session")
def make_encoder(tmp_path_factory, example_rows):
    """Save a tiny random encoder of any family, with a tokenizer for the example's words."""
    import torch
    import transformers
    from tokenizers import Tokenizer, models, normalizers, pre_tokenizers, processors

    words = {word for row in example_rows for word in re.findall(r"\w+|\S", row["text"].lower())}
    vocabulary = ["[PAD]", "[CLS]", "[SEP]", "[UNK]", *sorted(words)]
    tokenizer = Tokenizer(models.WordLevel({w: i for i, w in enumerate(vocabulary)}, "[UNK]"))
    tokenizer.normalizer = normalizers.Lowercase()
    tokenizer.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
    tokenizer.post_processor = processors.BertProcessing(("[SEP]", 2), ("[CLS]", 1))

    def make(family, **sizes):
        folder = tmp_path_factory.mktemp(family)
        torch.manual_seed(0)
        config = transformers.AutoConfig.for_model(
            family, vocab_size=len(vocabulary), pad_token_id=0, **sizes
        )
        transformers.AutoModel.from_config(config).save_pretrained(folder)
        transformers.PreTrainedTokenizerFast(
            tokenizer_object=tokenizer, pad_token="[PAD]"
        ).save_pretrained(folder)
        return str(folder)

    return make


@pytest.fixture(scope="session")
def tiny_settings(make_encoder):
    """Just wide enough for its feed-forward layer to be quantised."""
    encoder = make_encoder(
        "bert",
        hidden_size=64,
        intermediate_size=1024,
        num_hidden_layers=1,
        num_attention_heads=2,
        max_position_embeddings=34,
    )
    rates = {"learning_rate": 3e-3, "head_learning_rate": 3e-2}
    return {"encoder": encoder, "epochs": 8, "batch_size": 8, **rates}


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("AFFECTRA_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(scope="module", autouse=True)
def blank_figures(request):
    """Every `train` draws a report, which takes seconds that only the tests of reports need."""
    with pytest.MonkeyPatch.context() as patch:
        if "report" not in request.module.__name__:
            patch.setattr("affectra.report.figures._svg", lambda canvas: "")
        yield


@pytest.fixture(scope="session")
def speech_model():
    return affectra.load("speech")


@pytest.fixture(scope="session")
def speech_table(tmp_path_factory):
    return write_example("speech", tmp_path_factory.mktemp("speech"))


@pytest.fixture(scope="session")
def speech_rows(speech_table):
    return rows_of(speech_table, "audio")


@pytest.fixture(scope="session")
def make_speech_encoder(tmp_path_factory):
    """Save a tiny random speech encoder of any family."""
    import torch
    import transformers

    whisper = {
        "d_model": 32,
        "encoder_layers": 2,
        "decoder_layers": 1,
        **dict.fromkeys(["encoder_attention_heads", "decoder_attention_heads"], 2),
        **dict.fromkeys(["encoder_ffn_dim", "decoder_ffn_dim"], 64),
        "init_std": 0.1,
    }
    others = {
        "hidden_size": 32,
        "num_hidden_layers": 2,
        "num_attention_heads": 2,
        "intermediate_size": 64,
        "conv_dim": [16] * 7,
        "num_conv_pos_embeddings": 16,
        "num_conv_pos_embedding_groups": 2,
    }

    def make(family):
        folder = tmp_path_factory.mktemp(family)
        torch.manual_seed(0)
        sizes = whisper if family == "whisper" else others
        config = transformers.AutoConfig.for_model(family, **sizes)
        transformers.AutoModel.from_config(config).save_pretrained(folder)
        return str(folder)

    return make


@pytest.fixture(scope="session")
def tiny_whisper(make_speech_encoder):
    return make_speech_encoder("whisper")


@pytest.fixture(scope="session")
def eeg_table(tmp_path_factory):
    return write_example("eeg", tmp_path_factory.mktemp("eeg"))


@pytest.fixture(scope="session")
def eeg_rows(eeg_table):
    return rows_of(eeg_table, "eeg")


@pytest.fixture(scope="session")
def eeg_model(eeg_table):
    return affectra.train(eeg_table)


@pytest.fixture(scope="session")
def feature_rows():
    noise = np.random.default_rng(0).normal(0, 0.2, (180, 3)).tolist()
    return [
        {"label": "abc"[at % 3], "subject": f"p{at // 30}"}
        | {"AF3_alpha": at % 3 + x, "AF4_alpha": y, "AF4_beta": z}
        for at, (x, y, z) in enumerate(noise)
    ]


@pytest.fixture(scope="session")
def sequence_rows(tmp_path_factory):
    folder, random, rows = tmp_path_factory.mktemp("sequences"), np.random.default_rng(0), []
    for at in range(120):
        steps = random.normal(2 * np.eye(3)[at % 3], 1, (random.integers(8, 20), 3))
        steps[1] = np.nan
        np.save(path := folder / f"{at}.npy", steps)
        rows.append({"sequence": str(path), "label": "abc"[at % 3], "subject": f"p{at // 20}"})
    return rows


@pytest.fixture(scope="session")
def fused_rows(speech_rows):
    words = {"anger": "furious", "joy": "so happy", "neutral": "the sofa", "sadness": "so sad"}
    return [row | {"text": words[row["label"]]} for row in speech_rows]


@pytest.fixture(scope="session")
def video_rows(tmp_path_factory):
    """Two seconds of a colour, which grows brighter."""
    import av

    folder, random, rows = tmp_path_factory.mktemp("video"), np.random.default_rng(0), []
    for at in range(45):
        with av.open(path := folder / f"{at}.mp4", "w") as container:
            stream = container.add_stream("mpeg4", 5, width=48, height=32)
            for step in range(10):
                pixels = random.integers(40, size=(32, 48, 3)) + 90 * np.eye(3)[at % 3] + 9 * step
                container.mux(
                    stream.encode(av.VideoFrame.from_ndarray(pixels.astype(np.uint8), "rgb24"))
                )
            container.mux(stream.encode())
        rows.append({"video": path, "label": "abc"[at % 3], "subject": f"p{at // 9}"})
    return rows


@pytest.fixture(scope="session")
def tiny_resnet(tmp_path_factory):
    import torch
    import transformers

    torch.manual_seed(0)
    config = transformers.ResNetConfig(embedding_size=8, hidden_sizes=[8, 16], depths=[1, 1])
    transformers.ResNetModel(config).save_pretrained(folder := tmp_path_factory.mktemp("resnet"))
    return str(folder)


@pytest.fixture
def hears_joy(monkeypatch):
    """A stand-in for Whisper, which needs a download. A test on real data runs the real one."""
    from affectra.models import transcriber
    from affectra.models.transcriber import Transcriber

    monkeypatch.setattr(Transcriber, "__init__", lambda self, name: None)
    monkeypatch.setattr(
        Transcriber, "_words", lambda self, clips: ["What a wonderful day!"] * len(clips)
    )
    yield
    transcriber._loaded.cache_clear()


@pytest.fixture(scope="session")
def real_data():
    folder = os.environ.get("AFFECTRA_DATA")
    if not folder:
        pytest.skip("AFFECTRA_DATA is not set")
    return Path(folder)
