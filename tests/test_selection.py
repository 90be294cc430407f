"""Selection keeps the real columns in any order, and the catalog counts each change of definition."""

from datetime import UTC, datetime

import numpy as np
import pandas as pd
import pytest

import mlkit
from mlkit.features.catalog import Entry
from mlkit.features.selection import unimportant

REAL = {f"x{n}" for n in range(5)}


def five_of_fifty(seed, task="binary"):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(size=(2_000, 50))).add_prefix("x")
    signal = X.iloc[:, :5] @ [1, 0.9, 0.8, 0.7, 0.6] + rng.logistic(size=2_000)
    return X, {"binary": signal > 0, "regression": signal, "multiclass": pd.qcut(signal, 3, list("abc"))}[
        task
    ]


@pytest.mark.parametrize(
    "seed, task", [*((seed, "binary") for seed in range(10)), (0, "regression"), (0, "multiclass")]
)
def test_five_real_columns_among_fifty(seed, task):
    selection = mlkit.select(*five_of_fifty(seed, task), seed=seed)
    assert REAL <= set(selection.kept) and len(selection.kept) <= 8
    assert len(selection.dropped) == 50 - len(selection.kept) and all(selection.dropped.values())


def test_survivors_do_not_depend_on_column_order():
    X, y = five_of_fifty(0)
    X = X.assign(twin=X.x0 + 0.05 * X.x9, scaled=3 * X.x1)
    first, *others = (mlkit.select(X.sample(frac=1, axis=1, random_state=seed), y).kept for seed in range(3))
    assert (
        all(kept == first for kept in others)
        and len({"x0", "twin"} & set(first)) == len({"x1", "scaled"} & set(first)) == 1
    )


def test_correlated_column_that_the_score_needs_is_put_back():
    X, _ = five_of_fifty(0)
    X = X.iloc[:, :8].assign(x1=X.x0 + 0.6 * X.x1)
    selection = mlkit.select(X, 3 * (X.x1 - X.x0) > np.random.default_rng(9).logistic(size=2_000))
    assert {"x0", "x1"} <= set(selection.kept) and len({"x0", "x1"} & set(selection.put_back)) == 1


def test_selected_model_asks_only_for_survivors(quick, tmp_path):
    X, y = five_of_fifty(1)
    quick(X, y, select=True, keep="x49").save(tmp_path / "m")
    model = mlkit.load(tmp_path / "m")
    assert REAL | {"x49"} <= set(model.features) == set(model.selection.kept)
    assert (model.predict_proba(X[model.features]) == model.predict_proba(X)).all()
    assert set(model.catalog.unused().index) == set(X) - set(model.features)


def test_version_counts_changes_of_definition_only(tmp_path):
    first, later = datetime(2024, 1, 1, tzinfo=UTC), datetime(2025, 1, 1, tzinfo=UTC)
    measured = {
        'a "收入"\n': Entry(definition="number", coverage=1.0),
        "b": Entry(definition="x / y"),
        "gone": Entry(),
    }
    mlkit.Catalog({"b": {"owner": "risk"}}).updated(measured, first).save(tmp_path / "c.toml")
    old = mlkit.Catalog.from_toml(tmp_path / "c.toml")
    new = old.updated(
        {'a "收入"\n': Entry(definition="number", coverage=0.5), "b": Entry(definition="x / z")}, later
    )
    assert [(e.version, e.changed[:4], e.owner) for e in new.features.values()] == [
        (1, "2024", ""),
        (2, "2025", "risk"),
        (1, "2024", ""),
    ]
    assert set(old.diff(new).what) == {"coverage", "definition", "version", "unused"} and old.diff(old).empty


def test_coverage_within_a_subgroup(loans):
    table = loans.assign(income=loans.income.where(loans.owner))
    entry = mlkit.train(
        table, "bad", recipe={"trials": 1, "catalog": {"subgroup": "owner"}}
    ).catalog.features["income"]
    assert (entry.coverage, entry.subgroup_coverage) == (pytest.approx(loans.owner.mean(), abs=1e-4), 1)


def test_a_tiny_share_is_not_reported_as_zero():
    reasons = unimportant(pd.Series({"a": 0.9999, "b": 0.0001}), 0.95)
    assert reasons["b"].startswith("it has under 0.1% of the importance")
