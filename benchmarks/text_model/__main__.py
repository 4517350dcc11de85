"""Rebuild the bundled text model: python -m benchmarks.text_model DATA WORK

A RoBERTa teacher learns the corpus, and a MiniLM student learns from both. Each stage keeps its
state in the folder WORK, so that a second run resumes.
"""

import argparse
import logging
from pathlib import Path

import numpy as np

from affectra.arrays import Floats
from affectra.progress import log
from affectra.recipes.text import TransformerRecipe
from affectra.runtime.bundle import BUNDLED
from affectra.runtime.graph import Graph
from affectra.training.export import network_graph
from affectra.training.quantize import quantized
from benchmarks.text_model.corpus import Corpus, read_corpus
from benchmarks.text_model.lessons import trained
from benchmarks.text_model.packing import pack

TEACHER = TransformerRecipe(
    encoder="FacebookAI/roberta-base",
    frozen=0.5,
    epochs=1,
    learning_rate=8e-5,
    head_learning_rate=1e-3,
)
STUDENT = TransformerRecipe(
    epochs=3, frozen=0, learning_rate=2e-4, head_learning_rate=2e-3, max_tokens=128
)


def teacher_outputs(corpus: Corpus, work: Path) -> Floats:
    """The teacher's outputs for the training rows, computed in int8 at twice the speed."""
    saved, graph = work / "teacher.npy", work / "teacher.onnx"
    if not saved.exists():
        front_end, network = trained(TEACHER, corpus, work / "teacher.safetensors")
        pieces = front_end.prepare(corpus[corpus.split == "train"].inputs)
        graph.write_bytes(quantized(network_graph(network, pieces)).SerializeToString())
        np.save(saved, pieces.scored(Graph(graph).outputs(pieces)).by_row())
    return np.load(saved)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("work", type=Path)
    arguments = parser.parse_args()
    logging.basicConfig(format="%(asctime)s %(message)s")
    log.setLevel(logging.INFO)

    corpus = read_corpus(arguments.data)
    taught = teacher_outputs(corpus, arguments.work)
    front_end, network = trained(STUDENT, corpus, arguments.work / "student.safetensors", taught)
    pack(BUNDLED["text"].parent, STUDENT, front_end, network, corpus)


if __name__ == "__main__":
    main()
