"""Expressions mean what SQL means by them, and nothing that is typed can run code or crash."""

import sqlite3

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import mlkit
from mlkit.core.expressions import parse
from mlkit.data.formulas import Formulas, compute

rng = np.random.default_rng(0)
TABLE = pd.DataFrame(
    {"a": rng.integers(-2, 3, 60) * 1.0, "b": rng.integers(0, 3, 60) * 1.0, "c": rng.choice(list("xyz"), 60)}
)
TABLE = TABLE.mask(rng.random(TABLE.shape) < 0.2)
DATED = TABLE.assign(d=pd.date_range("2024-02-28", periods=60, freq="7h").where(TABLE.b.notna()))
COLUMNS = Formulas.learn(DATED, {name: name for name in DATED}).schema.conform(DATED).columns


def joined(parts, operators):
    return st.tuples(parts, st.sampled_from(operators), parts).map(lambda three: "({} {} {})".format(*three))


NUMBERS = st.recursive(
    st.sampled_from(["a", "b", "1.0", "0.0", "-2.0"]),
    lambda n: joined(n, "+-*/") | n.map("abs({})".format),
    max_leaves=4,
)
TESTS = joined(NUMBERS, ["<", "<=", "==", "!=", ">"]) | st.sampled_from(
    ["(c == 'x')", "(c != 'y')", "(c in ('x', 'z'))", "(a not in (1, 2))", "(c is None)", "(a is not None)"]
)
CONDITIONS = st.recursive(TESTS, lambda c: joined(c, ["and", "or"]) | c.map("(not {})".format), max_leaves=5)


@settings(max_examples=150)
@given(CONDITIONS | NUMBERS)
def test_same_as_sqlite(text):
    database = sqlite3.connect(":memory:")
    TABLE.to_sql("t", database)
    theirs = np.array(
        database.execute(f"select {text.replace('None', 'null')} from t").fetchall(), dtype=float
    )
    database.close()
    np.testing.assert_allclose(compute(text, COLUMNS), theirs[:, 0])
    np.testing.assert_array_equal(compute(repr(parse(text)), COLUMNS), compute(text, COLUMNS))


WORDS = (
    "a b c d `c` 1 0 -1 1e308 9**9 1j 'x' '2024-03-01' b'x' None True ... ( ) [ ] , + - * / ** % < == != "
    "in not is and or . if else lambda : = & ` ' # \n \0 \ud800 "
    "missing( fill( log( min( year( hour( contains( __import__("
).split(" ")
ANYTHING = st.recursive(
    st.sampled_from(["a", "c", "d", "0", "1e30", "'x'", "'2024-03-01'", "True"]),
    lambda e: (
        joined(e, ["+", "-", "*", "**", "%", "<", "==", "and", "or"])
        | st.tuples(st.sampled_from(["missing", "log", "year", "weekday", "not ", "-"]), e).map(
            lambda p: "({}({}))".format(*p)
        )
        | st.tuples(st.sampled_from(["fill", "max", "contains"]), e, e).map(lambda p: "{}({}, {})".format(*p))
        | st.tuples(e, st.sampled_from(["[]", "[1]", "['x', 1]", "['2024-03-01']"])).map(
            lambda p: "({} in {})".format(*p)
        )
    ),
    max_leaves=5,
)


@settings(max_examples=1_500)
@given(ANYTHING | st.lists(st.sampled_from(WORDS), max_size=8).map(" ".join) | st.text(max_size=20))
def test_every_input_gives_a_value_or_our_error(text):
    try:
        values = compute(text, COLUMNS)
    except mlkit.MlkitError as error:
        assert "\n" not in str(error)
    else:
        assert values.shape == (60,) and not np.isinf(values).any()


HUGE = {
    "brackets": "(" * 100_000,
    "minuses": "-" * 100_000 + "1",
    "long sum": "a" + "+a" * 50_000,
    "long number": "9" * 100_000,
    "doubling chain": "(1 < " * 60 + "a" + " < 2)" * 60,
    "quotes": "'\\" * 100_001,
    "code": "__import__('os').getcwd()",
    "escape": "a) + (b",
}


@pytest.mark.parametrize("kind", HUGE)
def test_refused(kind):
    with pytest.raises(mlkit.MlkitError):
        compute(HUGE[kind], COLUMNS)


def test_long_list_dates_and_awkward_names():
    table = DATED.rename(columns={"a": "a's 收入"})
    made = mlkit.derive(
        table,
        listed=f"c in {[*map(str, range(100_000)), 'X ']}",
        named="`a's 收入` + 1",
        late="d - '2024-03-01' >= 0.5 and weekday(d + 1) != 6",
        tower="9 ** 9 ** 9 ** 9",
    )
    assert (
        (made.listed == 1).equals(table.c == "x")
        and made.named.equals(TABLE.a + 1)
        and made.tower.isna().all()
    )
    assert (made.late == 1).equals((table.d >= "2024-03-01 12:00") & (table.d.dt.day_of_week != 5))
