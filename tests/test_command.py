"""The `mlkit` command: the same answers as Python, and one line and exit 2 for bad input."""

import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import mlkit
from mlkit.core.findings import Finding, added_up
from mlkit.operations.cli import main


@pytest.fixture
def folder(tmp_path, monkeypatch, loans, new, model):
    monkeypatch.chdir(tmp_path)
    loans.to_csv("past.csv", index=False)
    new.assign(ref=[f"{n:05}" for n in range(len(new))]).to_csv("new.csv", index=False)
    new.drop(columns="income").to_csv("short.csv", index=False)
    new.assign(income=None).to_csv("emptied.csv", index=False)
    model.save("old.mlkit")
    (tmp_path / "old.csv").write_text("yesterday's scores")
    return tmp_path


def test_train_predict_and_evaluate_agree_with_python(folder, loans, model, scores, capsys):
    assert main("train past.csv --target bad --out m.mlkit --json".split()) == 0
    assert json.loads(capsys.readouterr().out)["metrics"] == model.evaluation.metrics
    assert main("evaluate m.mlkit past.csv --json".split()) == 0
    assert json.loads(capsys.readouterr().out)["metrics"] == model.evaluate(loans).metrics
    for suffix in ("csv", "xlsx", "parquet", "jsonl"):
        assert main(f"predict m.mlkit new.csv --id ref --out s.{suffix}".split()) == 0
        written = mlkit.read(f"s.{suffix}")
        assert np.allclose(written.score, scores[:, 1], rtol=1e-12) and written.ref[7] == "00007"


def test_options_settle_an_ambiguous_file(folder, new, model, capsys):
    new.head(1).assign(opened="01/04/2023").to_csv("one.csv", index=False)
    assert main("predict old.mlkit one.csv".split()) == 2 and "--dayfirst" in capsys.readouterr().err
    assert main("predict old.mlkit one.csv --dayfirst --json".split()) == 0
    meant = model.predict_proba(new.head(1).assign(opened=pd.Timestamp("2023-04-01")))[0, 1]
    assert json.loads(capsys.readouterr().out)["predictions"][0]["score"] == pytest.approx(meant)
    assert main("predict old.mlkit emptied.csv --allow-empty income".split()) == 0


@pytest.mark.parametrize(
    "line, cause",
    [
        ("", "required"),
        ("train past.csv --out old.mlkit", "--target"),
        ("train gone.csv --target bad --out old.mlkit", "No such file"),
        ("train past.csv --target badd --out old.mlkit", "Did you mean 'bad'"),
        ("train past.csv --target bad --out past.csv", "also an input"),
        ("train past.csv --target bad --out old.csv", "not a model"),
        ("train past.csv --target bad --out no/m.mlkit", "does not exist"),
        ("train past.csv --target bad --out m --encoding klingon", "klingon"),
        ("predict past.csv new.csv --out old.csv", "not an mlkit model"),
        ("predict old.mlkit short.csv --out old.csv", "'income'"),
        ("predict old.mlkit emptied.csv --out old.csv", "--allow-empty"),
        ("predict old.mlkit new.csv --out new.csv", "also an input"),
        ("predict old.mlkit new.csv --out s.doc", "format"),
        ("predict old.mlkit new.csv --id reff", "Did you mean 'ref'"),
        ("evaluate old.mlkit new.csv", "'bad'"),
        ("demo --out old.csv", "folder"),
    ],
)
def test_bad_input(folder, capsys, line, cause):
    before = {path: path.read_bytes() for path in folder.iterdir()}
    assert main(line.split()) == 2
    out, err = capsys.readouterr()
    assert out == "" and err.count("\n") == 1 and cause in err
    assert {path: path.read_bytes() for path in folder.iterdir()} == before


def loaded_after(code):
    report = "import sys; print(*{name.split('.')[0] for name in sys.modules})"
    return set(subprocess.check_output([sys.executable, "-c", f"{code}\n{report}"], text=True).split())


def test_help_loads_nothing_heavy():
    loaded = loaded_after("import mlkit.operations.cli as cli; cli.parser().format_help()")
    assert "mlkit" in loaded and not loaded & {"numpy", "pandas", "sklearn", "xgboost"}


def test_scoring_loads_no_plotting(folder):
    loaded = loaded_after("import mlkit; mlkit.load('old.mlkit').decide('new.csv')")
    assert "xgboost" in loaded and not loaded & {"matplotlib", "seaborn", "nbdev"}


def test_an_input_is_not_overwritten_through_the_home_folder(folder, model, monkeypatch):
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(folder))
    with pytest.raises(mlkit.MlkitError, match="also an input"):
        mlkit.score_file(model, "~/new.csv", "~/new.csv")


def test_a_batch_reports_every_apostrophe_that_it_adds(folder, loans, model, monkeypatch, capsys):
    monkeypatch.setattr("mlkit.data.chunks.BLOCK", 16_000)
    phones = np.where(loans.index % 4 == 0, "+44 20 7946 0000", "-5")
    loans.assign(phone=phones).to_csv("phones.csv", index=False)
    findings = mlkit.score_file(model, "phones.csv", "out.csv", carry="phone")
    (found,) = (found for found in findings if found.code == "formula_guard")
    changed = pd.read_csv("out.csv", dtype=str).phone.str.startswith("'").sum()
    assert found.column == "phone" and found.count == changed == (phones != "-5").sum()
    assert f"before {changed:,} cells" in found.message
    assert not mlkit.score_file(model, "phones.csv", "out.jsonl", carry="phone").columns("formula_guard")
    model.save("guarded.mlkit")
    assert main(["predict", "guarded.mlkit", "phones.csv", "--id", "phone", "--out", "out.csv"]) == 0
    assert "formula_guard" in "".join(capsys.readouterr())


@pytest.mark.parametrize("dtype", [object, "string", "category"])
def test_write_counts_changed_cells_and_names(tmp_path, dtype):
    table = pd.DataFrame({"a": ["=1", None, "=1", "x"], "b": ["x", "y", None, "-1"]}, dtype=dtype)
    findings = mlkit.write(table.assign(**{"=n": 1}), tmp_path / "t.csv")
    assert {found.column: found.count for found in findings} == {"a": 2, "=n": 1}


def test_a_total_leaves_the_users_own_words_alone():
    one = Finding.counting("coerced", "info", "1 row", 1, ("In '1 row',", "row", "changed."))
    (total,) = added_up([one, one.recounted(1_199)])
    assert total.message == "In '1 row', 1,200 rows changed." and total.count == 1_200


def test_a_folder_key_keeps_its_leading_zeros(folder, new, model):
    branches = np.resize(["007", "120"], len(new))
    new.assign(branch=branches, year=2024).to_parquet("parts", partition_cols=["year", "branch"])
    mlkit.score_file(model, "parts", "out.parquet", carry=["branch", "year"])
    scored = pd.read_parquet("out.parquet")
    assert sorted(scored.branch) == sorted(branches) and set(scored.year) == {2024}
