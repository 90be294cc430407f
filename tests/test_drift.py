"""Drift is found where it is and nowhere else, and the pages say what the model holds."""

import json
import re
from base64 import b64decode

import numpy as np
import pandas as pd
import pytest
from conftest import draw_loans

import mlkit
from mlkit.operations.cli import main

RNG = np.random.default_rng(0)
NORMAL, LEVELS = RNG.normal(size=(2, 5_000)), RNG.choice(list("abc"), (2, 5_000))
MOVED = {
    "shift and outlier": (NORMAL[0], np.r_[NORMAL[1][1:] + 1, 1e6]),
    "half missing": [np.where(RNG.random(5_000) < share, np.nan, NORMAL[0]) for share in (0.01, 0.5)],
    "all null": (NORMAL[0], [None] * 5_000),
    "category all null": (LEVELS[0], [None] * 5_000),
    "disjoint": (LEVELS[0], RNG.choice(list("xy"), 5_000)),
    "constant changes": (np.full(5_000, 0.1), np.full(5_000, 0.2)),
    "label changes": (["a"] * 5_000, ["b"] * 5_000),
    "zeros fill up": [NORMAL[0] ** 2 * (RNG.random(5_000) < share) for share in (0.02, 0.6)],
    "empty fills up": ([None] * 5_000, LEVELS[0]),
    "small levels": [[f"s{n}" for n in RNG.integers(0, most, 5_000)] for most in (100, 6)],
}
STILL = {
    "tiny shift": (RNG.normal(size=10**6), RNG.normal(0.01, size=10**6)),
    "one odd row": (np.zeros(100_000), np.r_[np.zeros(99_999), 5]),
    "one odd level": (["a"] * 100_000, ["a"] * 99_999 + ["b"]),
    "constant": (np.full(500, 0.1), np.full(500, 0.1, dtype=np.float32)),
    "spelling": (np.arange(5_000) % 7 * 1_000, [f"${n % 7 * 1_000:,}.00" for n in range(5_000)]),
    "thin levels": [[f"s{n}" for n in RNG.integers(0, 5_000, 20_000)] for _ in "ab"],
    "counter": (np.arange(5_000), np.arange(5_000, 10_000)),
    "running total": np.split(RNG.random(10_000).cumsum(), 2),
    "identifier": [[f"A{n}" for n in range(start, start + 5_000)] for start in (0, 5_000)],
    "time": [pd.date_range(start, periods=5_000, freq="h") for start in ("2023", "2024")],
}


@pytest.mark.parametrize("case", MOVED)
def test_drifted(case):
    tables = (
        pd.DataFrame({"x": values, "other": other}) for values, other in zip(MOVED[case], NORMAL, strict=True)
    )
    found = mlkit.drift(*tables).to_frame()
    assert dict(found.status) == {"x": "drifted", "other": "stable"} and np.isfinite(found.psi).all()


@pytest.mark.parametrize("case", STILL)
def test_stable(case):
    assert (
        mlkit.drift(*(pd.DataFrame({"x": values}) for values in STILL[case])).to_frame().status["x"]
        == "stable"
    )


@pytest.mark.parametrize("columns", [1, 20])
def test_small_samples_seldom_raise_an_alarm(columns):
    rng = np.random.default_rng(1)
    reports = (
        mlkit.drift(*rng.normal(size=(2, 200, columns))).to_frame()
        for _ in range(300 if columns == 1 else 100)
    )
    assert np.mean([(report.status != "stable").any() for report in reports]) <= 0.05


def test_psi_is_the_textbook_sum():
    then, now = (
        np.repeat(list("abc"), counts) for counts in ([50_000, 30_000, 20_000], [20_000, 30_000, 50_000])
    )
    assert mlkit.drift({"x": then}, {"x": now}).to_frame().psi["x"] == pytest.approx(
        2 * 0.3 * np.log(2.5), rel=1e-3
    )


@pytest.fixture(scope="module", params=[0, 1])
def world(request):
    table = mlkit.simulate(30_000, seed=request.param).applications
    table = table.assign(
        month=table.applied_at.dt.month, year=table.applied_at.dt.year, running=table.debt.cumsum()
    )
    brief = mlkit.Brief(eligibility={"checked": "prior_check != 'passed'"}, label_date="fraud_reported_at")
    past = table.applied_at < "2024-04"
    return mlkit.train(table[past], "fraud", brief=brief, recipe={"trials": 2}, keep="running"), table[~past]


def test_the_planted_drift_is_named_in_its_month_and_nothing_before(world):
    model, new = world
    before = model.monitor(new[new.applied_at < "2024-10"])
    assert (
        set(before.to_frame().status) == {before.score["status"]} == {"stable"}
        and before.verdict != "retrain"
    )
    monitoring = model.monitor(new)
    assert dict(monitoring.to_frame().query("status != 'stable'").since) == dict.fromkeys(
        ["channel", "requested_limit"], "2024-10"
    )
    assert "2024-12" not in monitoring.performance.periods  # its labels are not mature


def test_the_command_streams_to_the_same_answer(world, tmp_path, monkeypatch, capsys):
    model, new = world
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("mlkit.data.chunks.BLOCK", 300_000)
    model.save("m.mlkit")
    mlkit.write(new, "new.csv")
    assert main("monitor m.mlkit new.csv --json --out page.html".split()) == 1
    streamed, whole = json.loads(capsys.readouterr().out), model.monitor(new).to_dict()
    assert all(streamed[key] == whole[key] for key in ("verdict", "psi_by_period", "performance"))


def page_text(path):
    """A page's HTML with its pictures unpacked."""
    return re.sub(
        r'base64,([^"]*)', lambda found: b64decode(found[1]).decode(), path.read_text(encoding="utf-8")
    )


@pytest.mark.parametrize("target", ["bad", "grade", "income"])
def test_pages_keep_text_as_text_and_hold_no_rows(loans, target, tmp_path):
    name, ids = "<script>$收入$", [f"person{n}" for n in range(len(loans))]
    table = loans.rename(columns={"children": name}).assign(who=ids, region=loans.region + "<img>")
    rules = [mlkit.Rule("<b>list", f"who in {ids[:9]}")]
    mlkit.train(
        table, target, rules=rules, brief={"problem": "<i>x", "sensitive": "region"}, recipe={"trials": 1}
    ).save(tmp_path / "m")
    model = mlkit.load(tmp_path / "m")
    model.report(tmp_path / "a.html")
    model.monitor(table.assign(**{name: 9})).report(tmp_path / "b.html")
    for page in map(page_text, tmp_path.glob("*.html")):
        assert "&lt;script&gt;" in page and not re.search(r"<script|<b>list|<i>|<img>|person\d", page)
        assert not re.search(r'(src|href)="(?!data:|#)', page)
    assert "not supplied" in page_text(tmp_path / "a.html") and (tmp_path / "a.html").stat().st_size < 2e6


def test_one_threshold_in_the_document_and_its_plots(loans, quick, tmp_path):
    quick(loans, "bad", policy={"threshold": 0.055}).report(tmp_path / "a.html")
    assert page_text(tmp_path / "a.html").count("threshold 0.055") >= 4


def test_the_recorded_call_makes_the_same_model(loans):
    rules = [mlkit.Rule("large family", "children > 2", "block")]
    model = mlkit.train(
        loans, "bad", ignore="plan", seed=3, rules=rules, recipe={"trials": 1}, policy={"beta": 2}
    )
    assert (
        eval(model.lineage[0].call, {"mlkit": mlkit, "data": loans, "model": model}).version == model.version
    )


@pytest.fixture(scope="module")
def gated(loans, quick):
    rules, brief = [mlkit.Rule("rich", "income > 4000", "block")], {"eligibility": {"big": "children > 2"}}
    later = draw_loans(12_000, seed=2)
    return quick(loans, "bad", rules=rules, brief=brief), later.assign(
        opened=later.opened + pd.Timedelta(weeks=60)
    ).drop(columns="bad")


def test_rules_that_swallow_the_rows_are_seen(gated):
    model, later = gated
    assert model.monitor(later).verdict == "fine"
    swallowed = model.monitor(later.assign(income=later.income.mask(later.opened >= "2025-02", 1e6)))
    assert swallowed.verdict == "retrain" and "rules decide has drifted since 2025-02" in swallowed.reasons[0]
    assert model.monitor(later.assign(children=3)).verdict == "retrain"


def test_small_periods_and_past_trouble_are_not_missed(gated):
    model, later = gated
    last_week, may = later.opened > later.opened.max() - pd.Timedelta("10D"), later.opened.dt.month == 5
    assert (
        model.monitor(
            later.assign(income=later.income.mask(last_week, later.income / 2)), period="day"
        ).verdict
        == "retrain"
    )
    recovered = model.monitor(later.assign(income=later.income.mask(may, later.income / 2)))
    assert recovered.verdict == "watch" and any(
        "drifted in 2024-05" in reason for reason in recovered.reasons
    )


def test_a_counter_or_a_date_that_collapses_has_drifted():
    then = pd.DataFrame({"at": pd.date_range("2024", periods=500), "rate": np.linspace(1, 1.2, 500)})
    then["joined"] = then["at"] - pd.to_timedelta(RNG.integers(0, 900, 500), "D")
    found = mlkit.drift(then, then.assign(rate=-999, joined=pd.Timestamp(0)), time="at").to_frame()
    assert dict(found.status) == {"rate": "drifted", "joined": "drifted", "at": "stable"}
    ordered = {"amount": np.sort(NORMAL[0])}
    assert mlkit.drift(ordered, {"amount": ordered["amount"] + 100}).to_frame().status["amount"] == "drifted"


@pytest.mark.parametrize("dtype", [object, "string", "category"])
def test_strays_are_counted_as_missing(loans, dtype):
    then = loans[["income", "opened", "region"]]
    now = then.astype(str).set_axis([0] * len(then))
    now.iloc[:3, 0], now.iloc[5, 1], now.iloc[6, 0] = "lots", "soon", "N/A"
    now = now.astype(dtype)
    before, found = now.copy(), mlkit.drift(then, now)
    assert found.strays == {"income": 3, "opened": 1} and set(found.to_frame().status) == {"stable"}
    assert found.bins("income").current["(missing)"] == 4 / len(now)
    assert "'income' has 3 unreadable values" in repr(found) and now.equals(before)


def test_a_monitor_adds_up_the_strays_of_every_chunk(gated, tmp_path, monkeypatch, capsys):
    model, later = gated
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("mlkit.data.chunks.BLOCK", 100_000)
    slips = later.index % 4_000 == 7
    dirty = later.assign(
        income=later.income.astype(object).mask(slips, "lots"),
        children=later.children.astype(object).mask(later.index == 9_000, "some"),
    )
    model.save("m.mlkit")
    dirty.to_csv("new.csv", index=False)
    assert main("monitor m.mlkit new.csv --json".split()) == 0
    streamed, whole = json.loads(capsys.readouterr().out), model.monitor(dirty).to_dict()
    assert streamed["strays"] == whole["strays"] == {"income": 3, "children": 1}
    assert streamed["verdict"] == "watch" and streamed["rows"] == len(later)
    with pytest.raises(mlkit.MlkitError, match="should hold numbers"):
        model.decide(dirty)
