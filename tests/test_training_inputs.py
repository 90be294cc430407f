"""Tables as people have them train as a tidy one does, or fail early with the cause."""

import itertools
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from sklearn.metrics import roc_auc_score

import mlkit
from mlkit.operations.study import prepare


@pytest.fixture(scope="module")
def tidy(loans, quick):
    return quick(loans, "bad")


def test_awkward_names(loans, new, tidy, quick, tmp_path):
    names = {"income": "收入", "children": "age<30", "region": "x[0]", "grade": 3, "shop": "a,b", "bad": 0}
    quick(loans.rename(columns=names), 0).save(tmp_path / "m")
    model = mlkit.load(tmp_path / "m")
    assert model.features == [names.get(name, name) for name in tidy.features]
    assert model.evaluation.score == pytest.approx(tidy.evaluation.score, abs=0.02)
    assert len(model.predict(new.rename(columns=names))) == len(new)


def test_names_are_escaped_in_the_summary(loans, quick):
    page = quick(loans.assign(**{"<script>": 1}), "bad")._repr_html_()
    assert "&lt;script&gt;" in page and "<script>" not in page


@pytest.mark.parametrize(
    "change, options, message",
    [
        (lambda t: pd.concat([t, t.income], axis=1), {}, "named 'income'"),
        (lambda t: t.rename(columns={"bad": "is_bad"}), {}, "no column 'bad'.*'is_bad'"),
        (lambda t: t[t.bad == 0], {}, "only one class"),
        (lambda t: t.assign(bad=None), {}, "no values"),
        (lambda t: t.head(0), {}, "no values|Too few rows"),
        (lambda t: t.groupby("bad").head(4), {}, "Too few rows"),
        (lambda t: t[["bad"]], {}, "No column is left"),
        (lambda t: t.assign(bad=[f"u{n}" for n in range(len(t))]), {}, "too many"),
        (lambda t: t.assign(opened=t.opened.mask(t.index == 8)), {"time": "opened"}, "missing date.*row 9"),
        (lambda t: t.assign(w=-1), {"weight": "w"}, "0 or more"),
        (lambda t: t, {"weight": [1, 2]}, "2 values"),
        (lambda t: t, {"ignore": ["regoin"]}, "Did you mean 'region'"),
        (lambda t: t, {"positive": "yes please"}, "not one of the labels"),
        (lambda t: t, {"task": "ranking"}, "task must be"),
        (lambda t: t, {"holdout": 1.5}, "below 1"),
        (lambda t: t, {"holdout": "soon"}, "length of time"),
        (lambda t: t, {"holdout": "9999D"}, "holdout leaves 0 rows"),
        (lambda t: t, {"budget": 0}, "budget must be"),
        (lambda t: t, {"seed": None}, "seed must be"),
        (lambda t: t, {"recipe": {"trails": 2}}, "Did you mean 'trials'"),
    ],
)
def test_refusals_name_the_cause(loans, change, options, message):
    with pytest.raises(mlkit.MlkitError, match=message):
        mlkit.train(change(loans), "bad", **options)


@pytest.mark.parametrize(
    "good, bad, positive",
    [
        (["good", "good", "Good"], ["bad", "bad", "BAD "], "bad"),
        (["no", "no", "NO"], ["yes", "yes", "Yes"], "yes"),
        (["False", "False", "FALSE"], ["True", "True", "true"], "True"),
        ([False], [True], True),
        ([0.0], [1.0], 1),
        ([3], [2], 2),
    ],
)
def test_labels_give_the_same_metrics(loans, new, tidy, quick, good, bad, positive):
    labels = [(bad if y else good)[at % len(bad)] for at, y in enumerate(loans.bad)]
    model = quick(loans.assign(bad=labels), "bad")
    assert model.positive == positive and str(positive) in repr(model.findings)
    assert model.evaluation.metrics == tidy.evaluation.metrics
    assert list(model.classes_) == sorted(model.classes_)
    assert_array_equal(model.predict(new) == positive, tidy.predict(new) == 1)
    assert_array_equal(
        model.predict_proba(new)[:, list(model.classes_).index(positive)], tidy.predict_proba(new)[:, 1]
    )


def test_a_row_with_two_reasons_to_go_is_counted_once(loans):
    table = loans.assign(bad=loans.bad.mask(loans.index < 10))
    with pytest.raises(mlkit.MlkitError, match=f"10 for 'no label', {len(loans) - 10:,} for 'too young"):
        prepare(table, "bad", brief={"label_window": "9999D"})


def test_yes_is_the_event_even_when_it_is_common(loans):
    assert prepare(loans.assign(bad=np.where(loans.bad, "no", "yes")), "bad").target.positive == "yes"


@pytest.mark.parametrize("gap", [None, np.nan, "", "?", "NA"])
def test_missing_targets_are_left_out(loans, quick, gap):
    labels = pd.Series(np.where(loans.bad, "bad", "good"), dtype=object).mask(loans.index % 50 == 0, gap)
    model = quick(loans.assign(bad=labels), "bad")
    assert list(model.classes_) == ["bad", "good"] and "30 rows with no value" in repr(model.findings)
    assert model.evaluation.metrics == quick(loans[loans.index % 50 > 0], "bad").evaluation.metrics


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("row, time", [(0, "auto"), (700, None), (700, "auto")])
def test_class_with_one_row(loans, new, quick, classes, row, time):
    labels = pd.Series(np.where(loans.bad * (classes - 2), "bad", "good")).mask(loans.index == row, "odd")
    model = quick(loans.assign(bad=labels), "bad", time=time)
    assert "'odd' has only 1 row" in repr(model.findings)
    assert np.allclose(model.predict_proba(new).sum(axis=1), 1) and len(model.classes_) == classes


def test_numbers_stored_as_text(loans, new, quick):
    gaps = loans.assign(income=loans.income.mask(loans.index % 9 == 0))
    text = gaps.assign(income=gaps.income.map("{:,.2f}".format).replace("nan", "?"))
    assert_array_equal(quick(text, "bad").predict_proba(new), quick(gaps, "bad").predict_proba(new))


@pytest.mark.parametrize("time", ["auto", None])
@pytest.mark.parametrize("index", ["shuffled labels", "foreign labels"])
def test_target_and_weights_stay_on_their_rows(loans, time, index):
    table = loans.assign(income=loans.index + 0.5).sample(frac=1, random_state=0)
    y, weight = table.pop("bad").astype(float), table.income + 0.5
    y.iloc[::7] = np.nan
    if index == "shuffled labels":
        y, weight = y.sort_index(), weight.sample(frac=1, random_state=1)
    else:
        y, weight = (values.set_axis(range(9_000, 10_500)) for values in (y, weight))
    study = prepare(table, y, weight=weight, time=time)
    split = study.split()
    parts = [(split.holdout, study.outcome.take(split.holdout))]
    for fold in split.folds:
        parts += [(split.fit[rows], split.outcome.take(rows)) for rows in (fold.train, fold.validation)]
    for rows, outcome in parts:
        numbers = study.features.income.to_numpy()[rows].astype(int)
        assert_array_equal(outcome.weight, numbers + 1)
        assert_array_equal(outcome.y, loans.bad[numbers])


def test_weights_reach_the_learner_and_the_metrics(loans, new, tidy, quick):
    table = loans.assign(w=np.where(loans.bad, 1, 5) + loans.children / 10)
    model = quick(table, "bad", weight="w")
    assert "w" not in model.features
    assert model.predict_proba(new)[:, 1].mean() < 0.6 * tidy.predict_proba(new)[:, 1].mean()
    held = table.tail(model.evaluation.rows)
    theirs = roc_auc_score(held.bad, model.predict_proba(held)[:, 1], sample_weight=held.w)
    assert model.evaluation.score == pytest.approx(theirs)


def peak_memory(work):
    tracemalloc.start()
    try:
        return work(), tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("repeats", [1, 6])
def test_fifty_thousand_strings(quick, repeats):
    rng = np.random.default_rng(0)
    rows = 50_000 * repeats
    table = pd.DataFrame({"x": rng.normal(size=rows), "text": [f"t{n % 50_000}" for n in range(rows)]})
    model, peak = peak_memory(lambda: quick(table.assign(y=table.x > rng.logistic(size=rows)), "y"))
    assert peak < 1_000 * rows  # a dummy for each string would take 50,000 bytes a row
    assert all(len(field.levels) <= 10_000 for field in model.schema.fields)
    assert ("text" in model.findings.columns("identifier")) == (repeats == 1)


def test_thirty_trials_take_no_more_memory(loans):
    few, many = (
        peak_memory(lambda n=trials: mlkit.train(loans, "bad", recipe=mlkit.Recipe(trials=n)))[1]
        for trials in (3, 30)
    )
    assert many < 1.5 * few


def test_budget_covers_the_whole_call(loans, monkeypatch):
    """On a clock that gains 10 ms at every look, so that the machine's speed plays no part."""
    ticks = itertools.count(step=0.01)
    for module in ("operations.training.monotonic", "scoring.learner.time.monotonic"):
        monkeypatch.setattr(f"mlkit.{module}", lambda: next(ticks))
    model = mlkit.train(loans, "bad", budget=10, recipe=mlkit.Recipe(trials=30))
    assert 4 < next(ticks) <= 10 and model.findings.columns("budget") and model.evaluation.score > 0.7


def test_column_order_and_dates_as_numbers_do_not_change_the_model(loans, new, tidy, quick):
    days = (loans.opened - pd.Timestamp("1899-12-30")).dt.days
    for table in (loans[loans.columns[::-1]], loans.assign(opened=days)):
        assert_array_equal(quick(table, "bad").predict_proba(new), tidy.predict_proba(new))


def test_arrow_table(loans, new, tidy, quick):
    model = quick(loans.convert_dtypes(dtype_backend="pyarrow"), "bad")
    assert_array_equal(model.predict_proba(new), tidy.predict_proba(new))


def test_holdout_rows_that_are_also_in_training_are_not_learned(loans, quick):
    noise = loans.assign(bad=np.random.default_rng(0).integers(0, 2, len(loans)))
    model = quick(noise, "bad", holdout=noise.sample(300, random_state=0), time=None)
    assert model.evaluation.interval[0] < 0.5 and "300 rows that the holdout table also has" in repr(
        model.findings
    ).replace("\n ", "")


def test_target_made_from_a_column_replaces_it(loans, quick):
    assert "income" not in quick(loans, loans.income.clip(upper=2_000)).features


def test_index_of_dates_is_the_time(loans, new, quick):
    model = quick(loans.set_index("opened"), "bad")
    assert model.time == "opened" and "opened" not in model.features and len(model.predict(new)) == len(new)


def test_amounts_stay_above_zero_and_keep_their_precision(quick):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"x": rng.normal(size=800)})
    assert quick(X, np.exp(2 * X.x + rng.normal(size=800))).decide(X).lower.min() >= 0
    assert quick(X, 1e10 + X.x + rng.normal(size=800)).evaluation.baseline["rmse"] < 1.3


def test_same_seed_same_model(loans, new, tidy, quick):
    before = loans.copy(deep=True)
    assert_array_equal(quick(loans, "bad").predict_proba(new), tidy.predict_proba(new))
    assert (quick(loans, "bad", seed=1).predict_proba(new) != tidy.predict_proba(new)).any()
    assert loans.equals(before) and not loans.attrs


def test_cleaning_rules_also_apply_when_scoring(loans, new):
    rules = mlkit.Cleaning(missing=[-999], valid={"children": (0, 20)}, caps={"income": (None, 900)})
    model = mlkit.train(loans, "bad", recipe=mlkit.Recipe(rules, trials=1))
    row = new.iloc[0].to_dict()
    for name, raw, meant in [("income", -999, None), ("children", 99, None), ("income", 5_000, 900)]:
        assert_array_equal(model.predict_proba(row | {name: raw}), model.predict_proba(row | {name: meant}))


def test_holdout_forms(loans, quick, tmp_path):
    last = loans.opened > loans.opened.max() - pd.Timedelta("30D")
    mlkit.write(loans[last], tmp_path / "later.csv")
    by_period = quick(loans, "bad", holdout="30D").evaluation
    assert by_period.rows == last.sum()
    for holdout in (loans[last], tmp_path / "later.csv"):
        assert quick(loans[~last], "bad", holdout=holdout).evaluation.metrics == by_period.metrics
    assert quick(loans, "bad", holdout=0.2, time=None).evaluation.rows == pytest.approx(300, abs=2)
    assert "validation" in quick(loans, "bad", holdout=0).evaluation.headline()
