"""Rules work in each of their uses, and every step survives a save, one row and a Pipeline."""

import json
import zipfile

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_array_equal
from sklearn.base import clone
from sklearn.metrics import precision_score
from sklearn.pipeline import make_pipeline

import mlkit
from mlkit import Rule
from mlkit.operations.study import prepare

STEPS = [
    mlkit.Bins("income", 4),
    mlkit.Cross(["region", "income bin"]),
    mlkit.Calendar("opened", "US"),
    mlkit.Words("note"),
]


def noted(table):
    moods = np.where(table.grade == "Aa", "not at all reliable", "always very punctual")
    return table.assign(note=[f"Client {n} is {mood}" for n, mood in enumerate(moods)])


@pytest.fixture(scope="module")
def everything(loans, tmp_path_factory):
    rules = [
        Rule("poor", "income / (children + 1) < 400 and grade == 'Aa'", use=["flag", "inputs"]),
        Rule("listed", "shop in ['S1', 'S99']", "block"),
        Rule("rich", "income > 3000", "allow"),
    ]
    recipe = mlkit.Recipe(
        derived={"each": "income / (children + 1)", "root": "sqrt(each)"}, steps=STEPS, trials=1
    )
    model, path = (
        mlkit.train(noted(loans), "bad", rules=rules, recipe=recipe),
        tmp_path_factory.mktemp("all") / "m",
    )
    model.save(path)
    return model, path


def test_everything_survives_saving_and_scores_one_row_alike(everything, new):
    (model, path), rows = everything, noted(new)
    again, decided = mlkit.load(path), model.decide(rows, reasons=2)
    assert again.decide(rows, reasons=2).equals(decided) and repr(again) == repr(model)
    alone = pd.concat(
        [again.decide(row, reasons=2) for row in rows.head(15).to_dict("records")], ignore_index=True
    )
    assert alone.fillna("").astype(str).equals(decided.head(15).fillna("").astype(str))
    assert len(again.decide(rows.head(0), reasons=2)) == 0
    assert {"root", "rule: poor"} <= set(model.catalog.features)


def test_hostile_expression_in_a_file_runs_nothing(everything, tmp_path):
    attack = json.dumps(f"__import__('pathlib').Path({str(tmp_path / 'ran')!r}).touch()").encode()
    for honest in (b'"sqrt(each)"', b'"income > 3000"'):
        with zipfile.ZipFile(everything[1]) as old, zipfile.ZipFile(tmp_path / "m", "w") as new:
            assert honest in old.read("model.json")
            for name in old.namelist():
                new.writestr(name, old.read(name).replace(honest, attack))
        with pytest.raises(mlkit.MlkitError, match="Cannot load"):
            mlkit.load(tmp_path / "m")
    assert not (tmp_path / "ran").exists()


def test_gates_decide_in_order_and_leave_the_score_alone(everything, new):
    model, rows = everything[0], noted(new)
    decided, listed = model.decide(rows), rows.shop == "S1"
    rich = ~listed & (rows.income > 3000)
    assert listed.any() and rich.any() and (decided.rule[listed] == "listed").all()
    assert_array_equal(decided.decision, np.select([listed, rich], [1, 0], decided.score >= model.threshold))
    assert_array_equal(model.predict(rows), decided.decision)
    with pytest.warns(mlkit.MlkitWarning, match="'S1'"):  # the learner has never seen the gated shop
        assert_array_equal(model.predict_proba(rows)[:, 1], decided.score)
    assert model.decide(rows.iloc[0].to_dict() | {"shop": "s99 "}).rule[0] == "listed"


@pytest.mark.parametrize(
    "column, when, expected",
    [
        (lambda n: (n * 13).map("{:05}".format), "startswith(x, '00')", lambda n: n * 13 < 1_000),
        (lambda n: (n % 3 + 7_994).astype(str), "x in ['7995']", lambda n: n % 3 == 1),
        (lambda n: 4 * 10**18 + n // 2, "x == 4000000000000000021", lambda n: n // 2 == 21),
        (
            lambda n: pd.Timestamp("2024", tz="Asia/Tokyo") + pd.to_timedelta(n, "h"),
            "hour(x) < 5",
            lambda n: n % 24 < 5,
        ),
        (lambda n: n * 1.5, "x > 1500", lambda n: n > 1_000),
        (lambda n: n * 1.5, "twice > 3000", lambda n: n > 1_000),
    ],
    ids=["leading zeros", "digits as text", "long numbers", "local time", "beyond a cap", "derived"],
)
def test_gates_see_values_as_they_were_written(loans, column, when, expected):
    numbers = loans.index.to_series()
    table = loans.assign(x=column(numbers))
    recipe = (
        {"cleaning": {"caps": {"x": (0, 100)}}, "derived": {"twice": "2 * x"}}
        if table.x.dtype == float
        else {}
    )
    model = mlkit.train(
        table, "bad", time=None, rules=[Rule("r", when, "block")], recipe={"trials": 1, **recipe}
    )
    assert model.decide(table).rule.notna().equals(expected(numbers))


def test_idle_rule_is_reported_and_one_on_a_leak_is_refused(loans, quick):
    assert quick(loans, "bad", rules={"r": "region == 'Nroth'"}).findings.columns("never_fired")
    with pytest.raises(mlkit.MlkitError, match="'lost'.*gives the target away"):
        quick(loans.assign(lost=loans.bad), "bad", rules=[Rule("r", "lost and owner", "block")])


@pytest.mark.parametrize("values", [lambda t: t.income > 3_000, lambda t: (t.income - 3_000).clip(0)])
def test_rare_values_get_a_bin(loans, values):
    rows = mlkit.weight_of_evidence(loans.assign(x=values(loans)), "x", "bad").rows
    assert rows.tolist() == [(loans.income <= 3_000).sum(), (loans.income > 3_000).sum(), 0]


def test_rules_tell_grades_apart(loans):
    assert (
        mlkit.review_rules(loans, "bad", {"r": "grade == 'AA'"}).to_frame().rows["r"]
        == (loans.grade == "AA").sum()
    )


def test_gates_targets_and_weights_touch_only_training(loans):
    rules = [
        Rule("g", "shop == 'S1'", "block"),
        Rule("t", "plan == 10", use="target"),
        Rule("w", "owner", weight=3),
    ]
    study = prepare(loans, "bad", rules=rules)
    split = study.split()
    fit = loans.iloc[split.fit]
    assert (
        "S1" not in set(fit.shop)
        and (study.outcome.y == loans.bad).all()
        and (study.outcome.weight == 1).all()
    )
    assert_array_equal(split.outcome.y, fit.bad | (fit.plan == "10"))
    assert_array_equal(split.outcome.weight, np.where(fit.owner, 3, 1))


def test_review_matches_the_decisions(everything, loans):
    model = everything[0]
    held = noted(loans).iloc[prepare(loans, "bad").split().holdout]
    table, hybrid = model.rule_review.to_frame(), model.rule_review.comparison().loc["hybrid"]
    assert hybrid.precision == pytest.approx(precision_score(held.bad, model.predict(held)))
    assert table.precision["listed"] == pytest.approx(held.bad[held.shop == "S1"].mean())
    assert table.precision["rich"] == pytest.approx(1 - held.bad[held.income > 3000].mean())


@pytest.mark.parametrize("target, decision", [("region", "North"), ("income", 5.0)])
def test_gates_in_other_tasks(loans, quick, target, decision):
    with pytest.raises(mlkit.MlkitError, match="needs decision="):
        quick(loans, target, rules=[Rule("r", "owner", "block")])
    model = quick(loans, target, rules=[Rule("r", "owner", "block", decision=decision)])
    assert (
        set(model.predict(loans)[loans.owner]) == {decision} and len(model.decide(loans[:9], reasons=1)) == 9
    )


@pytest.mark.parametrize("step", STEPS[:1] + STEPS[2:] + [mlkit.Cross(["region", "plan"], most=4)], ids=repr)
def test_steps_in_a_pipeline(loans, step):
    X = noted(loans).drop(columns="bad").set_axis(loans.index + 5)
    pipeline = clone(make_pipeline(mlkit.Transformer(step))).set_output(transform="pandas").fit(X, loans.bad)
    frame = pipeline.transform(X)
    assert frame.index.equals(X.index) and list(frame) == list(pipeline.get_feature_names_out())
    assert set(frame) - set(X) and isinstance(
        pipeline.set_output(transform="polars").transform(X), pl.DataFrame
    )


def test_bins_equal_pandas_and_a_cross_is_capped(loans):
    for step, theirs in [(mlkit.Bins("income", 4, "width"), pd.cut), (mlkit.Bins("income", 4), pd.qcut)]:
        ours = mlkit.Transformer(step).fit_transform(loans)["income bin"]
        assert pd.crosstab(ours, theirs(loans.income, 4)).max(axis=1).sum() >= len(loans) - 3
    crossed = mlkit.Transformer(mlkit.Cross(["shop", "region"], most=7)).fit_transform(loans)["shop × region"]
    assert crossed.nunique() == 8 and "(other)" in set(crossed)


@pytest.mark.parametrize("target", ["bad", "region", "income"])
def test_reasons_add_up(loans, new, target):
    model = mlkit.train(
        noted(loans), target, recipe={"derived": {"x": "children + owner"}, "steps": STEPS[2:3]}
    )
    rows = noted(new).assign(bad=0)
    total = model.learner.calibration.apply(model.explain(rows).to_frame().sum(axis=1).to_numpy())
    if model.task == "regression":
        assert np.allclose(total, model.predict(rows), rtol=1e-5)
    else:
        logs = np.log(model.predict_proba(rows))
        assert np.allclose(
            total,
            logs[:, 1] - logs[:, 0] if target == "bad" else logs.max(axis=1) - logs.mean(axis=1),
            atol=1e-5,
        )


def test_rare_words_stay_out_of_the_file_and_noise_text_scores_as_noise(quick):
    rng = np.random.default_rng(0)
    notes = [
        " ".join(f"w{n}" for n in rng.integers(0, 600, 8)) + " Zebedee" * (at < 4) for at in range(1_500)
    ]
    model = quick(pd.DataFrame({"note": notes}), rng.integers(0, 2, 1_500), holdout=0)
    assert not any("zeb" in term for term in model.learner.encoding.steps[0].lexicons_[0].terms)
    assert model.evaluation.score < 0.56


def test_no_weak_segments_in_noise():
    rng = np.random.default_rng(0)
    assert mlkit.weak_segments(pd.DataFrame(rng.normal(size=(3_000, 8))), rng.random(3_000) < 0.2).empty


def test_crossing_a_number_says_what_to_do(loans):
    with pytest.raises(mlkit.MlkitError, match="'income' holds numbers.*cross 'income bin'"):
        mlkit.Transformer(mlkit.Cross(["region", "income"])).fit(loans)


def test_a_misspelt_metric_fails_where_the_recipe_is_written():
    with pytest.raises(mlkit.MlkitError, match="Did you mean 'roc_auc'"):
        mlkit.Recipe(metric="rocauc")
