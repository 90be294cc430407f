"""History features equal a loop over the rows, and never see the future."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import mlkit
from mlkit.features.timeline import Timeline

START, MINUTE = pd.Timestamp("2024-01-01"), pd.Timedelta("1min")
KEYS, MINUTES = st.sampled_from(["a", "b", "c", None]), st.integers(0, 12)
EVENTS = st.lists(
    st.tuples(KEYS, MINUTES, st.none() | st.floats(-1e6, 1e6), st.sampled_from(["x", "y", None])), max_size=25
)


def log_of(events):
    log = pd.DataFrame(events, columns=["key", "at", "amount", "shop"]).astype({"amount": float, "at": int})
    return log.assign(at=START + log["at"] * MINUTE)


def history(delay, where=None):
    delay = f"{delay}min" if delay else None
    return mlkit.History("key", "at", ["3min", "all"], "amount", "amount", "shop", delay=delay, where=where)


def by_loop(rows, log, delay):
    lines = []
    for key, at in zip(rows.key, rows["at"], strict=True):
        known, line = log[(log.key == key) & (log["at"] < at - delay * MINUTE)], []
        for events in (known[known["at"] >= at - (delay + 3) * MINUTE], known):
            line += [len(events), events.amount.sum(), events.amount.mean(), events.shop.nunique()]
        line.append((at - known["at"].max()) / pd.Timedelta("1D") if len(known) else np.nan)
        lines.append([np.nan] * 9 if pd.isna(key) else line)
    return np.array(lines).reshape(-1, 9)


@settings(max_examples=60)
@given(EVENTS, st.none() | EVENTS, st.sampled_from([0, 2]), st.booleans())
def test_equals_a_loop(events, asked, delay, filtered):
    log = log_of(events)
    rows = log if asked is None else log_of(asked)[["key", "at"]]
    definition = history(delay, "shop == 'x'" if filtered else None)
    ours = definition.add(rows.set_axis([0] * len(rows)), None if asked is None else log)[definition.names()]
    np.testing.assert_allclose(
        ours, by_loop(rows, log[log.shop == "x"] if filtered else log, delay), atol=1e-6
    )


@given(EVENTS, EVENTS, st.sampled_from([0, 2]))
def test_future_events_change_nothing(events, more, delay):
    rows = log_of([(key, at, 0, "x") for key in "abc" for at in (5, 12)])[["key", "at"]]
    future = [(key, 12 - delay + at, amount, shop) for key, at, amount, shop in more]
    assert history(delay).add(rows, log_of(events)).equals(history(delay).add(rows, log_of(future + events)))


def test_times_too_wide_for_one_line():
    rng = np.random.default_rng(0)
    keys, times = rng.integers(0, 40, 500), rng.integers(-(2**58), 2**58, 500)
    line = Timeline.of(keys, times)
    assert line.line[2] < 40
    expected = [
        ((keys < key) | (keys == key) & (times < time - 2**56)).sum()
        for key, time in zip(line.keys, line.times, strict=True)
    ]
    assert line.before(line, 2**56).tolist() == expected


def test_keys_match_across_types_and_columns():
    log = pd.DataFrame({"card": [17.0, 17, 18, None], "shop": list("xyxx"), "at": "2024-01-01"})
    rows = pd.DataFrame({"Card": ["17 ", "0018", "19"], "shop": "x", "at": "28/01/2024"})
    assert mlkit.History("card", "at", "30D").add(rows, log).events_count_30D.tolist() == [2, 1, 0]
    assert mlkit.History(["card", "shop"], "at", "30D").add(rows, log).events_count_30D.tolist() == [1, 1, 0]
    with pytest.raises(mlkit.MlkitError, match="missing date.*row 1"):
        mlkit.History("card", "at").add(rows, log.assign(at=None))


def test_classics_count_each_key_once_and_one_purchase_is_not_loyalty():
    log = pd.DataFrame(
        {"key": ["web", "web ", *"abcdefgh"], "at": START + np.arange(10) * MINUTE, "amount": 1}
    )
    assert mlkit.most_popular(log, "key", "at", as_of="2024-01-02").sum() == 10
    table = mlkit.rfm(log, "key", "at", "amount", as_of="2024-01-02")
    assert table.money.sum() == 10 and set(table.segment[table.frequency == 1]) <= {"new", "lapsing", "lost"}


def test_macd_by_key_in_any_order():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(
        {"key": rng.integers(0, 3, 90), "at": START + np.arange(90) * MINUTE, "x": rng.normal(size=90)}
    )
    gap = table.groupby("key").x.transform(
        lambda x: (x.ewm(span=12, adjust=False).mean() - x.ewm(span=26, adjust=False).mean()).shift()
    )
    np.testing.assert_allclose(
        mlkit.macd(table.sample(frac=1, random_state=0), "x", "at", key="key").macd.sort_index(), gap
    )
