"""Model tests and comparisons, on mlkit's models and on estimators, from Python and from the command."""

import json

import numpy as np
import pandas as pd
import pytest
from conftest import draw_loans
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

import mlkit
from mlkit import testing
from mlkit.operations.cli import main


@pytest.fixture(scope="module")
def undated():
    return draw_loans(4_000, seed=5).drop(columns="opened")


@pytest.fixture(scope="module")
def shuffled_model(undated, quick):
    return quick(undated[:1_500], "bad", holdout=0)


@pytest.fixture(scope="module")
def later():
    table = draw_loans(2_000, seed=2)
    return table.assign(opened=table.opened + pd.Timedelta(weeks=60))


def test_trained_rows_are_left_out_through_a_file(shuffled_model, undated, tmp_path):
    mlkit.write(undated.sample(frac=1, random_state=0), tmp_path / "all.csv")
    shuffled_model.save(tmp_path / "m")
    result = mlkit.compare(mlkit.load(tmp_path / "m"), shuffled_model, tmp_path / "all.csv")
    assert result.passed and 1_500 <= result.seen <= 1_502 and result.champion.rows == 4_000 - result.seen
    with pytest.raises(mlkit.MlkitError, match="No row is left"):
        mlkit.compare(shuffled_model, shuffled_model, undated[:1_500])


def test_a_file_without_the_sketch_says_that_it_cannot_tell(shuffled_model, undated, tmp_path):
    shuffled_model.save(tmp_path / "m", sketch=False)
    bare = mlkit.load(tmp_path / "m")
    assert bare.version == shuffled_model.version and bare.lineage[0].seen.bits is None
    assert "no telling" in repr(mlkit.compare(bare, bare, undated))
    assert mlkit.compare(bare, bare, undated, trained_on=undated[:1_500]).seen == 1_500


def test_rows_alike_by_chance_are_not_left_out(undated, quick):
    few = undated[["region", "grade", "bad"]]
    model = quick(few[:2_000], "bad")
    assert mlkit.compare(model, model, few[2_000:]).champion.rows == 2_000


def test_refit_has_seen_its_holdout(loans):
    assert mlkit.train(loans, "bad", recipe={"trials": 1, "refit": True}).has_seen(loans).all()


def test_models_with_opposite_events_are_aligned(model, loans, later, quick):
    other = quick(loans, "bad", positive=0)
    result = mlkit.compare(model, other, later)
    assert result.challenger.score == pytest.approx(
        roc_auc_score(later.bad, other.predict_proba(later)[:, 1])
    )
    assert list(result.flipped.index) == list(later.index[model.predict(later) != other.predict(later)])


def test_other_tasks(undated, quick):
    for target in ("income", "grade"):
        rows = undated.assign(
            hint=undated.income * 0.01
            + undated.grade.map({"Aa": 0, "AA": 6, "B": 12})
            + np.random.default_rng(0).normal(0, 4, 4_000)
        )
        good, poor = (quick(rows[:2_000], target, ignore=ignore) for ignore in ((), "hint"))
        assert [mlkit.compare(*pair, rows).verdict for pair in ((good, poor), (poor, good))] == [
            "fail",
            "pass",
        ]
    with pytest.raises(mlkit.MlkitError, match="different things"):
        mlkit.compare(good, quick(rows[:2_000], "bad"), rows)


@pytest.mark.parametrize(
    "estimator",
    [LogisticRegression(max_iter=500), LinearSVC(), make_pipeline(LogisticRegression(max_iter=500))],
)
def test_estimators_take_every_test(estimator, undated, model, later):
    estimator.fit(undated[["children", "owner"]], undated.bad)
    assert "0.6" in testing.assert_metrics(estimator, later, {"roc_auc": 0.6}, target="bad").message
    testing.assert_direction(estimator, later, "children", "rises")
    testing.assert_invariance(estimator, later, "region")
    testing.assert_examples(estimator, [{"children": 0, "owner": True, "expected": 0}])
    with pytest.raises(AssertionError, match="clearly worse"):
        testing.assert_not_worse(model, estimator, later)
    with pytest.raises(AssertionError, match="broken for"):
        testing.assert_direction(estimator, later, "children", "falls")


def test_a_text_pipeline_and_a_regressor():
    texts = pd.DataFrame({"text": ["good film", "bad film"] * 5, "expected": ["yes", "no"] * 5})
    pipeline = make_pipeline(TfidfVectorizer(), LogisticRegression()).fit(texts.text, texts.expected)
    wrapped = mlkit.scorer(pipeline, "expected", features="text")
    testing.assert_examples(wrapped, texts)
    testing.assert_invariance(wrapped, texts, "text", str.upper)
    line = LinearRegression().fit([[0], [1]], [0, 2])
    with pytest.raises(AssertionError, match="1 of 2 came out wrong: example 2"):
        testing.assert_examples(line, {"x": [1, 2], "expected": [2.05, 5]}, tolerance=0.1)
    with pytest.raises(mlkit.MlkitError, match="tolerance"):
        testing.assert_examples(line, {"x": [1], "expected": [2]})


def test_a_check_that_could_not_judge_does_not_pass(model, later, tmp_path):
    for call, cause in {
        lambda: testing.assert_metrics(model, later[later.bad == 0], {"roc_auc": 0.5}): "undefined",
        lambda: testing.assert_metrics(model, later[:300], {"roc_auc": 0.5}, by="shop"): "every slice",
        lambda: testing.assert_snapshot(model, later, tmp_path / "absent.json"): "no 'absent.json'",
        lambda: testing.assert_metrics(model, later, {"log_loss": 0.1}): "ceiling",
    }.items():
        with pytest.raises(AssertionError, match=cause):
            call()


def test_the_command_gates(model, later, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    model.save("a.mlkit")
    mlkit.write(later, "later.csv")
    (tmp_path / "my_models.py").write_text(
        "import pandas, sklearn.linear_model\n"
        "rows = pandas.read_csv('later.csv')\n"
        "weak = sklearn.linear_model.LogisticRegression().fit(rows[['children']], rows.bad)\n"
    )
    for line, code in {
        "test a.mlkit later.csv --floor roc_auc=0.7 --by region": 0,
        "test a.mlkit later.csv --floor roc_auc=0.99": 1,
        "test a.mlkit later.csv --floor roc_auc": 2,
        "test a.mlkit later.csv --invariant region": 1,
        "test a.mlkit later.csv --snapshot s.json --update": 0,
        "test a.mlkit later.csv --snapshot s.json": 0,
        "test a.mlkit later.csv --snapshot later.csv --update": 2,
        "test my_models:weak later.csv --target bad --rises children": 0,
        "test my_models:absent later.csv --rises children": 2,
        "compare a.mlkit a.mlkit later.csv": 0,
        "leaderboard . later.csv --last 90D": 0,
    }.items():
        assert main(line.split()) == code, line
    capsys.readouterr()
    assert main("compare a.mlkit my_models:weak later.csv --json".split()) == 1
    (tmp_path / "gate.json").write_text(printed := capsys.readouterr().out)
    assert json.loads(printed)["verdict"] == "fail"
    assert (
        main("report a.mlkit --out a.html --tests gate.json".split()) == 2
    )  # that was a test of the estimator
    capsys.readouterr()
    main("test a.mlkit later.csv --floor roc_auc=0.99 --json".split())
    (tmp_path / "gate.json").write_text(capsys.readouterr().out)
    assert main("report a.mlkit --out a.html --tests gate.json".split()) == 0
    assert "NOT PASSED" in (tmp_path / "a.html").read_text(encoding="utf-8")


def test_dated_folds_never_learn_from_the_future(loans):
    flipped = loans.assign(bad=loans.bad.where(loans.index < 1_170, 1 - loans.bad))
    scores = mlkit.cross_validate(flipped, "bad", folds=3, recipe={"trials": 1}).to_frame().roc_auc
    assert scores.iloc[0] > 0.65 and scores.iloc[-1] < 0.35


def test_a_harmful_gate_fails(model, loans, later, quick):
    gated = quick(loans, "bad", rules=[mlkit.Rule("wave through", "children > 1", "allow")])
    assert mlkit.compare(model, gated, later).verdict == "fail"
    recall = (gated.predict(later)[later.bad == 1] == 1).mean()
    assert testing.assert_metrics(gated, later, {"recall": 0}, by="children").table.value[0] == pytest.approx(
        recall
    )


def test_an_estimators_event_is_the_rarer_label(later):
    rows = later.assign(bad=later.bad.map({1: "bad", 0: "good"}))
    estimator = LogisticRegression().fit(rows[["children"]], rows.bad)
    with pytest.raises(AssertionError, match="metrics for 'bad': recall"):
        testing.assert_metrics(estimator, rows, {"recall": 0.9}, target="bad")
    with pytest.raises(mlkit.MlkitError, match="is the event"):
        testing.assert_direction(estimator, rows, "children", "rises")


def test_an_exclusion_does_not_excuse_unknown_labels(loans, later, quick):
    model = quick(loans, "bad", brief={"eligibility": {"large": "children > 2"}})
    assert (
        model.evaluate(later.assign(bad=later.bad.mask(later.children > 2, 9))).rows
        == (later.children <= 2).sum()
    )
    with pytest.raises(mlkit.MlkitError, match="holds 9"):
        model.evaluate(later.assign(bad=later.bad * 9))


def test_the_longer_label_window_counts_in_either_order(model, loans, later, quick):
    patient = quick(loans, "bad", brief={"label_window": "100D"})
    stray = later.assign(opened=later.opened.mask(later.index == 5, pd.Timestamp("2042-01-01")))
    rows = [
        mlkit.compare(*pair, table).champion.rows
        for pair, table in [((model, patient), later), ((patient, model), stray)]
    ]
    assert rows[0] == rows[1] + 1 < 1_600


def test_fresh_overrules_the_dates(model):
    other_portfolio = draw_loans(500, seed=9)
    assert mlkit.compare(model, model, other_portfolio, fresh=True).champion.rows == 500
    assert "look like training rows" in model.evaluate(other_portfolio).headline()
