import ast
from pathlib import Path

import affectra

PACKAGE = Path(affectra.__file__).parent
LAYERS = [
    {"cli"},
    {"server"},
    {"api"},
    {"report"},
    {"experiments", "explaining"},
    {"training"},
    {"recipes"},
    {"models", "runtime"},
    {"evaluation"},
    {"text", "speech", "eeg", "video", "steps"},
    {"data"},
    {"arrays", "atomic", "cache", "cluster", "errors", "progress", "results", "threads", "version"},
]
DEPTH = {part: depth for depth, parts in enumerate(LAYERS) for part in parts}


def imports():
    for path in PACKAGE.rglob("*.py"):
        part = path.relative_to(PACKAGE).parts[0].removesuffix(".py")
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.ImportFrom):
                yield part, node.module.split(".")
            elif isinstance(node, ast.Import):
                yield from ((part, alias.name.split(".")) for alias in node.names)


def test_imports_point_one_way():
    inner = {(part, name[1]) for part, name in imports() if name[0] == "affectra" and name[1:]}
    assert inner
    assert not {(a, b) for a, b in inner if not a.startswith("__") and DEPTH[a] > DEPTH[b]}


def test_torch_stays_in_models_and_training():
    assert {part for part, name in imports() if name[0] == "torch"} == {"models", "training"}
