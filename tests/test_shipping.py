"""One model gives the same scores in Python, in a batch, from a server and on a cluster."""

import gzip
import json
import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from urllib.request import ProxyHandler, Request, build_opener

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from conftest import draw_loans
from distributed import Client
from fastapi.testclient import TestClient
from hypothesis import given
from hypothesis import strategies as st

import mlkit
from mlkit.data.chunks import read_chunks
from mlkit.data.formats import read_cells
from mlkit.operations.cli import main
from mlkit.operations.serving import append_lines


@pytest.fixture(scope="module")
def cluster():
    with Client(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address="127.0.0.1:0"
    ) as client:
        yield client


def records(table):
    return json.loads(table.to_json(orient="records", date_format="iso"))


def test_every_door_gives_the_same_scores(model, new, scores, cluster, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    model.save("m.mlkit")
    mlkit.write(new, "new.csv")
    command = [sys.executable, "-m", "mlkit"]
    subprocess.run([*command, "predict", "m.mlkit", "new.csv", "--out", "out.parquet"], check=True)
    with subprocess.Popen(
        [*command, "serve", "m.mlkit", "--port", "0"], stdout=subprocess.PIPE, text=True
    ) as server:
        try:
            url = server.stdout.readline().split()[-1]
            with build_opener(ProxyHandler({})).open(
                Request(url, json.dumps(records(new)).encode())
            ) as reply:
                served = [row["score"] for row in json.load(reply)["predictions"]]
        finally:
            server.terminate()
        assert url.startswith("http://127.0.0.1:") and server.stdout.read() == ""
    partitioned = dd.from_pandas(new, npartitions=3)
    doors = [pd.read_parquet("out.parquet").score, served, model.decide(partitioned).compute().score]
    for found in [*doors, model.predict_proba(partitioned).compute()[:, 1]]:
        assert np.array_equal(found, scores[:, 1])
    assert np.array_equal(model.predict(partitioned).compute(), model.predict(new))


SAVED = {
    "plain": lambda text: text.encode(),
    "utf-16": lambda text: text.encode("utf-16"),
    "bom": lambda text: text.encode("utf-8-sig"),
    "cp1252": lambda text: text.encode("cp1252"),
    "gzip": lambda text: gzip.compress(text.encode()),
    "titled": lambda text: f"Export of loans\n\n{text}\nSource: ledger\n".encode(),
}


@pytest.mark.parametrize("style", SAVED)
@pytest.mark.parametrize("separator", [",", ";"])
def test_chunks_together_are_the_file(style, separator, tmp_path):
    table = (
        draw_loans(2_000)
        .assign(note=["two\nlines", 'say "hi"', "a, b; c", "NAIL"] * 500)
        .sort_values("region", key=lambda r: r == "Québec")
    )
    text = table.to_csv(index=False, sep=separator).replace("NAIL", '5" nail')
    (path := tmp_path / "f.csv").write_bytes(SAVED[style](text))
    chunks = list(read_chunks(path, size=20_000))
    assert len(chunks) > 4 and pd.concat(chunks, ignore_index=True).equals(read_cells(path))


@pytest.mark.parametrize("source", ["csv", "jsonl", "parquet"])
@pytest.mark.parametrize("out", ["csv", "jsonl", "parquet"])
def test_a_file_in_chunks_scores_as_it_does_whole(model, source, out, tmp_path, monkeypatch):
    """The first chunks alone would leave the day order open, and a column empty."""
    monkeypatch.setattr("mlkit.data.chunks.BLOCK", 16_000)
    table = draw_loans(1_500, seed=3)
    table = table.iloc[np.argsort(table.opened.dt.day, kind="stable")].reset_index(drop=True)
    table = table.assign(
        income=table.income.mask(table.index < 600), shop=table.shop.mask(table.index % 10 == 0, "new")
    )
    mlkit.write(table.assign(opened=table.opened.dt.strftime("%d/%m/%Y")), path := tmp_path / f"in.{source}")
    findings = mlkit.score_file(model, path, tmp_path / f"out.{out}", reasons=1, carry="income")
    with pytest.warns(mlkit.MlkitWarning):
        expected = model.decide(table, reasons=1)
    assert np.allclose(mlkit.read(tmp_path / f"out.{out}").score, expected.score, rtol=1e-12)
    assert any("150 rows" in found.message for found in findings if found.code == "unseen_level")


def test_faults_in_a_late_chunk_are_placed_in_the_whole_file(model, tmp_path, monkeypatch):
    monkeypatch.setattr("mlkit.data.chunks.BLOCK", 16_000)
    lines = draw_loans(1_500).to_csv(index=False).splitlines()
    lines[1_200] += ",extra"
    (tmp_path / "in.csv").write_text("\n".join(lines), encoding="utf-8")
    mlkit.write(draw_loans(1_500).assign(income=None), tmp_path / "empty.csv")
    for name, cause in {"in.csv": "Line 1,201", "empty.csv": "empty in all 1,500"}.items():
        with pytest.raises(mlkit.MlkitError, match=cause):
            mlkit.score_file(model, tmp_path / name, tmp_path / "out.csv")


def test_a_killed_batch_leaves_nothing_behind(model, tmp_path):
    model.save(tmp_path / "m")
    mlkit.write(draw_loans(1_500), tmp_path / "in.csv")
    (tmp_path / "out.csv").write_text("yesterday")
    code = """
import os, signal, mlkit, mlkit.data.chunks, mlkit.data.writing as writing
mlkit.data.chunks.BLOCK, real = 16_000, writing.to_csv
writing.to_csv = lambda *a, header: real(*a) if header else os.kill(os.getpid(), signal.SIGKILL)
mlkit.score_file(mlkit.load("m"), "in.csv", "out.csv")
"""
    assert subprocess.run([sys.executable, "-c", code], cwd=tmp_path).returncode == -signal.SIGKILL
    assert (
        sorted(os.listdir(tmp_path)) == ["in.csv", "m", "out.csv"]
        and (tmp_path / "out.csv").read_text() == "yesterday"
    )


@pytest.fixture(scope="module")
def client(model):
    return TestClient(mlkit.create_app(model, max_bytes=100_000))


def test_refusals_name_their_place(client, new):
    row = records(new)[0]
    for body, place in [
        (row | {"income": "lots"}, ["income"]),
        ([row, row | {"opened": "soon"}], [1, "opened"]),
        ([row] * 60 + [row | {"income": "lots"}], [60, "income"]),
        ([row, {key: row[key] for key in row if key != "shop"}], [1, "shop"]),
        (row | {"region": ["North"]}, ["region"]),
        ([3], [0]),
    ]:
        reply = client.post("/predict", json=body)
        assert (reply.status_code, reply.json()["detail"][0]["loc"]) == (422, ["body", *place])
    assert (
        client.post("/predict", content=b"{").status_code
        == client.post("/predict?reasons=x", json=row).status_code
        == 422
    )
    assert client.post("/predict", content=iter([b" " * 60_000] * 2)).status_code == 413
    assert client.post("/predict", json=[]).json()["predictions"] == []


VALUES = (
    st.none()
    | st.booleans()
    | st.integers()
    | st.floats()
    | st.text()
    | st.sampled_from(["1e999", "0001-01-01T00:00+23:00"])
)


@given(
    st.dictionaries(st.sampled_from(["opened", "income", "region", "plan", "owner"]), VALUES),
    st.sampled_from([1, 60]),
)
def test_no_value_breaks_the_server(client, new, changes, copies):
    body = [records(new[:1])[0] | changes, *records(new[1:copies])]
    assert client.post("/predict?reasons=2", content=json.dumps(body)).status_code in (200, 422)


def test_the_log_is_private_and_shows_skew(model, new, tmp_path):
    client = TestClient(mlkit.create_app(model, log=(log := tmp_path / "log.jsonl"), carry="id"))
    client.post("/predict", json=records(new.assign(id=7, secret="x")))
    assert (
        log.stat().st_mode & 0o077 == 0 and "secret" not in log.read_text() and '"id": 7' in log.read_text()
    )
    assert model.monitor(log).tally.skewed == 0
    assert "does not give today" in model.monitor(mlkit.read(log).assign(children=3)).reasons[0]
    assert client.get("/model").json()["version"] == model.version and client.get("/health").json() == {
        "status": "ok"
    }


def test_a_missing_extra_says_how_to_install_it(model, tmp_path, monkeypatch, capsys):
    monkeypatch.setitem(sys.modules, "uvicorn", None)
    model.save(tmp_path / "m")
    assert main(["serve", str(tmp_path / "m")]) == 2 and 'pip install ".[serve]"' in capsys.readouterr().err


@pytest.mark.parametrize("task", ["binary", "multiclass", "regression"])
def test_an_update_learns_a_change_and_keeps_its_promises(task, tmp_path):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(9_000, 3)), columns=list("abc"))
    y = table.a + np.where(table.index < 3_000, table.b, 2 * table.c) + rng.normal(size=9_000)
    table["y"] = {"binary": y > 1, "multiclass": np.digitize(y, [-1, 1]), "regression": 100 + 10 * y}[task]
    old = mlkit.train(
        table[:3_000],
        "y",
        task=task,
        recipe={"trials": 1, "monotone": {} if task == "multiclass" else {"a": 1}},
    )
    version = old.version
    old.update(table[3_000:6_000]).save(tmp_path / "m")
    new = mlkit.load(tmp_path / "m")
    result = mlkit.compare(old, new, table)
    assert (
        result.interval[0] > 0.05 and result.seen > 4_500 and new.lineage[-1].parent == version == old.version
    )
    assert abs(new.evaluation.score / new.evaluate(table[6_000:]).score - 1) < 0.15
    if task != "multiclass":
        mlkit.testing.assert_direction(new, table, "a", "rises")


def draw_outcomes(rows, seed, target):
    """Loans with one target that their columns predict well, so that a broken fit scores far worse."""
    table = draw_loans(rows, seed).assign(who=np.arange(rows) // 4)
    spent = 2 * np.log(table.income) + table.children + np.random.default_rng(seed + 9).normal(size=rows)
    targets = {"bad": table.bad, "spent": spent, "band": np.digitize(spent, [15, 17])}
    return table.assign(**{target: targets[target]})


@pytest.mark.parametrize(
    "target, options", [("bad", {}), ("spent", {"time": None, "group": "who"}), ("band", {"time": None})]
)
def test_training_on_a_cluster(target, options, cluster, quick, tmp_path):
    table, test = draw_outcomes(20_000, 0, target), draw_outcomes(5_000, 1, target)
    model = mlkit.train(
        dd.from_pandas(table, npartitions=5), target, recipe={"trials": 1, "sample": 3_000}, **options
    )
    model.save(tmp_path / "m")
    model = mlkit.load(tmp_path / "m")
    assert len(model.classes_ if target != "spent" else ()) == {"bad": 2, "spent": 0, "band": 3}[target]
    # Dask places the partitions anew in each run, so the cluster's score moves a little.
    single = quick(table, target, **options).evaluate(test).score
    assert model.evaluate(test).score == pytest.approx(single, rel=0.03)
    assert model.findings.columns("sampled") and 10_000 < model.lineage[0].rows < 15_500
    assert 0.7 < model.has_seen(table).mean() < 0.99


def test_a_worker_killed_while_scoring_costs_no_rows(model, cluster, tmp_path):
    table = draw_loans(4_000, seed=4)
    decided, mark = model.decide(dd.from_pandas(table, npartitions=8)), tmp_path / "killed"

    def die_once(rows):
        if 2_000 in rows.index and not mark.exists():
            mark.touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return rows

    found = decided.map_partitions(die_once, meta=decided._meta).compute()
    assert mark.exists() and np.array_equal(found.score, model.decide(table).score)


@pytest.mark.parametrize("source", ["jsonl", "parquet"])
def test_long_identifiers_and_late_keys_survive(model, source, tmp_path, monkeypatch):
    monkeypatch.setattr("mlkit.data.chunks.BLOCK", 16_000)
    ids = [2**60 + n if n % 3 else None for n in range(600)]
    rows = [row | {"id": one} for row, one in zip(records(draw_loans(600)), ids, strict=True)]
    if source == "jsonl":
        rows[:300] = [{key: row[key] for key in row if key != "income"} for row in rows[:300]]
        (tmp_path / "in").write_text("\n".join(map(json.dumps, rows)))
    else:
        pq.write_table(pa.Table.from_pylist(rows), tmp_path / "in")
    mlkit.score_file(model, tmp_path / "in", tmp_path / "out.parquet", carry="id")
    assert pq.read_table(tmp_path / "out.parquet")["id"].to_pylist() == ids
    assert mlkit.fingerprint({"id": ids[1:3]}) != mlkit.fingerprint({"id": ids[4:6]})


def test_the_log_spells_every_date_alike(model, new, tmp_path):
    client, row = TestClient(mlkit.create_app(model, log=tmp_path / "log.jsonl")), records(new)[0]
    for opened in ("2024-01-13", "13/01/2024", "01/13/2024", 1705104000):
        assert client.post("/predict", json=row | {"opened": opened, "income": "$1,200"}).status_code == 200
    assert model.monitor(tmp_path / "log.jsonl").tally.skewed == 0


@pytest.mark.parametrize("restarted", [True, False])
def test_a_log_torn_by_a_killed_server_can_be_monitored(model, new, tmp_path, restarted):
    client = TestClient(mlkit.create_app(model, log=(log := tmp_path / "log.jsonl")))
    client.post("/predict", json=records(new))
    log.write_bytes(log.read_bytes()[:-40])
    if restarted:
        mlkit.create_app(model, log=log)
    else:  # another server that shares the log carries on
        client.post("/predict", json=records(new)[-1])
    assert len(mlkit.read(log)) == len(new) - restarted and model.monitor(log).tally.skewed == 0


@pytest.mark.parametrize(
    "before, kept", [(b"{", b""), (b'{"a": "\xc3', b""), (b'{"a": 1}', b'{"a": 1}\n'), (b"notes", b"notes\n")]
)
def test_only_half_a_row_is_ever_cut_from_a_log(before, kept, tmp_path):
    (log := tmp_path / "log.jsonl").write_bytes(before)
    append_lines(log, "{}\n")
    assert log.read_bytes() == kept + b"{}\n"


def test_writers_that_share_a_log_lose_no_line(tmp_path):
    log, lines = (
        tmp_path / "log.jsonl",
        [json.dumps({"n": n, "pad": "x" * 100_000}) + "\n" for n in range(200)],
    )
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda line: append_lines(log, line), lines))
    assert sorted(log.read_text().splitlines(keepends=True)) == sorted(lines)


def test_a_log_that_runs_out_of_room_says_so_and_stays_whole(tmp_path):
    code = """
import resource
from mlkit.operations.serving import append_lines
resource.setrlimit(resource.RLIMIT_FSIZE, (12, 12))
append_lines("log.jsonl", '{"a": 1}\\n{"a": 2}\\n')
"""
    done = subprocess.run([sys.executable, "-B", "-c", code], cwd=tmp_path, capture_output=True, text=True)
    assert "no room" in done.stderr and (tmp_path / "log.jsonl").read_text() == '{"a": 1}\n'


def test_a_failed_gate_exits_with_1_though_nobody_reads_its_output(model, tmp_path):
    model.save(tmp_path / "m")
    mlkit.write(draw_loans(300, seed=2), tmp_path / "new.csv")
    reader, writer = os.pipe()
    os.close(reader)
    command = [sys.executable, "-u", "-m", "mlkit", *"test m new.csv --fresh --floor roc_auc=0.999".split()]
    with open(writer, "wb") as closed:
        done = subprocess.run(command, cwd=tmp_path, stdout=closed, stderr=subprocess.PIPE)
    assert done.returncode == 1 and b"Traceback" not in done.stderr
