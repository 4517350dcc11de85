"""The tools that people use today, set up as their users set them up."""

import warnings
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import onnxruntime
import torch
import transformers
from onnxruntime.quantization import QuantType, quantize_dynamic

from benchmarks.measuring import seconds

Predictor = Callable[[Sequence[str]], object]

# The popular emotion models have DistilRoBERTa's shape. Speed doesn't depend on the weights.
POPULAR_SHAPE = {"pretrained_model_name_or_path": "FacebookAI/roberta-base", "num_hidden_layers": 6}
OUR_SHAPE = {"pretrained_model_name_or_path": "sentence-transformers/all-MiniLM-L6-v2"}

COLD_START = """
import sys, transformers
print(transformers.pipeline("text-classification", sys.argv[1], top_k=None)(sys.argv[2]))
"""


def saved_classifier(shape: dict[str, object], folder: Path) -> Path:
    model = transformers.AutoModelForSequenceClassification.from_pretrained(**shape, num_labels=7)
    model.save_pretrained(folder)
    name = shape["pretrained_model_name_or_path"]
    transformers.AutoTokenizer.from_pretrained(name).save_pretrained(folder)
    return folder


def stock(folder: Path) -> Predictor:
    pipeline = transformers.pipeline("text-classification", str(folder), top_k=None, device="cpu")
    return lambda texts: pipeline(list(texts), batch_size=32, truncation=True)


def tuned(folder: Path, tuning_texts: Sequence[str]) -> Predictor:
    """ONNX Runtime in int8, on texts sorted by length, at the batch size that proves fastest."""
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    session = onnxruntime.InferenceSession(_int8_graph(folder))

    def predict(texts: Sequence[str], size: int) -> np.ndarray:
        ids = tokenizer(list(texts), truncation=True)["input_ids"]
        order = np.argsort([len(row) for row in ids])
        logits = np.empty((len(ids), 7), np.float32)
        for rows in np.split(order, range(size, len(order), size)):
            batch = tokenizer.pad({"input_ids": [ids[row] for row in rows]}, return_tensors="np")
            logits[rows] = session.run(None, dict(batch))[0]
        return logits

    size = min((8, 16, 32, 64), key=lambda size: seconds(lambda: predict(tuning_texts, size)))
    return lambda texts: predict(texts, size)


def trainer_epoch(texts: Sequence[str], classes: Sequence[int], scratch: Path) -> float:
    """Seconds for `transformers.Trainer` to tokenise and train one epoch in batches of 32."""
    tokenizer = transformers.AutoTokenizer.from_pretrained(**OUR_SHAPE)
    model = transformers.AutoModelForSequenceClassification.from_pretrained(
        **OUR_SHAPE, num_labels=max(classes) + 1
    )
    arguments = transformers.TrainingArguments(
        scratch,
        num_train_epochs=1,
        per_device_train_batch_size=32,
        save_strategy="no",
        disable_tqdm=True,
    )

    def train() -> None:
        ids = tokenizer(list(texts), truncation=True)["input_ids"]
        rows = [{"input_ids": row, "label": at} for row, at in zip(ids, classes, strict=True)]
        run = transformers.Trainer(model, arguments, train_dataset=rows, processing_class=tokenizer)
        run.remove_callback(transformers.PrinterCallback)
        run.train()

    return seconds(train)


def _int8_graph(folder: Path) -> Path:
    model = transformers.AutoModelForSequenceClassification.from_pretrained(folder).eval()
    example = {
        name: torch.ones(2, 9, dtype=torch.int64) for name in ("input_ids", "attention_mask")
    }
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(
            model,
            kwargs=example,
            f=folder / "float.onnx",
            input_names=list(example),
            dynamic_axes={name: {0: "batch", 1: "tokens"} for name in example},
            opset_version=17,
            dynamo=False,
        )
    quantize_dynamic(folder / "float.onnx", folder / "int8.onnx", weight_type=QuantType.QInt8)
    return folder / "int8.onnx"
