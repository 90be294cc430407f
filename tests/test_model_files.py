"""A model file opens whole, in a new process and in every later release, or fails with the cause."""

import json
import pickle
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import mlkit
from mlkit.operations.archive import FORMAT

MODELS = Path(__file__).with_name("models")


@pytest.mark.filterwarnings("ignore::mlkit.MlkitWarning")
@pytest.mark.parametrize("task", ["binary", "multiclass", "regression"])
@pytest.mark.parametrize("version", range(1, FORMAT + 1))
def test_every_format_still_opens(version, task):
    folder = MODELS / f"format-{version}"
    model, expected = mlkit.load(folder / f"{task}.mlkit"), pd.read_json(folder / f"{task}.jsonl", lines=True)
    decided = model.decide(folder / "simulated_rows.csv")
    for name, column in expected.dropna(axis=1, how="all").items():
        pd.testing.assert_series_equal(decided[name], column, check_dtype=False, rtol=1e-5)
    assert f"{model.evaluation.score!r} {len(model.findings)}\n" == (folder / f"{task}.txt").read_text()
    assert task in repr(model)


def test_identical_scores_in_a_new_process(model, new, scores, tmp_path):
    model.save(tmp_path / "m")
    new.to_parquet(tmp_path / "new")
    code = "import mlkit, numpy; numpy.save('scores', mlkit.load('m').predict_proba('new'))"
    subprocess.run([sys.executable, "-c", code], cwd=tmp_path, check=True)
    assert (np.load(tmp_path / "scores.npy") == scores).all()


def test_saving_a_loaded_model_changes_nothing(model, tmp_path):
    model.save(tmp_path / "first")
    mlkit.load(tmp_path / "first").save(tmp_path / "second")
    assert (tmp_path / "first").read_bytes() == (tmp_path / "second").read_bytes()


def test_one_threshold_everywhere(loans, new, quick, tmp_path):
    quick(loans, "bad", policy=mlkit.Policy(0.055)).save(tmp_path / "m")
    model = mlkit.load(tmp_path / "m")
    assert model.threshold == model.evaluation.threshold == model.evaluate(loans).threshold == 0.055
    assert (model.predict(new) == (model.predict_proba(new)[:, 1] >= 0.055)).all()


def test_rare_levels_stay_out_of_the_file(loans, quick, tmp_path):
    quick(loans.assign(shop=loans.shop.mask(loans.index < 4, "Rare Person")), "bad").save(tmp_path / "m")
    with zipfile.ZipFile(tmp_path / "m") as archive:
        contents = b"".join(map(archive.read, archive.namelist()))
    assert b"S11" in contents and b"Rare Person" not in contents


def rewritten(path, change):
    with zipfile.ZipFile(path) as archive:
        entries = {name: archive.read(name) for name in archive.namelist()}
    entries["model.json"] = json.dumps(change(json.loads(entries["model.json"])))
    with zipfile.ZipFile(path, "w") as archive:
        for name, data in entries.items():
            archive.writestr(name, data)


FAULTS = {
    "newer": (lambda p: rewritten(p, lambda m: m | {"format": FORMAT + 1}), "Upgrade mlkit"),
    "foreign class": (lambda p: rewritten(p, lambda m: m | {"model": {"kind": "eval"}}), "no part of"),
    "no model": (lambda p: rewritten(p, lambda m: m | {"model": [1]}), "holds no model"),
    "cut short": (lambda p: p.write_bytes(p.read_bytes()[:-100]), "cut short"),
    "damaged": (lambda p: p.write_bytes((b := p.read_bytes())[:200] + b"xx" + b[202:]), "damaged"),
    "pickle": (lambda p: p.write_bytes(pickle.dumps({})), "not an mlkit model"),
    "absent": (Path.unlink, "No such file"),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_bad_file(model, tmp_path, fault):
    spoil, message = FAULTS[fault]
    model.save(tmp_path / "m")
    spoil(tmp_path / "m")
    with pytest.raises(mlkit.MlkitError, match=message):
        mlkit.load(tmp_path / "m")


def test_size_limit(model, tmp_path, monkeypatch):
    model.save(tmp_path / "m")
    monkeypatch.setattr("mlkit.operations.archive.MAX_UNPACKED", 1_000)
    with pytest.raises(mlkit.MlkitError, match="unpacks to more than"):
        mlkit.load(tmp_path / "m")
