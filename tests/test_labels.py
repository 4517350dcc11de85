import numpy as np
import pytest

from affectra import AffectraError, Layout
from affectra.data.examples import read_examples
from affectra.data.labels import label_targets, meaning, numeric_targets
from affectra.data.numbers import read_numbers
from affectra.data.readers import read_table

NAN = float("nan")


def place(at):
    return f"row {at + 2}"


def labels(*cells, names=()):
    return label_targets(cells, names, place)


def test_spellings_of_a_label_are_one_class():
    targets = labels("Joy", "joy ", "JOY", "joy.", "Fear")
    assert (targets.task, targets.names) == ("single-label", ("Fear", "joy"))
    assert targets.classes.tolist() == [1, 1, 1, 1, 0]


def test_numbers_are_classes_in_numeric_order():
    assert labels(10, "2", 2.0, "2.0", "-1").names == ("-1", "2", "10")


@pytest.mark.parametrize(
    "both", ["joy; fear", ["joy", "fear"], "['joy', 'fear']", "joy, fear", "joy|fear"]
)
def test_several_labels_make_a_multi_label_task(both):
    targets = labels("joy", "fear", both)
    assert targets.task == "multi-label"
    assert targets.values.tolist() == [[0, 1], [1, 0], [1, 1]]


def test_an_empty_list_says_that_no_label_applies():
    targets = labels(["joy"], [], "[]", "")
    assert targets.task == "multi-label"
    np.testing.assert_array_equal(targets.values[:, 0], [1, 0, 0, NAN])


def test_a_comma_inside_a_name_stays():
    assert labels("sad, but calm", "glad").names == ("glad", "sad, but calm")


def test_numbers_with_a_comma_need_saying():
    with pytest.raises(AffectraError, match="row 4: the label '1,2' could be a decimal or two"):
        labels("1", "2", "1,2")
    named = labels("1", "2", "1,2", names=["anger", "joy", "fear"])
    assert (named.names, named.values[2].tolist()) == (("fear", "joy"), [1, 1])


def test_missing_labels_are_masked_but_none_is_a_class():
    targets = labels("none", "", None, "N/A", NAN)
    assert targets.names == ("none",)
    assert targets.labelled.tolist() == [True, False, False, False, False]


def test_a_continuous_label_column_points_to_regression():
    with pytest.raises(AffectraError, match="--target"):
        labels(*np.linspace(0, 1, 50).tolist())


def test_aliases_and_renaming_give_one_meaning():
    assert {meaning(name) for name in ("Happiness", "happy", "JOY")} == {"joy"}
    assert meaning("Love", {"love": "happy"}) == "joy"


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["1.5", "", "-2e1"], [1.5, NAN, -20]),
        (["1,5", "1.200,25", "n/a"], [1.5, 1200.25, NAN]),
        (["1,200.5", "1,234", "−3"], [1200.5, 1234, -3]),
        (["0,125", "1,250"], [0.125, 1.25]),
        ([True, "FALSE", 2.5], [1, 0, 2.5]),
    ],
)
def test_the_column_decides_what_a_comma_means(cells, values):
    np.testing.assert_array_equal(read_numbers(cells, lambda at: (place(at), "x")), values)


@pytest.mark.parametrize(
    ("cells", "cause"),
    [
        (["1", "1,234"], "row 3: '1,234' in column 'x' could be a decimal or thousands"),
        (["1.5", "2,5"], "row 3: '2,5' in column 'x' has a decimal comma"),
        (["1", "high"], "row 3: 'high' in column 'x' isn't a number"),
        ([1.0, float("inf")], "too large"),
    ],
)
def test_an_unclear_number_is_named(cells, cause):
    with pytest.raises(AffectraError, match=cause):
        read_numbers(cells, lambda at: (place(at), "x"))


def test_numeric_targets_are_multi_label_only_if_all_are_binary():
    assert numeric_targets({"a": ["0", "1"], "b": ["", "1"]}, place).task == "multi-label"
    assert numeric_targets({"a": ["0", "1"], "b": ["2", "1"]}, place).task == "regression"


def test_an_unknown_split_is_named(saved):
    with pytest.raises(AffectraError, match="row 3: the split 'tets'"):
        read_examples(read_table(saved("text,label,split\na,x,Train\nb,y,tets\n"), Layout()))


def test_a_column_is_a_modality_only_if_it_holds_files(saved):
    path = saved("text,audio,video,label\nhello,a.wav,3,joy\n")
    assert list(read_examples(read_table(path, Layout())).inputs) == ["text", "audio"]
    assert list(read_examples(read_table(path, Layout({"audio": ""}))).inputs) == ["text"]
