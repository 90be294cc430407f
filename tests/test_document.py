"""What an auditor reads in a model's document adds up, and every figure in it is explained."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from conftest import draw_loans

import mlkit
from mlkit.core.findings import Finding
from mlkit.operations.background import findings_chapter, split_words
from mlkit.operations.evidence import breakdown, metric_table, sensitive_note, slice_table
from mlkit.operations.method import member_table, trial_blocks
from mlkit.operations.summary import binary_words


def document(model, folder):
    model.report(folder / "a.html")
    return (folder / "a.html").read_text(encoding="utf-8")


@pytest.mark.parametrize("rows, rate", [(2_285, 0.05), (777, 0.3), (1_601, 0.11), (200_000, 0.0003)])
def test_the_counts_in_the_summary_add_up(rows, rate):
    rng = np.random.default_rng(0)
    for _ in range(8):
        y = rng.random(rows) < rate
        meaning = binary_words(mlkit.evaluate(y, (y + 2 * rng.random(rows)) / 3, threshold=0.5)).meaning
        cases, events, flags, caught, alarms = map(int, re.findall(r"\d+", meaning.replace(",", "")))
        assert flags == caught + alarms and caught <= events and events >= 10
        assert events / cases == pytest.approx(y.mean(), rel=0.05)


@pytest.mark.parametrize(
    "target, policy",
    [("bad", {"beta": 2}), ("grade", None), ("income", None)],
    ids=["two", "three", "number"],
)
def test_every_metric_has_a_meaning(loans, quick, target, policy):
    assert metric_table(quick(loans, target, policy=policy)).meaning.all()


def test_a_column_that_is_a_sum_of_others_has_a_vif_in_words(quick, tmp_path):
    table = pd.DataFrame(np.random.default_rng(0).random((600, 3)), columns=["a", "b", "noise"])
    model = quick(table.assign(total=table.a + table.b, y=table.pop("noise") + table.a), "y")
    assert model.baseline.checks().figure.max() > 1e6
    page = document(model, tmp_path)
    assert "over 1,000" in page and not re.search(r">\d+,\d{3},\d{3}<", page)


def test_an_update_and_weights_beyond_one_are_explained(model, tmp_path):
    later = draw_loans(1_500, seed=5)
    updated = model.update(later.assign(opened=later.opened + pd.Timedelta(weeks=60)))
    updated = replace(updated, learner=replace(updated.learner, share=0.5))
    added = member_table(updated).part.str.contains("update 1")
    assert added.tolist() == [False] * len(model.learner.members) + [True, False]
    page = document(updated, tmp_path)
    assert "counted again" in page and "come on top" in page and "<th>Update 1</th>" in page


@pytest.mark.parametrize(
    "target, metric, name",
    [("bad", "roc_auc", "1 - roc_auc"), ("income", None, "rmse"), ("income", "mae", "mae")],
)
def test_the_trials_name_their_loss(loans, target, metric, name):
    model = mlkit.train(loans, target, recipe={"trials": 1, "metric": metric})
    held = 1 - model.evaluation.score if target == "bad" else model.evaluation.metrics[name]
    assert trial_blocks(model)[-1][name].min() == pytest.approx(held, rel=0.5)


def test_a_regression_in_tiny_units_is_not_rounded_to_nothing(loans, quick):
    model = quick(loans.assign(income=loans.income / 1e9), "income")
    assert (slice_table(model, "period").rmse > 0).all() and metric_table(model).model["mae"] > 0


def test_a_class_with_no_test_rows_is_untested_and_not_always_wrong():
    evaluation = mlkit.evaluate([0, 1, 2] * 30, np.tile(np.eye(3), (30, 1)))
    confusion = evaluation.confusion * [[0], [1], [1]]
    _, classes, note = breakdown(replace(evaluation, confusion=confusion))
    assert classes.index.tolist() == [1, 2] and note == "No test row has the label 0."


def test_many_findings_of_one_kind_are_counted_and_bury_no_other(model):
    noticed = [Finding("constant", "info", f"c{n}", f"c{n} is left out.") for n in range(500)]
    noticed.append(Finding("holdout", "info", None, "It has not seen the holdout."))
    _, counts, _, listed = findings_chapter(replace(model, noticed=tuple(noticed)))
    assert counts.findings.tolist() == [500, 1] and len(listed) == 501 and listed.code.iloc[3] == "holdout"


def test_a_rule_that_reads_a_sensitive_column_is_disclosed(loans, quick):
    rules = [mlkit.Rule("north", "region == 'North'", "block")]
    assert "does read 'region'" in sensitive_note(
        quick(loans, "bad", brief={"sensitive": "region"}, rules=rules)
    )
    assert "does read" not in sensitive_note(quick(loans, "bad", brief={"sensitive": "region"}))


def test_supplied_test_rows_are_not_called_a_random_or_dated_split(loans, quick, tmp_path):
    mlkit.write(other := draw_loans(200, seed=1), tmp_path / "2024.csv")
    for holdout in (other, tmp_path / "2024.csv"):
        assert "supplied" in split_words(quick(loans, "bad", holdout=holdout))
    assert split_words(quick(loans, "bad", holdout="60D")) == "By time, on 'opened'"
