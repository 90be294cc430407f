"""However a request is written, it gets the clean batch's scores or an error that names the cause."""

import json
import unicodedata
from io import StringIO

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

import mlkit

LABELS = ["region", "country", "grade", "plan", "shop"]


def reordered_levels(table):
    return table.assign(**{n: pd.Categorical(table[n], sorted(set(table[n]), reverse=True)) for n in LABELS})


def codes_as(kind):
    return lambda t: t.assign(plan=pd.Series([kind(v) if v.isdigit() else v for v in t.plan], dtype=object))


SAME = {
    "columns reordered": lambda t: t[t.columns[::-1]],
    "extra columns": lambda t: t.assign(remark="see notes", bad="?"),
    "names respelt": lambda t: t.rename(columns=lambda name: f" {name.upper()}"),
    "dicts": lambda t: t.to_dict("records"),
    "dict of lists": lambda t: t.to_dict("list"),
    "json": lambda t: json.loads(t.to_json(orient="records", date_format="iso")),
    "json by pandas": lambda t: pd.read_json(StringIO(t.to_json(date_format="iso"))),
    "nullable": lambda t: t.convert_dtypes(),
    "arrow": lambda t: t.convert_dtypes(dtype_backend="pyarrow"),
    "objects": lambda t: t.astype(object),
    "all text": lambda t: t.astype(str),
    "all categorical": lambda t: t.astype("category"),
    "levels reordered": reordered_levels,
    "polars": pl.from_pandas,
    "shouted": lambda t: t.assign(region=t.region.str.upper() + " "),
    "decomposed accents": lambda t: t.assign(region=[unicodedata.normalize("NFD", v) for v in t.region]),
    "codes as integers": codes_as(int),
    "codes as floats": codes_as(float),
    "money": lambda t: t.assign(income=t.income.map("${:,.2f}".format)),
    "decimal commas": lambda t: t.assign(income=t.income.map("{:.2f}".format).str.replace(".", ",")),
    "flags as words": lambda t: t.assign(owner=t.owner.map({True: "Yes", False: "no"})),
    "iso dates": lambda t: t.assign(opened=t.opened.dt.strftime("%Y-%m-%dT%H:%M:%S")),
    "day first": lambda t: t.assign(opened=t.opened.dt.strftime("%d/%m/%Y")),
    "month first": lambda t: t.assign(opened=t.opened.dt.strftime("%m/%d/%y")),
    "time zone": lambda t: t.assign(opened=t.opened.dt.tz_localize("UTC").dt.tz_convert("America/Lima")),
    "epoch milliseconds": lambda t: t.assign(opened=t.opened.dt.as_unit("ms").astype("int64")),
    "date objects": lambda t: t.assign(opened=t.opened.dt.date),
}


@pytest.mark.parametrize("change", SAME)
def test_same_scores(model, new, scores, change):
    assert_array_equal(model.predict_proba(SAME[change](new)), scores)


def test_every_column_moves_the_scores(model, new, scores):
    """Without this, the comparisons above could pass by ignoring a column."""
    for name in new:
        assert (model.predict_proba(new.assign(**{name: new[name].to_numpy()[::-1]})) != scores).any(), name


def test_one_row_alone(model, new, scores):
    for at, row in enumerate(new.head(20).to_dict("records")):
        for request in (row, [row], new.iloc[at], new.iloc[[at]], json.loads(json.dumps(row, default=str))):
            assert_array_equal(model.predict_proba(request), scores[[at]])


@pytest.mark.parametrize(
    "name, one, other", [("grade", "Aa", "AA"), ("country", "NA", None), ("country", "None", None)]
)
def test_real_levels_stay_apart(model, new, name, one, other):
    first, second = (model.predict_proba(new.head(50).assign(**{name: value})) for value in (one, other))
    assert abs((first - second)[:, 1].mean()) > 0.02


def test_training_day_order_settles_a_request(loans, new, quick):
    model = quick(loans.assign(opened=loans.opened.dt.strftime("%d/%m/%Y")), "bad")
    row = new.iloc[0].to_dict()
    written, april, march = (
        model.predict_proba(row | {"opened": day}) for day in ("01/04/2023", "2023-04-01", "2023-01-04")
    )
    assert (written == april).all() and (written != march).all()


def test_unknown_day_order_is_refused(model, new):
    with pytest.raises(mlkit.MlkitError, match="'opened' is ambiguous"):
        model.predict(new.head(1).assign(opened="01/04/2023"))


def test_index_and_order_are_kept(model, new, scores):
    index = pd.Index([7, 7, 3] * 50, name="case")
    decided = model.decide(new.set_axis(index), carry="shop")
    assert decided.index.equals(index) and decided.shop.tolist() == new.shop.tolist()
    assert_array_equal(decided.score, scores[:, 1])


def test_no_rows(model, new):
    for request in (new.head(0), []):
        assert model.predict_proba(request).shape == (0, 2) and len(model.predict(request)) == 0
        assert list(model.decide(request)) == list(model.decide(new))


@pytest.mark.parametrize("name", ["income", "children", "region", "opened", "owner"])
def test_every_kind_of_nothing_is_missing(model, new, name):
    row = new.iloc[0].to_dict()
    nothings = [np.nan, pd.NA, pd.NaT, "", *[np.inf, -np.inf, "?"] * (name in ("income", "children"))]
    for nothing in nothings:
        assert_array_equal(
            model.predict_proba(row | {name: nothing}), model.predict_proba(row | {name: None})
        )
    column = model.schema.conform(row | {name: None}).columns[name]
    assert column.codes == -1 if name == "region" else np.isnan(column)


def test_unseen_level_is_scored_counted_and_reported(model, new, scores):
    request = new.assign(region=["Atlantis"] * 7 + new.region[7:].tolist())
    with pytest.warns(mlkit.MlkitWarning, match="'region' has 7 rows.*'Atlantis'"):
        result = model.predict_proba(request)
    assert np.isfinite(result).all() and (result[7:] == scores[7:]).all()
    assert model.check(request).columns("unseen_level") == ["region"]


def test_absent_column_is_named_with_the_nearest(model, new):
    renamed = new.rename(columns={"income": "incomes"})
    for request in (renamed, renamed.iloc[0].to_dict()):
        with pytest.raises(mlkit.MlkitError, match="'income'.*Did you mean 'incomes'"):
            model.predict(request)


@pytest.mark.parametrize("name", ["income", "opened"])
def test_text_in_the_wrong_place_is_named(model, new, name):
    request = new.astype({name: object})
    request.loc[4, name] = "ask Sam"
    with pytest.raises(mlkit.MlkitError, match=f"'{name}'.*'ask Sam' in row 5"):
        model.predict(request)


@pytest.mark.parametrize("name", ["income", "region", "opened"])
def test_emptied_column(model, new, name):
    emptied = new.assign(**{name: None})
    for request in (emptied, emptied.head(100).to_dict("records")):
        with pytest.raises(mlkit.MlkitError, match=f"'{name}' is empty in all.*allow_empty"):
            model.predict(request)
    assert len(model.predict(emptied.head(99))) == 99
    assert len(model.predict(emptied, allow_empty=[name])) == 150
    assert model.check(emptied).columns("emptied") == [name]


def test_emptiness_is_judged_over_the_whole_input(model, new):
    request = pd.concat([new.assign(income=np.nan)] * 1_000 + [new.head(1)])
    assert len(model.predict(request)) == 150_001


def test_unused_columns_are_not_required(loans, new, quick):
    model = quick(loans.assign(blank=None, note="x", ticket=range(len(loans))), "bad", ignore=["shop"])
    littered = new.assign(blank="text", note=1.5, ticket="?", shop=[[1, 2]] * len(new))
    assert_array_equal(model.predict_proba(new.drop(columns="shop")), model.predict_proba(littered))


def test_request_is_left_untouched(model, new):
    request = new.assign(income=np.inf).head(5)
    before = request.copy(deep=True)
    model.decide(request)
    assert request.equals(before) and not request.attrs


@pytest.fixture(scope="module", params=["binary", "multiclass", "regression"])
def pair(request, loans, new, quick, tmp_path_factory):
    """A model of each task, the same after a save and load, and a request with gaps."""
    target = {"binary": "bad", "multiclass": "tier", "regression": "loss"}[request.param]
    noise = np.random.default_rng(0).normal(size=len(loans))
    loss = loans.children - np.log(loans.income) + (loans.grade == "Aa") + noise
    values = {"bad": loans.bad, "loss": loss, "tier": pd.qcut(loss, 3, labels=["a", "b", "c"])}[target]
    model = quick(loans.drop(columns="bad").assign(**{target: values}), target)
    path = tmp_path_factory.mktemp("pair") / "model.mlkit"
    model.save(path)
    gaps = new.drop(columns="owner").mask(np.random.default_rng(1).random((len(new), 8)) < 0.1)
    return model, mlkit.load(path), gaps.assign(owner=new.owner)


BACKENDS = [
    lambda t: t,
    SAME["nullable"],
    SAME["arrow"],
    SAME["objects"],
    SAME["all categorical"],
    SAME["polars"],
    SAME["dicts"],
]


@given(data=st.data(), backend=st.sampled_from(BACKENDS), size=st.integers(1, 60), reloaded=st.booleans())
def test_scores_ignore_order_backend_batch_size_and_reloading(pair, data, backend, size, reloaded):
    model, again, table = pair
    rows = data.draw(st.lists(st.integers(0, len(table) - 1), min_size=1, max_size=60))
    request = table.iloc[rows][data.draw(st.permutations(list(table)))]
    batches = [backend(request.iloc[at : at + size]) for at in range(0, len(rows), size)]
    decided = pd.concat(map((again if reloaded else model).decide, batches), ignore_index=True)
    pd.testing.assert_frame_equal(
        decided, model.decide(table).iloc[rows].reset_index(drop=True), check_exact=True
    )
