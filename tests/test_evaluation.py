"""Metrics equal scikit-learn's and brute force, and intervals and verdicts keep their promised rates."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import expit, ndtr, softmax
from sklearn import metrics as sk

import mlkit
from mlkit.core.columns import Columns, Outcome
from mlkit.evaluation.segments import find_segments

SEEDS = st.integers(0, 2**32 - 1)


def ranked(seed):
    """Labels of both classes, scores with many ties, and weights that are equal one time in three."""
    rng = np.random.default_rng(seed)
    rows = rng.integers(4, 80)
    y = np.r_[0, 1, rng.random(rows - 2) < rng.random()].astype(int)
    scores = rng.uniform(0.01, 0.99, rows).round(rng.integers(1, 4)).clip(0.01, 0.99)
    return y, scores, rng.uniform(0.1, 3, rows) if seed % 3 else np.ones(rows)


@settings(max_examples=100)
@given(SEEDS)
def test_binary_metrics(seed):
    y, scores, w = ranked(seed)
    result, flags = mlkit.evaluate(y, scores, weight=w, threshold=0.4, beta=2), scores >= 0.4
    alarms, caught, _ = sk.roc_curve(y, scores, sample_weight=w)
    how = {"sample_weight": w, "zero_division": 0}
    expected = {
        "roc_auc": sk.roc_auc_score(y, scores, sample_weight=w),
        "gini": 2 * sk.auc(alarms, caught) - 1,
        "ks": np.abs(caught - alarms).max(),
        "average_precision": sk.average_precision_score(y, scores, sample_weight=w),
        "log_loss": sk.log_loss(y, scores, sample_weight=w),
        "base_rate_log_loss": sk.log_loss(y, np.full(len(y), np.average(y, weights=w)), sample_weight=w),
        "brier": sk.brier_score_loss(y, scores, sample_weight=w),
        "accuracy": sk.accuracy_score(y, flags, sample_weight=w),
        "precision": sk.precision_score(y, flags, **how),
        "npv": sk.precision_score(y, flags, pos_label=0, **how),
        "recall": sk.recall_score(y, flags, **how),
        "specificity": sk.recall_score(y, flags, pos_label=0, **how),
        "f1": sk.f1_score(y, flags, **how),
        "fbeta": sk.fbeta_score(y, flags, beta=2, **how),
    }
    assert {name: result.metrics[name] for name in expected} == pytest.approx(expected, abs=1e-9)
    assert np.allclose(result.confusion, sk.confusion_matrix(y, flags, sample_weight=w))


@given(SEEDS)
def test_pairs_and_gains_equal_brute_force(seed):
    y, scores, w = ranked(seed)
    result = mlkit.evaluate(y, scores, weight=w)
    order, weights = np.sign(scores[y == 1, None] - scores[y == 0]), np.outer(w[y == 1], w[y == 0])
    assert list(result.pairs.values()) == pytest.approx(
        [weights[order == k].sum() for k in (1, -1, 0)], abs=1e-9
    )
    ties = pd.DataFrame({"rows": w, "events": w * y, "scores": w * scores}).groupby(-scores).sum().cumsum()
    for column, total in {"events": ties.events, "scores": ties.scores}.items():
        expected = np.diff(np.interp(np.arange(11) / 10 * w.sum(), [0, *ties.rows], [0, *total]))
        gains = result.gains().assign(scores=lambda bands: bands["mean score"] * bands.rows)
        assert np.allclose(gains[column], expected)


@given(SEEDS)
def test_multiclass_and_regression_metrics(seed):
    rng = np.random.default_rng(seed)
    y, chances, w = np.r_[0:4, rng.integers(0, 4, 30)], rng.dirichlet([1] * 4, 34), rng.uniform(0.1, 3, 34)
    result = mlkit.evaluate(y, chances, weight=w)
    assert result.score == pytest.approx(sk.log_loss(y, chances, sample_weight=w), abs=1e-9)
    for average in ("macro", "micro", None):
        theirs = sk.precision_recall_fscore_support(
            y, chances.argmax(1), average=average, sample_weight=w, zero_division=0
        )
        for name, value in zip(("precision", "recall", "f1"), theirs, strict=False):
            assert np.allclose(
                result.metrics[f"{name}_{average}"] if average else result.per_class()[name], value, atol=1e-9
            )
    truth, predicted = rng.normal(size=(2, 34))
    functions = {"rmse": sk.root_mean_squared_error, "mae": sk.mean_absolute_error, "r2": sk.r2_score}
    expected = {name: metric(truth, predicted, sample_weight=w) for name, metric in functions.items()}
    assert mlkit.evaluate(truth, predicted, weight=w).metrics == pytest.approx(expected, abs=1e-9)


def test_known_values():
    assert mlkit.evaluate([1, 0, 1], [0.9, 0.5, 0.3]).metrics["concordant"] == 0.5
    assert [round(mlkit.evaluate([1], [p]).metrics["log_loss"], 3) for p in (0.1, 0.5, 0.9)] == [
        2.303,
        0.693,
        0.105,
    ]


def test_a_month_with_no_positives():
    quiet = mlkit.evaluate([0, 0, 0], [0.1, 0.2, 0.7])
    assert quiet.confusion.tolist() == [[2, 1], [0, 0]] and "all of one class" in quiet.headline()
    assert len(quiet.overview().axes) == 1


def draw_task(task, rng, rows):
    """Labels and predictions from a world whose metric is known, and the options that it needs."""
    if task == "regression":
        return rng.normal(size=rows), np.zeros(rows), {}
    if task == "multiclass":
        chances = softmax(rng.normal(size=(rows, 3)), axis=1)
        return (rng.random(rows)[:, None] > chances.cumsum(axis=1)).sum(axis=1), chances, {}
    group = np.arange(rows) // (5 if task == "groups" else 1)
    y = (rng.random(rows) < 0.2)[group]
    scores = expit(y + 0.8 * rng.normal(size=rows)[group] + 0.6 * rng.normal(size=rows))
    return (
        y,
        scores,
        {"groups": {"group": group}, "weights": {"weight": rng.uniform(0.2, 2, rows)}}.get(task, {}),
    )


@pytest.mark.parametrize("task", ["binary", "weights", "groups", "multiclass", "regression"])
def test_intervals_cover_the_truth(task):
    rng = np.random.default_rng(0)
    known = {"regression": 1, "multiclass": mlkit.evaluate(*draw_task("multiclass", rng, 500_000)[:2]).score}
    truth, hits = known.get(task, ndtr(0.5**0.5)), []
    for _ in range(1_000):
        y, scores, options = draw_task(task, rng, 600)
        low, high = mlkit.evaluate(y, scores, **options).interval
        hits.append(low <= truth <= high)
    assert 0.93 <= np.mean(hits) <= 0.97


class Column:
    """An estimator whose score is a column of the table."""

    classes_ = np.array([0, 1])

    def __init__(self, name):
        self.feature_names_in_ = [name]

    def predict_proba(self, X):
        return np.c_[1 - expit(X.iloc[:, 0]), expit(X.iloc[:, 0])]

    def predict(self, X):
        return (X.iloc[:, 0] > 0).astype(int)


def test_compare_passes_equals_and_stops_a_loss():
    """Each model sees the signal through its own noise; the third's extra noise costs it 0.02 AUC."""
    rng, passes, losses = np.random.default_rng(0), [], []
    for _ in range(100):
        y = (rng.random(10_000) < 0.05).astype(int)
        signal = 1.4 * y + rng.normal(size=10_000)
        table = pd.DataFrame(
            {
                name: signal + noise * rng.normal(size=10_000)
                for name, noise in {"a": 0.15, "b": 0.15, "c": 0.46}.items()
            }
        )
        equal, worse = (
            mlkit.compare(Column("a"), Column(name), table.assign(y=y), target="y") for name in "bc"
        )
        passes.append((equal.passed, worse.passed))
        losses.append(worse.gain)
    assert np.mean(losses) == pytest.approx(-0.02, abs=0.002)
    assert np.mean(passes, axis=0)[0] >= 0.9 and np.mean(passes, axis=0)[1] <= 0.05


@pytest.mark.parametrize(
    "arguments, options, cause",
    [
        (([0, 1], [0.1]), {}, "2 labels, for 1"),
        (([0, 1], [0.1, np.nan]), {}, "row 2"),
        (([0, 1], ["low", "high"]), {}, "must be numbers"),
        (([0, 1], [0.1, 0.2]), {"threshold": 55}, "threshold"),
        (([0, 1], [0.1, 0.2]), {"costs": 5}, "two numbers"),
        (([0, 1], [0.1, 0.2]), {"group": [1]}, "groups"),
        (([], []), {}, "no rows"),
        (([[0, 1], [1, 0]], [0.1, 0.2]), {}, "one label for each row"),
        ((1, [0.1]), {}, "one label for each row"),
    ],
)
def test_bad_input(arguments, options, cause):
    with pytest.raises(mlkit.MlkitError, match=cause):
        mlkit.evaluate(*arguments, **options)


def test_slices_follow_their_rows_through_gaps_and_shuffles():
    y, scores, _ = draw_task("binary", np.random.default_rng(0), 400)
    table = pd.DataFrame(
        {"y": np.where(np.arange(400) % 7, y, np.nan), "score": scores, "side": ["l", "r"] * 200}
    )
    shuffled = table.sample(frac=1, random_state=0)
    found = mlkit.evaluate(table.y, shuffled.score, by=shuffled.side).by("side").roc_auc
    assert dict(found) == pytest.approx(
        {side: sk.roc_auc_score(r.y, r.score) for side, r in table.dropna().groupby("side")}
    )


def test_classes_give_the_order_of_the_columns_and_leave_the_event_alone():
    y, chances, _ = draw_task("multiclass", np.random.default_rng(0), 300)
    names, expected = np.array(["low", "mid", "high"]), mlkit.evaluate(y, chances).score
    assert mlkit.evaluate(names[y], chances, classes=names).score == expected
    assert mlkit.evaluate(names[y], pd.DataFrame(chances, columns=names)).score == expected
    y, scores, _ = draw_task("binary", np.random.default_rng(0), 300)
    named = mlkit.evaluate(np.where(y, "fraud", "legit"), scores, classes=["legit", "fraud"])
    assert named.score == mlkit.evaluate(pd.DataFrame({"y": y})[::-1], pd.Series(scores)).score > 0.7
    assert "The event is 'fraud'" in repr(named)


@pytest.mark.parametrize("kind", [bool, int, float])
def test_named_columns_of_flags_are_found_in_any_order(kind):
    y, scores = np.array([1, 0, 1, 0]).astype(kind), np.array([0.9, 0.2, 0.7, 0.1])
    assert mlkit.evaluate(y, pd.DataFrame({kind(1): scores, kind(0): 1 - scores})).score == 1


def test_a_later_segment_shows_the_rows_that_made_it_surprising():
    rng = np.random.default_rng(0)
    flags = rng.random((20_000, 2)) < [0.2, 0.5]
    y = rng.random(20_000) < np.select(flags.T, [0.5, 0.1], 0.2)
    columns, outcome = Columns(("a", "b"), flags.astype(float)), Outcome.of(y, classes=2)
    found, rest = find_segments(columns, outcome, np.full(20_000, 0.2)), flags[:, 1] & ~flags[:, 0]
    assert found.rows.tolist() == [flags[:, 0].sum(), rest.sum()]
    assert found.actual[1] == pytest.approx(y[rest].mean())


def test_one_slip_does_not_narrow_the_interval_of_a_perfect_order():
    y, scores = np.r_[np.zeros(2_000), np.ones(50)], np.linspace(0.01, 0.99, 2_050)
    perfect = mlkit.evaluate(y, scores).interval
    y[[1_999, 2_000]] = 1, 0
    assert mlkit.evaluate(y, scores).interval[0] <= perfect[0] < 0.95
