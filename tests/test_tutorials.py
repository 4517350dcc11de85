"""The tutorials' own commands, on small generated inputs.

Whisper and the live stream have stand-ins here, and tests of their own elsewhere.
"""

import re
import shlex
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
from audio import encode, quiet, voice

from affectra.data.samples import eeg
from affectra.eeg.recording import Block

DOCS = Path(__file__).parents[1] / "docs"


def test_every_command_of_the_tutorials_runs(
    cli, example_rows, eeg_rows, hears_joy, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    pd.DataFrame({"Comment": [row["text"] for row in example_rows]}).to_excel("comments.xlsx")
    encode("interview.m4a", np.r_[voice(), quiet(2), voice("anger")], "aac")
    Path("muse").mkdir()
    for row in eeg_rows[:24]:
        name = row["subject"].replace("head1", "anna")
        shutil.copy(row["eeg"], f"muse/{name}-{row['label']}-{row['session']}.csv")
    live = [(eeg.RATE, [Block(eeg.brainwaves("calm", np.random.default_rng(9)), 0.0)])]
    monkeypatch.setattr("affectra.runtime.streaming.connections", lambda *_: live)

    commands = re.findall("^affectra (.*)", (DOCS / "tutorials.md").read_text(), re.MULTILINE)
    runs = [cli(*shlex.split(command)) for command in commands]
    assert [run.err for run in runs if run.code] == []
    assert len(list(tmp_path.glob("*.html"))) == 4
    assert list(pd.read_csv("timeline.csv")["text_prediction"]) == ["joy", "joy"]
    assert "protocol new-subject. That is above chance" in runs[5].out
    assert [row["prediction"] for row in runs[-1].rows] == ["calm"] * 7


def test_every_link_of_the_docs_leads_somewhere():
    for page in [*DOCS.glob("*.md"), DOCS.parent / "README.md"]:
        for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            path = page.parent / target if target else page
            assert path.exists(), (page.name, target)
            titles = re.findall("^#+ (.*)", path.read_text(), re.MULTILINE) if anchor else [""]
            assert anchor in [
                re.sub(r"[^\w -]", "", t.lower()).replace(" ", "-") for t in titles
            ], (page.name, anchor)
