"""Constraints, thresholds, ranges and the search keep their promises."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import fbeta_score, precision_score

import mlkit
from mlkit.core.columns import Outcome
from mlkit.scoring import tuning
from mlkit.scoring.policy import choose_threshold
from mlkit.scoring.reasons import margin_parts


@pytest.fixture(scope="module", params=["bad", "loss"])
def monotone(request):
    """The constraints go against the data: `code` is a name, and `x` is U-shaped."""
    rng = np.random.default_rng(0)
    table = pd.DataFrame(
        {
            "x": rng.normal(size=3_000),
            "code": rng.integers(0, 60, 3_000),
            "a": rng.normal(size=3_000),
            "b": rng.normal(size=3_000),
        }
    )
    loss = table.x**2 + table.x + rng.normal(size=60)[table.code] + table.a * table.b + rng.normal(size=3_000)
    recipe = {"monotone": {"x": 1, "Code": -1}, "trials": 6}
    return mlkit.train(table, loss > 1 if request.param == "bad" else loss, recipe=recipe)


@given(row=st.fixed_dictionaries(dict.fromkeys(["x", "code", "a", "b"], st.none() | st.floats(-70, 70))))
def test_monotone_holds_for_the_final_score(monotone, row):
    for name, sign, values in [("x", 1, np.linspace(-5, 5, 90)), ("code", -1, np.arange(-5.0, 70))]:
        scores = monotone.decide([row | {name: value} for value in values]).iloc[:, 0]
        assert (sign * np.diff(scores) >= 0).all() and (name == "code" or scores.nunique() > 1)


@given(st.integers(0, 10**6), st.sampled_from([0.5, 1, 2]), st.floats(0, 1))
def test_thresholds_equal_a_search_of_every_cut(seed, beta, capacity):
    rng = np.random.default_rng(seed)
    scores = rng.integers(1, 20, 120) / 20
    y = rng.random(120) < scores

    def flagged(**policy):
        return scores >= choose_threshold(Outcome.of(y, classes=2), scores, mlkit.Policy(**policy))[0]

    cuts = [scores >= line for line in np.unique(scores)]
    assert fbeta_score(y, flagged(beta=beta), beta=beta) == pytest.approx(
        max(fbeta_score(y, cut, beta=beta) for cut in cuts)
    )
    assert flagged(capacity=capacity).sum() == max(
        [0, *(cut.sum() for cut in cuts if cut.sum() <= capacity * 120)]
    )
    assert flagged(precision=0.6).sum() == max(cut.sum() for cut in cuts if precision_score(y, cut) >= 0.6)
    assert flagged(false_alarm_cost=1, miss_cost=3, capacity=capacity).sum() == min(
        (scores >= 0.25).sum(), flagged(capacity=capacity).sum()
    )


@pytest.mark.parametrize(
    "policy", [{"miss_cost": 5}, {"threshold": 0.1, "capacity": 0.1}, {"precision": 1}, {"capacity": 5}]
)
def test_impossible_policy(loans, quick, policy):
    with pytest.raises(mlkit.MlkitError):
        quick(loans.assign(bad=loans.index % 2), "bad", policy=policy)


@pytest.mark.parametrize("seed", range(3))
def test_ranges_cover_nine_in_ten(quick, seed):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(size=(50_000, 3)))
    evaluation = quick(X, np.exp(X[0] / 2) * (3 + rng.standard_t(3, len(X)))).evaluation
    assert evaluation.rows == 5_000 and 0.88 <= evaluation.metrics["coverage"] <= 0.92


def test_ctrl_c_keeps_the_best_so_far(loans, new, monkeypatch):
    expected, real, calls = mlkit.train(loans, "bad", recipe={"trials": 5}), tuning.run_trial, iter(range(99))

    def interrupted(*arguments, **options):
        if next(calls) == 5:
            raise KeyboardInterrupt
        return real(*arguments, **options)

    monkeypatch.setattr(tuning, "run_trial", interrupted)
    model = mlkit.train(loans, "bad", recipe={"trials": 50})
    assert (
        model.findings.columns("interrupted")
        and (model.predict_proba(new) == expected.predict_proba(new)).all()
    )


def test_tuning_moves_one_group_at_a_time(loans):
    lines = mlkit.train(loans[:600], "bad", recipe={"trials": 13}).tuning.lines
    for at, (stage, *_, settings) in enumerate(lines):
        if stage != "default":
            best = min(lines[:at], key=lambda line: line[1])[4]
            assert {name for name in settings if settings[name] != best.get(name)} <= set(
                tuning.SPACES[stage]
            )
    assert list(dict.fromkeys(line[0] for line in lines)) == ["default", *tuning.SPACES]


def test_refit_learns_from_the_holdout_and_says_so(loans, model):
    refitted = mlkit.train(loans, "bad", recipe={"refit": True, "n_jobs": -1})
    held = loans.tail(model.evaluation.rows)
    assert refitted.evaluation.metrics == model.evaluation.metrics and refitted.findings.columns("refit")
    assert refitted.evaluate(held).score > model.evaluate(held).score


def test_chosen_metric_is_the_one_that_improves():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"x": rng.normal(size=4_000)})
    y = X.x + rng.lognormal(0, 1.2, 4_000)
    usual, median = (
        mlkit.train(X, y, recipe={"metric": metric}).evaluation.metrics for metric in (None, "mae")
    )
    assert median["mae"] < usual["mae"] and usual["rmse"] < median["rmse"]


def test_threads_and_device_reach_xgboost(loans, monkeypatch):
    import xgboost

    seen, real = [], xgboost.train
    monkeypatch.setattr(
        xgboost,
        "train",
        lambda settings, *a, **k: seen.append(settings) or real(settings | {"device": "cpu"}, *a, **k),
    )
    mlkit.train(loans, "bad", recipe={"trials": 1, "n_jobs": 1, "device": "cuda:1"})
    assert {(settings["nthread"], settings["device"]) for settings in seen} == {(1, "cuda:1")}


def test_probabilities_keep_the_true_rate_when_the_last_labels_are_late(quick):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(
        {"at": pd.date_range("2024", periods=12_000, freq="h"), "x": rng.normal(size=12_000)}
    )
    truth = table.x - 2 > rng.logistic(size=12_000)
    model = quick(table.assign(y=truth & ((table.index < 9_600) | (table.index % 4 == 0))), "y")
    assert model.predict_proba(table[:9_000])[:, 1].mean() == pytest.approx(truth.mean(), rel=0.15)


def test_out_of_fold_scores_know_nothing_of_their_own_row():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(600, 5)), index=[3] * 600).assign(
        y=np.r_[np.nan, rng.integers(0, 2, 599)]
    )
    scores = mlkit.out_of_fold(table, "y", recipe={"trials": 1})
    assert (
        scores.isna().tolist() == table.y.isna().tolist()
        and mlkit.evaluate(table.y[1:], scores[1:]).score < 0.57
    )


def smooth_table(task):
    """Simulated rows with little noise and two large codes, so that every kind of member is tried."""
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(5_000, 4))).add_prefix("x")
    first, second = rng.integers(0, 12, (2, 5_000))
    y = np.sin(table.x0 + table.x1 - table.x2) * 2 + first % 3 * (second % 2) * 2
    y = {"regression": y, "binary": y > 1, "multiclass": np.digitize(y, [0, 2])}[task]
    return table.assign(a=[f"a{n}" for n in first], b=[f"b{n}" for n in second], y=y)


@pytest.mark.parametrize("task", ["binary", "multiclass", "regression"])
def test_a_blend_with_a_network_adds_up_and_survives_saving(task, tmp_path):
    table = smooth_table(task)
    mlkit.train(table, "y", task=task).save(tmp_path / "m")
    model, rows = mlkit.load(tmp_path / "m"), table[:40]
    trials = model.tuning.to_frame()
    assert (
        model.learner.network
        and "joints" in trials
        and trials.loss[trials.offset.notna()].max() < 2 * trials.loss[0]
    )
    columns = model.schema.conform(rows).columns
    parts = margin_parts(model.learner, columns, list(columns)).sum(axis=2)
    assert np.allclose(parts, model.learner.margin(model.learner.encoding.apply(columns)), atol=1e-5)
    assert model.decide(rows.iloc[7].to_dict()).iloc[0, 0] == model.decide(rows).iloc[7, 0]
