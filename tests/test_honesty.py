"""The reported score is the one that holds: no flattery from noise, copies, counters, drift or leaks."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from sklearn import datasets

import mlkit
from mlkit.core.columns import Outcome
from mlkit.data.clock import Clock
from mlkit.data.splits import split_rows
from mlkit.operations.study import prepare


def plain(rows=2_000, seed=0):
    """Three honest columns, whose best possible AUC is about 0.8."""
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(rng.normal(size=(rows, 3)), columns=["a", "b", "c"])
    return table.assign(y=(table.a + 0.8 * table.b - 1.5 > rng.logistic(size=rows)).astype(int)), rng


def days(count, start="2022-01-01"):
    return pd.Timestamp(start) + pd.to_timedelta(np.asarray(count), "D")


@pytest.mark.parametrize("select", [False, True])
def test_noise_scores_as_noise(quick, select):
    covered = 0
    for rng in map(np.random.default_rng, range(6)):
        table = pd.DataFrame(rng.normal(size=(200, 500))).assign(
            shop=[f"s{n}" for n in rng.integers(0, 100, 200)]
        )
        low, high = quick(table, rng.integers(0, 2, 200), select=select).evaluation.interval
        covered += low < 0.5 < high
    assert covered >= 5


def test_random_category_scores_as_noise(quick):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(
        {"shop": [f"s{n}" for n in rng.integers(0, 100, 3_000)], "y": rng.integers(0, 2, 3_000)}
    )
    low, high = quick(table, "y").evaluation.interval
    assert low < 0.5 < high


@pytest.mark.parametrize("with_id", [False, True])
def test_copies_stay_on_one_side(quick, with_id):
    table = pd.concat([plain(600)[0]] * 4, ignore_index=True)
    table = table.assign(id=range(2_400)) if with_id else table
    split = prepare(table, "y").split()
    assert len(split.fit) + len(split.holdout) == 2_400 and not set(split.fit % 600) & set(
        split.holdout % 600
    )
    for fold in split.folds:
        assert not set(split.fit[fold.train] % 600) & set(split.fit[fold.validation] % 600)
    assert quick(table, "y").evaluation.score < 0.88


def test_rows_alike_by_chance_are_not_copies():
    table, rng = plain()
    assert prepare(table.assign(**{n: pd.qcut(table[n], 3, list("xyz")) for n in "abc"}), "y").groups is None


def test_groups(quick):
    table = plain(100)[0].assign(customer=np.arange(100) // 5)
    split = prepare(table, "y", group="customer").split()
    assert not set(split.fit // 5) & set(split.holdout // 5)
    for fold in split.folds:
        assert not set(split.fit[fold.train] // 5) & set(split.fit[fold.validation] // 5)


def test_time_decides_over_groups_and_new_ones_are_scored_apart(quick):
    table, rng = plain()
    table = table.assign(at=days(range(2_000)), customer=np.arange(2_000) // 10 + rng.integers(0, 60, 2_000))
    evaluation = quick(table, "y", group="customer").evaluation
    returning = table.customer[-evaluation.rows :].isin(table.customer[: -evaluation.rows]).sum()
    assert evaluation.by("group").rows.to_dict() == {
        "new": evaluation.rows - returning,
        "returning": returning,
    }


@given(st.integers(0, 10**6), st.integers(8, 200), st.sampled_from([0, 3]))
def test_no_cut_passes_through_a_timestamp(seed, moments, gap):
    rng = np.random.default_rng(seed)
    ticks = rng.integers(0, moments, 400).astype(float)
    split = split_rows(Outcome.of(rng.random(400) < 0.3, classes=2), clock=Clock(("t",), ticks), gap=gap)
    assert ticks[split.fit].max() + gap < ticks[split.holdout].min()
    assert all(ticks[split.fit[f.train]].max() < ticks[split.fit[f.validation]].min() for f in split.folds)


def test_large_table_is_split_80_10_10():
    split = prepare(plain(20_000)[0], "y").split()
    assert [len(rows) for rows in (split.train, split.validation, split.holdout)] == pytest.approx(
        [16_000, 2_000, 2_000], abs=3
    )


@pytest.mark.parametrize("dated", [False, True])
def test_holdout_changes_nothing_fitted(quick, dated):
    table = plain()[0].assign(**({"at": days(range(2_000))} if dated else {}))
    spoiled = table.copy()
    spoiled.loc[prepare(table, "y").split().holdout, "a"] = 1e9
    first, second = (quick(rows, "y", select=True) for rows in (table, spoiled))
    assert [t.saved for _, t in first.learner.members] == [
        t.saved for _, t in second.learner.members
    ] and first.threshold == second.threshold
    assert first.schema == second.schema
    assert_array_equal(first.learner.baseline.coefficients, second.learner.baseline.coefficients)


@pytest.mark.parametrize("step", ["ones", "gaps"])
def test_counter_is_left_out(quick, step):
    table, rng = plain()
    counter = 70_000 + (np.ones(2_000, int) if step == "ones" else rng.integers(1, 40, 2_000)).cumsum()
    model = quick(table.sort_values("y").assign(policy=counter), "y")
    assert model.findings.columns("identifier") == ["policy"] and model.evaluation.score < 0.88


def test_flip_in_the_last_period_shows(quick):
    table = plain(4_000)[0].assign(at=days(np.arange(4_000) // 10))
    table.loc[3_500:, ["a", "b"]] *= -1
    model = quick(table.sample(frac=1, random_state=0), "y")
    both = model.evaluation.by("time")
    assert model.evaluation.interval[1] < 0.5 < both.low["in time"] and model.findings.columns("time_gap")


def test_moving_event_rate_is_reported_and_a_steady_one_is_not(quick):
    table = plain(4_000)[0].assign(at=days(np.arange(4_000) // 10))
    assert not [found for found in quick(table, "y").findings if found.severity == "warning"]
    table.loc[(table.index > 3_500) & (table.index % 3 > 0), "y"] = 0
    assert quick(table, "y").findings.columns("rate_moved") == ["y"]


@pytest.mark.parametrize("late_name", ["status_date", "x"])
def test_bookings_lose_their_status_and_its_date(quick, late_name):
    table, rng = plain(4_000)
    arrival = days(rng.integers(0, 700, 4_000))
    change = np.where(table.y, -rng.integers(0, 120, 4_000), rng.integers(1, 8, 4_000))
    table = table.assign(
        arrival_year=arrival.year, arrival_month=arrival.month_name(), arrival_day=arrival.day
    )
    table["status"] = np.where(table.y, rng.choice(["Canceled", "No-Show"], 4_000), "Check-Out")
    table[late_name] = arrival + pd.to_timedelta(change, "D")
    model = quick(table, "y")
    assert set(model.findings.columns("leak")) == {"status", late_name} and model.evaluation.score < 0.88
    assert model.time == ["arrival_year", "arrival_month", "arrival_day"]


CLASS_LEAKS = {
    "reason code": lambda t, rng: {"x": pd.Series(rng.choice(list("pqr"), len(t))).where(t.y == 1)},
    "reason code with gaps": lambda t, rng: {
        "x": pd.Series(["p"] * len(t)).where((t.y == 1) & (t.index % 12 > 0))
    },
    "notes": lambda t, rng: {
        "x": pd.Series([f"case {n} was sent to recovery" for n in t.index]).where(t.y == 1)
    },
    "amount lost": lambda t, rng: {"x": t.y * rng.lognormal(5, 1, len(t))},
    "days overdue": lambda t, rng: {"x": rng.uniform(0, 90, len(t)) + 90 * t.y},
    "closing date": lambda t, rng: {"x": pd.Series(days(rng.integers(0, 99, len(t)))).where(t.y == 0)},
    "paid and due": lambda t, rng: {
        "due": (due := rng.lognormal(5, 2, len(t))),
        "paid": due * (1 - 0.1 * t.y),
    },
}


@pytest.mark.parametrize("rate", ["common", "rare"])
@pytest.mark.parametrize("kind", CLASS_LEAKS)
def test_class_leaks(kind, rate):
    table, rng = plain(6_000)
    table = table.assign(y=table.y * (table.index % 11 == 0)) if rate == "rare" else table
    leaks = CLASS_LEAKS[kind](table, rng)
    assert mlkit.audit(table.assign(**leaks), "y").left_out == dict.fromkeys(leaks, "leak")
    assert not mlkit.audit(table.assign(**leaks), "y", keep=list(leaks)).left_out


NUMBER_LEAKS = {
    "sum": lambda y, rng: {"casual": (part := rng.binomial(y, 0.2)), "registered": y - part},
    "difference": lambda y, rng: {"opening": (start := rng.normal(0, 5_000, len(y))), "closing": start + y},
    "product": lambda y, rng: {"area": (area := rng.lognormal(0, 1, len(y))), "unit price": y / area},
    "logarithm": lambda y, rng: {"x": np.log(y)},
    "rounded": lambda y, rng: {"x": (y / 7.3).round()},
}


@pytest.mark.parametrize("kind", NUMBER_LEAKS)
def test_numeric_leaks(kind):
    table, rng = plain()
    table["y"] = 1 + rng.poisson(200 * np.exp(table.a / 3 + rng.normal(0, 0.3, len(table))))
    leaks = NUMBER_LEAKS[kind](table.y, rng)
    assert mlkit.audit(table.assign(**leaks), "y").left_out == dict.fromkeys(leaks, "leak")


@pytest.mark.parametrize("load", [datasets.load_iris, datasets.load_wine, datasets.load_breast_cancer])
def test_strong_honest_tables_keep_every_column(load):
    for seed in range(10):
        report = mlkit.audit(load(as_frame=True).frame, "target", seed=seed)
        assert not report.left_out
        assert report.findings.columns("suspect") or load is datasets.load_wine


def test_strong_honest_columns_stay():
    table, rng = plain(5_000)
    walk, area = 500 + rng.normal(size=5_001).cumsum(), np.sort(rng.lognormal(5, 0.5, 5_000))
    tables = [
        table.assign(y=walk[1:], yesterday=walk[:-1]),
        table.assign(
            y=3_000 * area * rng.lognormal(0, 0.1, 5_000), area=area, rounded=(area * 9 + table.a).round()
        ),
        table.assign(flag=(table.y == 1) & (table.index % 60 == 0)),
        table.assign(seldom=table.a.where((table.y == 1) & (table.index % 60 == 0))),
        table.sort_values("a"),
    ]
    for honest in tables:
        assert not mlkit.audit(honest, "y").left_out


def test_meaningless_columns_go_in_any_order():
    table, rng = plain()
    table = table.assign(a_again=table.a, tier=rng.choice(list("pq"), 2_000), one=1, blank=np.nan)
    table = table.assign(
        tier_code=table.tier.str.upper() + "1",
        seldom=table.c.where(table.index % 200 == 0),
        odd=table.index % 250 == 0,
    )
    expected = {
        "a_again": "duplicate_column",
        "tier_code": "duplicate_column",
        "one": "constant",
        "blank": "empty",
    }
    for columns in (table.columns, table.columns[::-1]):
        assert mlkit.audit(table[columns], "y").left_out == expected | {
            "seldom": "nearly_empty",
            "odd": "nearly_constant",
        }


def test_which_date_is_the_time():
    table, rng = plain()
    at, other = days(rng.integers(0, 400, 2_000)), days(rng.integers(0, 400, 2_000))

    def clock(rows=table, time="auto", **dates):
        found = prepare(rows.assign(**dates), "y", time=time).clock
        return found and found.name

    assert clock() is None and clock(at=at, time=None) is None
    assert clock(date_of_birth=other, at=at) == clock(seen=other.where(table.index % 3 > 0), at=at) == "at"
    assert clock(other=other, at=at.sort_values()) == "at"
    assert clock(at=at, next_day=at + pd.Timedelta("1D")) in ("at", "next_day")
    assert (
        clock(year=at.year, month=at.month)
        == clock(year=at.year, month=at.month, time=["year", "month"])
        == ["year", "month"]
    )
    assert clock(t=at.as_unit("s").astype(int), time="t") == "t"
    assert clock(logged=days(400 * table.y + rng.integers(0, 400, 2_000))) is None
    with pytest.raises(mlkit.MlkitError, match="'at', 'other'.*time="):
        clock(at=at, other=other)
