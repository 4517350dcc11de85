"""Give the bundled models hashes of their training rows: python -m benchmarks.fingerprints DATA

Run it after rebuilding one.
"""

import sys
from pathlib import Path

import msgspec

from affectra.evaluation import fingerprints
from affectra.runtime.bundle import BUNDLED, read_manifest
from benchmarks.tables import speech_examples
from benchmarks.text_model.corpus import csv_rows


def main(data: Path) -> None:
    texts = [
        row["text"] for row in csv_rows(data / "text" / "goemotions.csv") if row["split"] != "test"
    ]
    texts += [
        row["text"]
        for name in ("brighter", "xed")
        for row in csv_rows(data / "text" / f"{name}.csv")
    ]
    clips = [c for name in ("cremad", "emodb") for c in speech_examples(data, name).inputs["audio"]]
    for name, inputs in (
        ("text", {"text": texts}),
        ("text-fine", {"text": texts}),
        ("speech", {"audio": clips}),
    ):
        fingerprints.save_fingerprints(BUNDLED[name].parent, inputs)
        manifest = read_manifest(BUNDLED[name])
        files = tuple(sorted({*manifest.files, fingerprints.FILE}))
        msgspec.structs.replace(manifest, files=files).write(BUNDLED[name])


if __name__ == "__main__":
    main(Path(sys.argv[1]))
