import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from affectra import AffectraError, Layout
from affectra.data.examples import read_examples
from affectra.data.readers import read_table
from affectra.evaluation.copies import copy_groups
from affectra.evaluation.protocols import final_plan, plan
from affectra.evaluation.splitter import Splitter

N = 120


def sentence(number):
    words = np.random.default_rng(number).choice(5000, 12, replace=False)
    return " ".join(f"w{word}" for word in words)


def splitter(**columns):
    """120 unrelated texts, with any column given as a function of the row."""
    columns = {"text": sentence, "label": lambda row: "ab"[row % 2]} | columns
    rows = [{name: cell(row) for name, cell in columns.items()} for row in range(N)]
    return Splitter(read_examples(read_table(rows, Layout())), seed=0)


def usual_split(row):
    return "train" if row < 80 else "test"


def kinds(found):
    return [(finding.kind, finding.severity) for finding in found.findings]


def assert_apart(fold, group_of):
    sides = [set(map(group_of, rows)) for rows in (fold.train, fold.validation, fold.test)]
    assert sum(map(len, sides)) == len(set.union(*sides))


def test_exact_and_near_copies_are_found():
    original = sentence(1)
    retweet = f"RT @someone: {original} https://t.example/a1/b2"
    texts = [original, original.upper() + "!", original + " extra", retweet]
    texts += map(sentence, range(2, 60))
    groups = copy_groups(texts)
    assert groups[0] == groups[1] == groups[2] == groups[3]
    assert len(set(groups)) == len(texts) - 3


def test_short_texts_are_copies_in_an_oversampled_table():
    assert len(set(copy_groups([f"great item w{n}" for n in range(30)] * 4))) == 30


def test_stock_phrases_templates_and_other_contexts_are_not_copies():
    assert (
        len(set(copy_groups(["Hey!", "Thank you so much"] * 2 + [*map(sentence, range(20))]))) == 24
    )
    template = [
        f"I have to say that I was {a} about the {b} today" for a in "abcdefgh" for b in "pqrs"
    ]
    assert len(set(copy_groups(template))) == len(template)
    assert copy_groups([sentence(1)] * 3, ["Why?", "When?", "why"]).tolist() == [0, 1, 0]


@pytest.mark.parametrize(
    ("columns", "protocol"),
    [
        ({}, "random"),
        ({"split": usual_split}, "given"),
        ({"fold": lambda row: row % 3}, "given"),
        ({"split": lambda row: "train"}, "random"),
        ({"Speaker": lambda row: row // 10, "session": lambda row: row % 2}, "new-subject"),
        ({"subject": lambda row: row // 60, "session": lambda row: row // 20 % 3}, "new-session"),
        ({"subject": lambda row: "one", "trial": lambda row: row // 10}, "new-trial"),
        ({"speaker": lambda row: row % 5, "dialogue": lambda row: row // 10}, "new-dialogue"),
    ],
)
def test_the_default_is_the_first_protocol_with_enough_groups(columns, protocol):
    assert plan(splitter(**columns)).protocol == protocol


@given(st.integers(1, 40), st.integers(1, 10), st.integers(90, N))
def test_no_default_lets_a_subject_trial_or_copy_cross(subject_size, trial_size, n_distinct):
    assume(subject_size % trial_size == 0)
    rows = splitter(
        text=lambda row: sentence(row % n_distinct),
        subject=lambda row: row // subject_size,
        trial=lambda row: row // trial_size,
    )
    assume(len(set(rows.groupings["subject"])) > 2)  # Twins can leave too few people to hold out.
    found = plan(rows)
    assert sorted(np.concatenate([fold.test for fold in found.folds])) == list(range(N))
    for fold in found.folds:
        assert not set(fold.seen // subject_size) & set(fold.test // subject_size)
        assert not set(fold.seen % n_distinct) & set(fold.test % n_distinct)
        assert not set(fold.train) & set(fold.validation)


def test_validation_rows_come_from_other_subjects_too():
    for fold in plan(splitter(subject=lambda row: row // 6)).folds:
        assert_apart(fold, lambda row: row // 6)


def test_new_sessions_are_those_of_known_people():
    sessions = splitter(subject=lambda row: row // 6, session=lambda row: row // 3 % 2)
    for fold in plan(sessions, "new-session").folds:
        assert set(fold.test // 6) <= set(fold.seen // 6)
        assert not set(fold.test // 3) & set(fold.seen // 3)


def test_test_rows_never_teach_even_without_train_rows():
    fold = final_plan(splitter(split=lambda row: "dev" if row < 60 else "test")).folds[0]
    assert (fold.seen.max(), fold.test.min()) == (59, 60)


def test_random_folds_keep_copies_together_and_classes_even():
    found = plan(splitter(text=lambda row: sentence(row % 60)))
    for fold in found.folds:
        assert_apart(fold, lambda row: row % 60)
        assert (len(fold.seen), (fold.test % 2).sum()) == (96, 12)


def test_a_copy_under_another_subject_leaves_training_and_merges_nobody():
    found = plan(splitter(text=lambda row: sentence(row % 119), subject=lambda row: row // 40))
    assert sorted(len(fold.seen) for fold in found.folds) == [79, 79, 80]


def test_a_table_of_nothing_but_copies_says_so():
    with pytest.raises(AffectraError, match="nearly every row has a copy"):
        plan(splitter(text=lambda row: sentence(row % 10), subject=lambda row: row // 10))


def test_a_weaker_protocol_says_what_it_does_not_show():
    assert kinds(plan(splitter(subject=lambda row: row // 60))) == [("few-groups", "warning")]
    asked = plan(splitter(subject=lambda row: row // 10), "random")
    assert kinds(asked) == [("group-overlap", "warning")]


def test_a_clean_given_split_is_used_as_it_stands():
    found = plan(splitter(split=lambda row: ["train", "train", "valid", "test"][row // 30]))
    fold = found.folds[0]
    assert [(rows.min(), rows.max()) for rows in (fold.train, fold.validation, fold.test)] == [
        (0, 59),
        (60, 89),
        (90, 119),
    ]
    assert (found.findings, found.as_given) == ([], [])


@pytest.mark.parametrize(("n_copies", "n_seen", "n_tested"), [(1, 80, 39), (30, 50, 40)])
def test_copies_across_a_given_split_are_removed(n_copies, n_seen, n_tested):
    found = plan(splitter(text=lambda row: sentence(row % (N - n_copies)), split=usual_split))
    assert ("duplicate-examples", "error") in kinds(found)
    assert (len(found.folds[0].seen), len(found.folds[0].test)) == (n_seen, n_tested)
    assert (len(found.as_given[0].seen), len(found.as_given[0].test)) == (80, 40)


def test_a_split_that_shares_every_subject_gives_way_unless_asked_for():
    shared = splitter(split=usual_split, subject=lambda row: row // 2 % 6)
    assert (plan(shared).protocol, plan(shared, "given").protocol) == ("new-subject", "given")
    assert ("group-overlap", "error") in kinds(plan(shared, "given"))
    assert len(final_plan(shared).folds[0].test) == 0


def test_dialogue_numbers_may_restart_in_each_split():
    restarting = splitter(
        split=usual_split, dialogue=lambda row: row % 80 // 10, turn=lambda row: row % 10
    )
    assert plan(restarting).findings == []


def test_a_final_model_uses_every_row_and_keeps_a_lone_class_in_training():
    fold = final_plan(splitter(label=lambda row: "rare" if row == 7 else "ab"[row % 2])).folds[0]
    assert (len(fold.seen), 7 in fold.train) == (N, True)


@pytest.mark.parametrize(
    ("protocol", "cause"),
    [("new-subject", "no subject column"), ("given", "no given split"), ("loso", "no protocol")],
)
def test_an_impossible_protocol_is_refused(protocol, cause):
    with pytest.raises(AffectraError, match=cause):
        plan(splitter(), protocol)


def test_emoji_tell_texts_apart():
    assert len(set(copy_groups([f"omg {chr(0x1F600 + at)}" for at in range(40)]))) == 40
