import numpy as np
import pytest
from scipy import stats
from sklearn import metrics

from affectra.data.targets import Targets
from affectra.evaluation import statistics
from affectra.evaluation.calibration import Calibration, fit_calibration, sigmoid, softmax
from affectra.evaluation.metrics import Outcome
from affectra.evaluation.statistics import intervals, permutation_test

NAMES = ("a", "b", "c")


@pytest.fixture
def random():
    return np.random.default_rng(0)


def single(truth, estimates):
    return Outcome(Targets("single-label", NAMES, np.eye(3)[truth]), estimates, estimates > 0.5)


def guessed(truth, guesses):
    return single(truth, np.eye(3)[guesses])


def test_single_label_metrics_agree_with_scikit_learn(random):
    truth, weights = random.choice(3, 300, p=[0.6, 0.3, 0.1]), random.integers(0, 4, 300)
    estimates = softmax(random.normal(size=(300, 3)) + np.eye(3)[truth])
    outcome, pair = single(truth, estimates), (truth, estimates.argmax(axis=1))
    ours = outcome.metrics(weights)
    del ours["ece"]
    assert ours == pytest.approx(
        {
            "accuracy": metrics.accuracy_score(*pair, sample_weight=weights),
            "balanced_accuracy": metrics.balanced_accuracy_score(*pair, sample_weight=weights),
            "macro_f1": metrics.f1_score(*pair, average="macro", sample_weight=weights),
            "weighted_f1": metrics.f1_score(*pair, average="weighted", sample_weight=weights),
        }
    )
    assert outcome.confusion().tolist() == metrics.confusion_matrix(*pair).tolist()
    precision = [scores["precision"] for scores in outcome.by_name().values()]
    assert precision == pytest.approx(metrics.precision_score(*pair, average=None))


def test_calibration_error_by_hand():
    estimates = np.array([[0.9, 0.1, 0]] * 2 + [[0.5, 0.3, 0.2]] * 2)
    assert single([0, 1, 0, 1], estimates).metrics()["ece"] == pytest.approx(0.4 / 2)


def test_multi_label_metrics_agree_with_scikit_learn_despite_ties(random):
    truth, weights = (random.random((300, 3)) < 0.3).astype(float), random.integers(0, 4, 300)
    estimates = sigmoid(random.normal(size=(300, 3)) + truth).round(1)
    outcome = Outcome(Targets("multi-label", NAMES, truth), estimates, estimates > 0.6)
    pair = truth, estimates > 0.6
    assert outcome.metrics(weights) == pytest.approx(
        {
            "macro_f1": metrics.f1_score(*pair, average="macro", sample_weight=weights),
            "micro_f1": metrics.f1_score(*pair, average="micro", sample_weight=weights),
            "pr_auc": metrics.average_precision_score(truth, estimates, sample_weight=weights),
        }
    )


def test_a_masked_label_counts_neither_way():
    truth, estimates = np.array([[1.0], [np.nan], [0]]), np.array([[0.8], [0.9], [0.1]])
    outcome = Outcome(Targets("multi-label", ("a",), truth), estimates, estimates > 0.5)
    assert set(outcome.metrics().values()) == {1}


def test_regression_metrics_skip_masked_values(random):
    x = random.normal(size=100)
    y = 0.5 * x + 1 + random.normal(size=100)
    truth, estimates = np.r_[x, np.nan][:, None], np.r_[y, 99][:, None]
    outcome = Outcome.of(Targets("regression", ("v",), truth), estimates, Calibration())
    concordance = 2 * np.cov(x, y, ddof=0)[0, 1] / (x.var() + y.var() + (x - y).mean() ** 2)
    expected = {
        "concordance": concordance,
        "pearson_r": stats.pearsonr(x, y)[0],
        "mae": abs(x - y).mean(),
    }
    assert outcome.metrics() == pytest.approx(expected)


def test_temperature_undoes_overconfidence(random):
    logits = 2 * random.normal(size=(4000, 3))
    truth = (logits + random.gumbel(size=logits.shape)).argmax(axis=1)
    fitted = fit_calibration(3 * logits, Targets("single-label", NAMES, np.eye(3)[truth]))
    assert fitted.temperature == pytest.approx(3, rel=0.07)


def test_a_few_right_answers_do_not_prove_certainty():
    targets = Targets("single-label", NAMES, np.eye(3))
    assert 0.7 < fit_calibration(np.eye(3), targets).estimates(np.eye(3), targets.task).max() < 0.9


def test_multi_label_calibration_recovers_probabilities_and_lowers_rare_thresholds(random):
    logits = 1.5 * random.normal(size=(6000, 3)) + [0, -2, -5]
    targets = Targets("multi-label", NAMES, (random.random(logits.shape) < sigmoid(logits)) * 1.0)
    outputs = 2 * logits + [0, 1, 3]
    fitted = fit_calibration(outputs, targets)
    assert abs(fitted.estimates(outputs, targets.task) - sigmoid(logits)).mean() < 0.01
    assert fitted.thresholds[0] > fitted.thresholds[1] > fitted.thresholds[2]


def test_intervals_match_theory_and_widen_when_rows_come_in_groups(random):
    truth, groups = random.integers(3, size=1000), np.arange(1000) // 100
    outcome = guessed(truth, np.where(groups % 2, truth, (truth + 1) % 3))
    low, high = intervals(outcome, np.arange(1000), seed=0)["accuracy"]
    assert (low, high) == pytest.approx((0.469, 0.531), abs=0.005)
    low, high = intervals(outcome, groups, seed=0)["accuracy"]
    assert high - low > 0.5


def test_intervals_cover_the_truth_with_few_groups(random, monkeypatch):
    monkeypatch.setattr(statistics, "RESAMPLES", 99)
    groups, truth = np.arange(4).repeat(30), np.zeros(120, int)
    covered = 0
    for _ in range(100):
        wrong = random.random(120) > random.uniform(0.4, 0.8, 4)[groups]
        low, high = intervals(guessed(truth, wrong * 1), groups, seed=0)["accuracy"]
        covered += low <= 0.6 <= high
    assert covered >= 90


@pytest.mark.parametrize("role", ["trial", "copy"])
def test_guessing_by_group_is_rarely_called_above_chance(random, role):
    trials = np.arange(12).repeat(20)

    def false_alarms(groupings):
        outcomes = (guessed(*random.integers(3, size=(2, 12))[:, trials]) for _ in range(30))
        return sum(permutation_test(o, groupings, seed=0)[1] <= 0.05 for o in outcomes)

    assert false_alarms({role: trials}) <= 3 < false_alarms({})


def test_real_skill_is_above_chance_even_when_every_subject_has_the_same_labels():
    truth = np.tile([0, 1, 2], 20)
    chance, p_value = permutation_test(guessed(truth, truth), {"subject": np.arange(60) // 15}, 0)
    assert (chance, p_value) == (1 / 3, 0.001)


def test_recognising_the_person_is_not_skill(random):
    subjects = np.arange(3).repeat(50)
    truth = np.where(random.random(150) < 0.8, subjects, random.integers(3, size=150))
    assert permutation_test(guessed(truth, subjects), {"subject": subjects}, 0)[1] == 1
