"""A file reads the same however it was saved, or the error names the cause."""

import csv
import gzip
import io
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pytest
import xlwt
from hypothesis import given
from hypothesis import strategies as st

import mlkit
from mlkit.data.levels import fold, fold_all, tidy, tidy_all
from mlkit.data.numbers import parse_number
from mlkit.data.reading import reading_findings

HEADER = ["town", "zip", "country", "amount", "count", "opened"]
ROWS = [
    ["Montréal", "02134", "NA", 1234.5, 12, pd.Timestamp("2024-03-04")],
    ["Côte, Nord", "10001", "FR", -20.25, 3400, pd.Timestamp("2024-03-13")],
    ['Le "Port"', "94105", "None", None, 7, pd.Timestamp("2024-12-01")],
    ["Orléans", "00501", "DE", 98765.75, 0, None],
]


def text(sep=",", end="\n", number="{}".format, date="%Y-%m-%d", gap="", above=(), below=(), **how):
    def cell(value):
        if value is None or isinstance(value, str):
            return gap if value is None else value
        return value.strftime(date) if isinstance(value, pd.Timestamp) else number(value)

    out = io.StringIO(newline="")
    rows = [*above, HEADER, *(list(map(cell, row)) for row in ROWS), *below]
    csv.writer(out, delimiter=sep, lineterminator=end, **how).writerows(rows)
    return out.getvalue()


def european(value):
    return f"{value:,}".translate(str.maketrans(",.", ".,"))


def zipped(files):
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return out.getvalue()


def workbook(*sheets):
    book, out = openpyxl.Workbook(), io.BytesIO()
    for rows in sheets:
        sheet = book.create_sheet()
        for row in rows:
            sheet.append(row)
    book.save(out)
    return out.getvalue()


def old_workbook():
    book, out = xlwt.Workbook(), io.BytesIO()
    sheet = book.add_sheet("Loans")
    for at, row in enumerate([HEADER, *ROWS]):
        for place, value in enumerate(row):
            sheet.write(at, place, value, xlwt.easyxf(num_format_str="DD/MM/YY" if place == 5 else "General"))
    book.save(out)
    return out.getvalue()


TABLE = pd.DataFrame(ROWS, columns=HEADER)
SAVED = {
    "plain": text(),
    "windows line ends": text(end="\r\n"),
    "old mac line ends": text(end="\r"),
    "no last line end": text().rstrip(),
    "tabs": text("\t"),
    "bars": text("|"),
    "semicolons and decimal commas": text(";", number=european, date="%d.%m.%Y"),
    "quoted decimal commas": text(number=european),
    "announced separator": "sep=;\n" + text(";"),
    "all quoted": text(quoting=csv.QUOTE_ALL),
    "thousands": text(number="{:,}".format),
    "swiss thousands": text(number=lambda n: f"{n:,}".replace(",", "'")),
    "spaced thousands": text(";", number=lambda n: european(n).replace(".", "\u202f")),
    "dollars": text(number=lambda n: f"${n:,} " if n >= 0 else f"(${-n:,})"),
    "percent": text(number="{}%".format),
    "exponents": text(number="{:.8E}".format),
    **{f"dates as {date}": text(date=date) for date in ("%d/%m/%Y", "%m/%d/%y", "%d-%b-%y", "%B %d, %Y")},
    **{f"missing as {gap}": text(gap=gap) for gap in ("NA", "n/a", "?", "-", "NULL", "#N/A", " ")},
    **{code: text().encode(code) for code in ("utf-8-sig", "utf-16", "utf-16-le", "cp1252", "latin-1")},
    "title": text(above=[["Loans by town"], ["Made:", "2025-01-01"], []]),
    "notes": text(below=[[], ["Source: simulated"], ["* provisional"]]),
    "total": text(below=[["Total", "", "", "99980", "3419", ""]]),
    "empty ends left off": text().replace(",\n", "\n"),
    "one extra separator": text().replace("-13\n", "-13,\n"),
    "units": text().replace("opened\n", "opened\n,,,EUR,pieces,\n"),
    "dashes for units": text().replace("opened\n", "opened\n,,,-,-,\n"),
    "code fence": f"```csv\n{text()}```\n",
    "blank rows": text().replace("\n", "\n\n") + ",,,,,\n",
    "blank columns": "".join(f",{line},,\n" for line in text().splitlines()),
    "gzip": gzip.compress(text().encode()),
    "zip": zipped({"loans.csv": text(), "__MACOSX/._loans.csv": "x"}),
    "json lines": TABLE.to_json(orient="records", lines=True, date_format="iso"),
    "parquet": TABLE.to_parquet(),
    "xlsx": workbook([HEADER, *ROWS]),
    "xlsx after a cover": workbook([["Cover"]], [["Title"], [], *([None, *row] for row in [HEADER, *ROWS])]),
    "xlsx of text": workbook(list(csv.reader(io.StringIO(text())))),
    "xls": old_workbook(),
}


@pytest.fixture
def read(tmp_path):
    def read(content, **options):
        (tmp_path / "file").write_bytes(content.encode() if isinstance(content, str) else content)
        return mlkit.read(tmp_path / "file", **options)

    return read


@pytest.mark.parametrize("way", SAVED)
def test_same_table(read, way):
    table = read(SAVED[way])
    assert [dtype.kind.replace("i", "f") for dtype in table.dtypes] == list("OOOffM")
    pd.testing.assert_frame_equal(table, TABLE, check_dtype=False, check_column_type=False)


@pytest.mark.parametrize(
    "content, message, option, value",
    [
        ("a,b\n01/02/2024,x\n03/04/2024,y\n", "dayfirst=.*--dayfirst", {"dayfirst": True}, "2024-02-01"),
        ("a\tb\n1,234\tx\n5,678\ty\n", "decimal=.*--decimal", {"decimal": ","}, "1.234"),
        ("a;b\n1.234;x\n5.678;y\n", "decimal=", {"decimal": ","}, "1234"),
        (workbook([["a", "b"], [1, 2]], [["a", "b"], [3, 4]]), "sheet=.*--sheet", {"sheet": "Sheet2"}, "3"),
    ],
    ids=["day order", "comma", "point", "sheet"],
)
def test_ambiguity_names_the_option_that_settles_it(read, content, message, option, value):
    with pytest.raises(mlkit.MlkitError, match=message):
        read(content)
    assert str(read(content, **option).a[0]).startswith(value)


REFUSED = {
    "empty": ("", "is empty"),
    "unquoted comma": ("a,b\n1,2\n3,4,5\n6,7\n", "Line 3 has 3 cells"),
    "cut short": ("a,b,c\n1,2,3\n4,5,6\n7,8", "Line 4 has 2 cells"),
    "unclosed quote": ('a,b\n1,x\n2,"y\n3,z\n4,w\n', "quote"),
    "two stray quotes": ('a,b\n1,"x\n2,y\n3,"z\n4,w\n', "Line 2.*quote"),
    "unquoted line break": ("a,b,c\n1,x,3\n4,y\nz,6\n7,w,9\n", "Line 3 has 2 cells"),
    "one name twice": ("a,a\n1,2\n", "named 'a'"),
    "no header": ("5.1,3.5,x\n4.9,3.0,y\n", "no header"),
    "two currencies": ("a,b\n$5,x\n€6,y\n", "currencies"),
    "two files": (zipped({"a.csv": "a\n1", "b.csv": "a\n2"}), "one file"),
    "damaged gzip": (SAVED["gzip"][:-20], "Cannot read"),
    "damaged xlsx": (SAVED["xlsx"][:900], "Cannot read"),
    "damaged parquet": (SAVED["parquet"][:-20], "Cannot read"),
    "damaged json": ('{"a": 1}\n{"a": ', "line 2"),
    "html": ("<html><table></table></html>", "HTML"),
    "picture": (b"\x89PNG\r\n\x1a\n" + bytes(range(256)) * 9, "binary"),
    "huge cell": ("a,b\n1," + "x" * 1_100_000 + "\n", "longer than"),
    "too wide": (",".join(f"c{n}" for n in range(20_001)) + "\n" + "1," * 20_000 + "1\n", "20,000"),
}


@pytest.mark.parametrize("fault", REFUSED)
def test_refusal_names_the_cause(read, fault):
    content, message = REFUSED[fault]
    with pytest.raises(mlkit.MlkitError, match=message):
        read(content)


@pytest.mark.parametrize("pack", [gzip.compress, lambda data: zipped({"a.csv": data})], ids=["gzip", "zip"])
def test_archive_limit(read, pack, monkeypatch):
    monkeypatch.setattr("mlkit.data.formats.MAX_UNPACKED", 1_000)
    with pytest.raises(mlkit.MlkitError, match="unpacks to more than"):
        read(pack(b"a\n" * 600))


def test_other_encodings_can_be_named(read):
    assert read("town,n\nŁódź,1\n".encode("cp1250"), encoding="cp1250").town[0] == "Łódź"


@pytest.mark.parametrize(
    "values",
    [["2010-11", "2011-12"], ["4111111111111111", "4111111111111112"], ["1-2", "3-5"], ["007", "12"]],
)
def test_codes_stay_text(read, values):
    assert read("a,b\n" + "".join(f"{value},1\n" for value in values)).a.tolist() == values


def test_late_surprises_in_a_long_file(read):
    rows = [f"{n + 10},{n},01/02/2024,x" for n in range(30_000)] + ['007,"1,234.5",13/02/2024,é']
    table = read("\n".join(["code,amount,day,word", *rows, ""]).encode("cp1252"))
    assert table.iloc[-1].tolist() == ["007", 1234.5, pd.Timestamp("2024-02-13"), "é"]
    assert table.day[0] == pd.Timestamp("2024-02-01")


def test_first_row_of_gaps_is_no_row_of_units(read):
    assert len(read("a,b\nNA,NA\n1,2\n3,4\n")) == 3


def test_stray_nul(read):
    assert len(read("a,b\nx\0,1\n" + "y,2\n" * 300)) == 301


def test_stray_text_is_kept_and_reported(read):
    table = read("a,b\n" + "".join(f"{n},1\n" for n in range(50)) + "see notes,1\n7,1\n")
    assert table.a[50] == "see notes" and reading_findings(table).columns("stray_text") == ["a"]


@given(st.integers(-(10**11), 10**11), st.sampled_from(["{}", "${}", "{} €", "{}%"]), st.sampled_from(".,"))
def test_numbers_as_python_formats_them(cents, frame, decimal):
    written = f"{cents / 100:,.2f}".translate(str.maketrans(",.", ".," if decimal == "," else ",."))
    assert parse_number(frame.format(written), decimal) == cents / 100


WORDS = st.text(st.sampled_from('abé收 ,;|\t"\n'), max_size=8).map("w{}w".format)


@given(
    rows=st.lists(st.tuples(WORDS, st.floats(-1e9, 1e9), st.integers(-99, 10**9)), min_size=5, max_size=30),
    suffix=st.sampled_from([".csv", ".tsv", ".xlsx", ".parquet", ".jsonl"]),
)
def test_what_is_written_reads_back(tmp_path_factory, rows, suffix):
    table, path = pd.DataFrame(rows, columns=["word", "x", "n"]), tmp_path_factory.mktemp("t") / f"t{suffix}"
    mlkit.write(table, path)
    again = mlkit.read(path)
    assert again.word.tolist() == table.word.tolist() and again.n.tolist() == table.n.tolist()
    assert np.allclose(again.x, table.x, rtol=1e-12, atol=1e-12)


@pytest.mark.parametrize("suffix", ["csv", "xlsx", "parquet", "jsonl"])
def test_summaries_can_be_written(tmp_path, suffix):
    summary = TABLE.groupby(["zip", pd.cut(TABLE["count"], 2).rename("band")], observed=True).agg(
        {"count": ["sum"]}
    )
    summary["month", ""] = pd.Period("2024-03", "M")
    mlkit.write(summary, tmp_path / f"t.{suffix}")
    again = mlkit.read(tmp_path / f"t.{suffix}")
    assert list(again) == ["zip", "band", "count sum", "month"] and again["count sum"].sum() == 3419


@pytest.mark.parametrize("cell", ["=1+1", "+cmd", "-2+3", "@SUM(A1)", "\t=1", "<b>x</b>", "{=1}"])
def test_text_stays_text(tmp_path, cell):
    for suffix in ("csv", "xlsx", "html"):
        mlkit.write(pd.DataFrame({cell: [cell], "n": [-1]}), tmp_path / f"t.{suffix}")
    header, row = csv.reader(io.StringIO((tmp_path / "t.csv").read_text()))
    assert header[0] == row[0] and row[0].endswith(cell) and row[0][0] not in "=+-@\t" and row[1] == "-1"
    cells = openpyxl.load_workbook(tmp_path / "t.xlsx").active["A"]
    assert [(c.value, c.data_type) for c in cells] == [(cell, "s")] * 2
    assert "<b>" not in (tmp_path / "t.html").read_text()


AWKWARD = st.text("aB01. \t\n\0\x1c\x7f’ßÉ\u00a0\u200b\ud800", max_size=6)


@given(st.lists(AWKWARD | st.sampled_from(["Yes", "NO", "true", "10.00", 7, 2.0, True]), max_size=30))
def test_many_labels_are_mended_as_one_would_be(odd):
    values = [f"Shop {number}" for number in range(200)] + odd
    assert tidy_all(values) == [tidy(value) for value in values]
    assert fold_all(tidy_all(values)) == [fold(tidy(value)) for value in values]
