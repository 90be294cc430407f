"""A brief's population, label window and sensitive columns hold in training, in use and after reloading."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import lognorm

import mlkit
from mlkit.data.simulator import AS_OF, DELAY_SPREAD, MEDIAN_DELAY_DAYS
from mlkit.framing.target import learn_target
from mlkit.operations.cli import main
from mlkit.operations.study import prepare

TABLE = mlkit.simulate(6_000).applications
BRIEF = mlkit.Brief(
    problem="<b>Stop fraud</b>",
    eligibility={"sanctions": "prior_check == 'sanctions'", "checks": "prior_check != 'passed'"},
    label_date="fraud_reported_at",
    label_window="30D",
    as_of=AS_OF,
    sensitive=["age", "region"],
)
ELIGIBLE, OLD = TABLE.prior_check == "passed", TABLE.applied_at <= AS_OF - pd.Timedelta("30D")
WITHIN = TABLE.fraud_reported_at - TABLE.applied_at <= pd.Timedelta("30D")


@pytest.fixture(scope="module")
def framed(quick, tmp_path_factory):
    path = tmp_path_factory.mktemp("framed") / "m"
    quick(TABLE, "fraud", brief=BRIEF).save(path)
    return mlkit.load(path)


@pytest.mark.parametrize("seed", range(3))
def test_window_recovers_the_true_delay(seed):
    table = mlkit.simulate(60_000, seed=seed, dirty=False).applications
    for share in (0.5, 0.95):
        found = mlkit.label_maturity(table, "applied_at", "fraud_reported_at", share=share).window
        assert found == pytest.approx(lognorm(DELAY_SPREAD, scale=MEDIAN_DELAY_DAYS).ppf(share), rel=0.12)


@pytest.mark.parametrize("table", [TABLE, TABLE.drop(columns="fraud")], ids=["given", "built"])
def test_target_is_the_event_within_the_window(table):
    study = prepare(table, "fraud", brief=BRIEF)
    assert study.features.index.equals(TABLE.index[ELIGIBLE & OLD])
    assert (study.outcome.y == WITHIN[ELIGIBLE & OLD]).all()


def test_labels_after_the_as_of_date_are_unknown():
    then = pd.Timestamp("2024-01-01")
    past = TABLE.assign(fraud_reported_at=TABLE.fraud_reported_at.where(TABLE.fraud_reported_at <= then))
    first, second = (
        mlkit.mature_labels(t, "applied_at", "fraud_reported_at", as_of=then) for t in (TABLE, past)
    )
    assert first.equals(second) and first[TABLE.applied_at > then].isna().all()


def test_gap_before_the_holdout():
    study = prepare(
        TABLE,
        "fraud",
        brief={"label_date": "fraud_reported_at", "label_window": pd.Timedelta("40D"), "gap": True},
    )
    split, when = study.split(), study.features.applied_at
    assert 40 <= (when.iloc[split.holdout].min() - when.iloc[split.fit].max()).days <= 41


def test_a_short_window_does_not_hide_a_leak(framed):
    assert framed.findings.columns("leak") == ["case_status"] and framed.evaluation.score < 0.9


def test_waterfall_charges_each_row_to_its_first_exclusion(framed):
    counts = TABLE.prior_check.value_counts()
    assert framed.waterfall.to_frame().removed.tolist() == [
        0,
        counts["sanctions"],
        counts["identity"],
        (ELIGIBLE & ~OLD).sum(),
    ]


def test_the_same_gate_applies_when_scoring(framed):
    shouted = TABLE.assign(prior_check=TABLE.prior_check.str.upper())[framed.features]
    decided = framed.decide(shouted)
    assert (
        decided.rule.fillna("").tolist()
        == TABLE.prior_check.map({"passed": "", "sanctions": "sanctions", "identity": "checks"}).tolist()
    )
    assert (
        decided.decision.isna().equals(~ELIGIBLE)
        and framed.predict(shouted).tolist() == decided.decision.to_numpy(object, na_value=None).tolist()
    )
    assert framed.decide(shouted[~ELIGIBLE].iloc[0].to_dict()).rule[0] == decided.rule[~ELIGIBLE].iloc[0]


def test_evaluate_uses_eligible_mature_rows(framed):
    result = framed.evaluate(TABLE, as_of=AS_OF)
    rows = ELIGIBLE & OLD
    theirs = mlkit.evaluate(WITHIN[rows], framed.predict_proba(TABLE[rows]), threshold=framed.threshold)
    assert result.metrics == theirs.metrics and result.by("region").rows.sum() == rows.sum()


def test_sensitive_columns_are_sliced_and_never_learned(framed):
    assert not {"age", "region", "fraud_reported_at"} & set(framed.features)
    assert set(framed.evaluation.by("region").index) == {"North", "South", "East", "West"}
    assert framed.brief == BRIEF and "<b>" not in framed.brief._repr_html_()
    with pytest.raises(mlkit.MlkitError, match="'age'.*sensitive"):
        mlkit.train(TABLE, "fraud", brief=BRIEF, recipe={"derived": {"old": "age > 60"}})


@pytest.mark.parametrize(
    "written, classes",
    [(["Aa", "AA", "B"], 3), (["AA", "Aa", "aa"], 3), (["Y", "y", "N"], 2), (["bad", "BAD", "ok"], 2)],
)
def test_case_separates_grades_but_not_words(written, classes):
    target, _ = learn_target(pd.Series(written * 50, name="grade"))
    assert len(target.classes) == classes


def test_labels_of_ineligible_rows_make_no_class(quick):
    table = TABLE.assign(fraud=np.where(ELIGIBLE, np.where(TABLE.fraud, "bad", "good"), "declined"))
    assert list(quick(table, "fraud", brief={"eligibility": BRIEF.eligibility}).classes_) == ["bad", "good"]


def test_stopped_column_is_left_out_and_a_late_one_stays(quick):
    model = quick(TABLE.assign(debt=TABLE.debt.where(TABLE.applied_at < "2024-10-01")), "fraud")
    assert model.findings.columns("stopped") == ["debt"] and "debt" not in model.features
    assert model.findings.columns("starts_late") == ["vendor_score"] and "vendor_score" in model.features


def test_one_file_configures_the_command(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    TABLE.to_csv("t.csv", index=False)
    settings = """
        brief = { use = "action", sensitive = "age", label_date = "fraud_reported_at" }
        recipe = { trials = 1, cleaning.valid.debt = [0, inf], steps = [{ kind = "Bins", columns = "debt" }] }
        policy.threshold = 0.3
        rules = [{ name = "new email", when = "email_age_days < 10", action = "block" }]
    """
    (tmp_path / "c.toml").write_text(settings, encoding="utf-8-sig")
    assert main("train t.csv --target fraud --config c.toml --out m".split()) == 0
    model = mlkit.load("m")
    assert (model.brief.use, model.threshold, model.classes_.tolist()) == ("action", 0.3, [0, 1])
    assert (model.decide("t.csv").rule == "new email").sum() == (TABLE.email_age_days < 10).sum()


@pytest.mark.parametrize("target", [None, "fraud", "channel", "debt"])
@pytest.mark.parametrize("time", ["auto", None])
def test_profile_draws_for_every_task(target, time):
    table = TABLE[:1_000].rename(columns={"age": "$a_{$"})
    view = mlkit.profile(table, target, time, agent="region")
    assert view.to_frame().filled[
        "vendor_score" if "vendor_score" in view.to_frame().index else "income"
    ] == pytest.approx((table.income != "?").mean())
    view.plot(["$a_{$", "applied_at"]).canvas.draw()
