"""The audit, and what `evaluate` does about its findings. All the data is generated."""

import json
from random import Random

import numpy as np
import pytest
import soundfile
from audio import RATE, voice
from scipy.signal import resample_poly

import affectra
from affectra.data.samples import eeg
from affectra.data.signals import Signal
from affectra.text.augmenters import AUGMENTERS, synonyms


def found(table, kind, *model):
    return [finding for finding in affectra.audit(table, *model).findings if finding.kind == kind]


@pytest.fixture(scope="module")
def stories():
    random, words = Random(0), sorted(synonyms())
    return [
        {"text": "I was " + " ".join(random.sample(words, 12)), "label": random.choice("ab")}
        for _ in range(300)
    ]


@pytest.fixture(scope="module")
def twins():
    """Six people, and three of them again through a noisy filter. Labels say nothing."""
    random = np.random.default_rng(0)
    people = random.normal(size=(6, 4, 1, 30)) * 2 + random.normal(size=(6, 4, 12, 30))
    people = np.concatenate([people, 3 * people[:3] + random.normal(size=people[:3].shape)])
    return [
        {"subject": f"S{who}", "trial": trial, "label": "abcd"[trial]}
        | {f"f_{at}": value for at, value in enumerate(people[who, trial, window])}
        for who, trial, window in np.ndindex(people.shape[:3])
    ]


@pytest.mark.parametrize("table", ["example_table", "speech_table", "eeg_table", "feature_rows"])
def test_clean_data_raises_no_error(table, request):
    result = affectra.audit(request.getfixturevalue(table))
    assert result.protocol == "new-subject"
    assert [finding for finding in result.findings if finding.severity == "error"] == []


def test_twins_are_named_and_count_as_one(twins):
    (finding,) = found(twins, "duplicate-subjects")
    assert (finding.severity, finding.groups) == (
        "error",
        [["S0", "S6"], ["S1", "S7"], ["S2", "S8"]],
    )
    assert not found(twins[: 6 * 48], "duplicate-subjects")
    assert affectra.evaluate(twins, recipe="svm").metrics["accuracy"] < 0.45


def test_a_writer_under_two_names_is_found_but_not_a_shared_script(stories):
    rows = [row | {"subject": at // 10} for at, row in enumerate(stories)]
    again = [row | {"subject": "again"} for row in rows[:10]]
    assert found(rows + again, "duplicate-subjects")[0].groups == [["0", "again"]]
    script = [row | {"subject": who} for who in range(8) for row in stories[:10]]
    assert not found(script, "duplicate-subjects")


@pytest.mark.parametrize("name", AUGMENTERS)
def test_altered_copies_across_a_split_are_an_error(name, stories, cli, saved):
    random = Random(0)
    copies = [row | {"text": AUGMENTERS[name](row["text"], 0.1, random)} for row in stories[:50]]
    rows = [
        row | {"split": "train" if at < 250 else "test"} for at, row in enumerate(stories + copies)
    ]
    run = cli("audit", saved("\n".join(map(json.dumps, rows)), "a.jsonl"), "--json")
    leak = json.loads(run.out)["findings"][0]
    assert (leak["kind"], leak["severity"]) == ("duplicate-examples", "error")
    assert leak["rows"] == list(range(301, 351))


def test_a_quieter_reencoded_clip_is_a_copy_and_its_other_label_a_conflict(speech_rows, tmp_path):
    samples = soundfile.read(speech_rows[0]["audio"])[0]
    soundfile.write(tmp_path / "a.mp3", resample_poly(samples, 3, 1) / 5, 3 * RATE)
    rows = [*speech_rows, speech_rows[1] | {"audio": tmp_path / "a.mp3"}]
    kinds = {finding.kind: finding.groups for finding in affectra.audit(rows).findings}
    assert kinds["duplicate-examples"] == kinds["conflicting-labels"] == [[1, 97]]


def test_overlapping_windows_saved_apart_are_copies():
    random, rows = np.random.default_rng(0), []
    for label in [*eeg.RHYTHMS] * 2:
        waves = eeg.brainwaves(label, random)
        for start, gain in ((0, 1), (200, 2), (1400, 1)):
            signal = Signal(gain * waves[start : start + 600], eeg.RATE, eeg.CHANNELS)
            rows.append({"eeg": signal, "label": label})
    assert found(rows, "duplicate-examples")[0].groups == [[at, at + 1] for at in range(1, 18, 3)]


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (
            lambda row, at: {"text": row["text"] + " and so on" * 9 * (row["label"] == "a")},
            "length",
        ),
        (lambda row, at: {"clip_id": f"{row['label']}{at}"}, "'clip_id'"),
        (lambda row, at: {"subject": f"{row['label']}{at % 5}"}, "the subject"),
    ],
)
def test_a_shortcut_to_the_label_is_named(change, cause, stories):
    assert not found([row | {"id": at} for at, row in enumerate(stories)], "label-shortcut")
    (finding,) = found([row | change(row, at) for at, row in enumerate(stories)], "label-shortcut")
    assert cause in finding.message


def test_loudness_and_clipping_are_shortcuts():
    clips = [(voice(seed=at) * (1 + 9 * (at % 2))).clip(-0.9, 0.9) for at in range(32)]
    rows = [{"audio": (clip, RATE), "label": at % 2} for at, clip in enumerate(clips)]
    messages = " ".join(finding.message for finding in found(rows, "label-shortcut"))
    assert "loudness" in messages
    assert "clipping" in messages


def test_a_model_knows_its_training_rows_in_another_table_without_keeping_them(stories):
    model = affectra.train(stories[:200], recipe="tfidf", settings={"most_terms": 1})
    mixed = [row | {"text": row["text"].upper()} for row in stories[170:]]
    result = affectra.evaluate(mixed, model)
    assert (result.n, result.as_given.n) == (100, 130)
    assert found(mixed, "seen-in-training", model)[0].rows == list(range(1, 31))
    kept = b"".join(path.read_bytes() for path in model.folder.iterdir())
    assert not any(row["text"][:30].encode() in kept for row in stories)


def test_overlapping_parts_of_one_recording_leak_across_a_given_split(eeg_rows):
    rows = [
        {"eeg": eeg_rows[0]["eeg"], "start": at / 4, "end": at / 4 + 2, "label": at % 2}
        | {"split": "test" if at > 19 else "train"}
        for at in range(24)
    ]
    leak = found(rows, "duplicate-examples")[0]
    assert (leak.severity, leak.rows) == ("error", [21, 22, 23, 24])


def test_a_filtered_copy_of_a_persons_raw_eeg_is_a_twin():
    random = np.random.default_rng(0)
    people = [[eeg.brainwaves(label, random, 20) for label in eeg.RHYTHMS] for _ in range(4)]
    people.append([own[1:] + own[:-1] for own in people[0]])
    rows = [
        {"eeg": Signal(waves, eeg.RATE, eeg.CHANNELS), "label": label, "subject": who}
        for who, own in enumerate(people)
        for label, waves in enumerate(own)
    ]
    assert found(rows, "duplicate-subjects")[0].groups == [["0", "4"]]


def test_a_rating_among_the_features_is_a_shortcut(feature_rows):
    rows = [row | {"valence": 3 * (at % 3) + at % 2} for at, row in enumerate(feature_rows)]
    assert "'valence'" in found(rows, "label-shortcut")[0].message
