"""Measure the speed and memory that mlkit aims at: python benchmarks/targets.py [NAME ...]

A peer is timed if its environment's Python is named, as in --peer autogluon=PATH flaml=PATH evidently=PATH.
All the tables are simulated.
"""

import argparse
import asyncio
import json
import os
import subprocess
import sys
import tempfile
import time
import timeit
import warnings
from functools import partial
from pathlib import Path
from unittest.mock import patch

import measure
import numpy as np
import plain
import psutil
import xgboost as xgb
from generate import generate
from sweep import Case, bare_inputs

import mlkit


def best(work, number=1, repeat=3):
    return min(timeit.repeat(work, number=number, repeat=repeat)) / number


def peers_on(names, past, new, folder, peers):
    """Each named peer's seconds, for those whose environment was given."""
    files = [folder / "past.parquet", folder / "new.parquet"]
    for name in (name for name in names if name in peers):
        past.to_parquet(files[0])
        new.to_parquet(files[1])
        command = [peers[name], Path(__file__).with_name("peer.py"), name, *files]
        done = subprocess.run(
            command, env=os.environ | {"DO_NOT_TRACK": "1"}, capture_output=True, check=True
        )
        yield name, json.loads(done.stdout)


def scoring(folder, peers):
    past, new = generate("narrow", 30_000), generate("narrow", 200_000, seed=1)
    model, row = mlkit.train(past, "y"), new.iloc[0].to_dict()
    ours = {
        "one row": best(partial(model.predict_proba, row), 200),
        "batch": best(partial(model.predict_proba, new)),
    }
    for name, rows, number in (("one row", new[:1], 200), ("batch", new, 1)):
        bare = sum(best(partial(b.inplace_predict, X), number) for b, X in bare_inputs(model, rows))
        yield f"{name}: {1000 * ours[name]:.2f} ms, {ours[name] / bare:.2f} times the bare boosters"
    inputs = [(b, X[np.isnan(X).any(axis=1).argsort(kind="stable")]) for b, X in bare_inputs(model, new)]
    floor = sum(best(partial(b.inplace_predict, X)) for b, X in inputs)
    yield f"batch: the bare boosters take {1000 * floor:.0f} ms at best, with the complete rows first"
    for peer, seconds in peers_on(["autogluon", "flaml"], past, new, folder, peers):
        for name, theirs in seconds.items():
            yield f"{name}: {peer} takes {1000 * theirs:.1f} ms, {theirs / ours[name]:.1f} times as long"


def training(folder, peers):
    table, inside = generate("narrow", 1_000_000), []

    def counted(function):
        def timed(*arguments, **options):
            began = time.perf_counter()
            result = function(*arguments, **options)
            inside.append(time.perf_counter() - began)
            return result

        return timed

    mlkit.train(table[::500], "y")
    with (
        patch("xgboost.train", counted(xgb.train)),
        patch.object(xgb.QuantileDMatrix, "__init__", counted(xgb.QuantileDMatrix.__init__)),
        patch.object(xgb.Booster, "inplace_predict", counted(xgb.Booster.inplace_predict)),
    ):
        cost = measure.call(partial(mlkit.train, table, "y"))
    size = table.memory_usage(deep=True).sum() / 2**20
    own = cost.seconds / sum(inside) - 1
    yield f"a million rows by 30 columns: {cost.seconds:.1f} s; mlkit's own work is {own:.2f} of XGBoost's"
    yield f"it adds {cost.megabytes:,.0f} MB, {cost.megabytes / size:.1f} times the table's {size:.0f} MB"


def growth(cases):
    """Each feature's cost on the second case over that on the first, each the best of three runs."""
    for (name, small, _), (_, large, _) in zip(*cases, strict=True):
        costs = [measure.call(work, patience=60, runs=3) for work in (small, large)]
        slower, memory = costs[1].seconds / costs[0].seconds, costs[1].megabytes / max(costs[0].megabytes, 10)
        yield f"{name:10}{slower:5.1f} times the time, {memory:4.1f} the memory (of at least 10 MB)"


def rows_growing(folder, peers):
    """From 100,000 rows to a million. One model scores both, so that only the rows change."""
    cases = []
    for rows in (100_000, 1_000_000):
        (folder / str(rows)).mkdir()
        cases.append(Case(generate("narrow", rows), generate("narrow", rows, seed=1), folder / str(rows)))
    orders = [np.random.default_rng(0).permutation(len(case.past)) for case in cases]
    yield from growth(
        [[("np.take", partial(order.take, order), None)] for order in orders]
    )  # the caches' part
    yield from growth([case.before_training() for case in cases])
    cases[0].train()
    cases[0].train_plainly()
    cases[1].model, cases[1].pipeline = cases[0].model, cases[0].pipeline
    yield from growth([case.after_training() for case in cases])


def starting(folder, peers):
    table = generate("narrow", 10_000)
    mlkit.train(table, "y").save(folder / "m.mlkit")
    row = json.loads(table.iloc[0].to_json(date_format="iso"))
    programs = {
        "python alone": ["-c", "pass"],
        "import mlkit": ["-c", "import mlkit"],
        "mlkit --help": ["-m", "mlkit", "--help"],
        "import pandas, xgboost": ["-c", "import pandas, xgboost"],
        "first score": ["-c", f"import mlkit; mlkit.load({str(folder / 'm.mlkit')!r}).predict_proba({row})"],
    }
    for name, arguments in programs.items():
        run = partial(subprocess.run, [sys.executable, *arguments], stdout=subprocess.DEVNULL, check=True)
        yield f"{name}: {1000 * best(run, repeat=5):.0f} ms"


def evaluating(folder, peers):
    rng = np.random.default_rng(0)
    for rate in (0.03, 0.5):
        y = (rng.random(2_000_000) < rate).astype(int)
        scores = 1 / (1 + np.exp(-y - rng.normal(size=len(y))))
        ours, theirs = (
            best(partial(mlkit.evaluate, y, scores)),
            best(partial(plain.evaluate, y, scores), repeat=2),
        )
        yield f"2 million rows, {rate:.0%} events: {ours:.3f} s, {theirs / ours:.1f} times sklearn's rate"


def drifting(folder, peers):
    past, new = (generate("narrow", 1_000_000, seed) for seed in (0, 1))
    ours = best(partial(mlkit.drift, past, new))
    yield f"a million rows by 30 columns: {ours:.2f} s"
    for peer, seconds in peers_on(["evidently"], past, new, folder, peers):
        yield f"{peer} takes {seconds['drift']:.1f} s, {seconds['drift'] / ours:.0f} times as long"


def batch(folder, peers):
    from mlkit.data.writing import write_chunks

    table = generate("codes", 1_000_000)
    mlkit.train(table[::30], "y").save(folder / "m.mlkit")
    for kind in ("csv", "parquet"):
        for millions in (1, 10):
            write_chunks([table] * millions, source := folder / f"rows.{kind}")
            cost = measure.command("predict", folder / "m.mlkit", source, "--out", folder / f"scores.{kind}")
            yield f"{millions} million rows of {kind}: {cost.seconds:.0f} s, peak {cost.megabytes:.0f} MB"


async def load(port, bodies, scores, clients=32, seconds=30):
    """Each request's seconds, and how many got an error or a wrong score."""
    waits, wrong, until = [], [], time.perf_counter() + seconds

    async def client(at):
        reader, writer = await asyncio.open_connection("127.0.0.1", port)
        while (began := time.perf_counter()) < until:
            at = (at + clients) % len(bodies)
            writer.write(
                b"POST /predict HTTP/1.1\r\nHost: localhost\r\nContent-Length: %d\r\n\r\n%b"
                % (len(bodies[at]), bodies[at])
            )
            head = (await reader.readuntil(b"\r\n\r\n")).lower()
            reply = await reader.readexactly(int(head.split(b"content-length:")[1].split()[0]))
            waits.append(time.perf_counter() - began)
            wrong.append(json.loads(reply).get("score") != scores[at])
        writer.close()

    await asyncio.gather(*map(client, range(clients)))
    return np.array(waits), sum(wrong)


def serving(folder, peers):
    model = mlkit.train(generate("narrow", 30_000), "y")
    model.save(folder / "m.mlkit")
    rows = json.loads(generate("narrow", 1_001, seed=1).to_json(orient="records", date_format="iso"))
    with measure.server(folder / "m.mlkit") as (port, _):
        measure.poster(port)(json.dumps(rows[0]))
        waits, wrong = asyncio.run(
            load(port, [json.dumps(row).encode() for row in rows], model.predict_proba(rows)[:, 1])
        )
    p50, p99 = 1000 * np.quantile(waits, [0.5, 0.99])
    rate = len(waits) / 30
    yield f"32 clients for 30 s: {rate:,.0f} a second, p50 {p50:.0f} ms, p99 {p99:.0f} ms, {wrong} wrong"


def cluster(folder, peers, without=("at", "c3", "c4", "c5")):
    import dask.dataframe as dd
    from distributed import Client

    (parts := folder / "parts").mkdir()
    for seed in range(20):
        generate("codes", 250_000, seed).drop(columns=list(without)).to_parquet(parts / f"{seed:02}.parquet")
    test, models = generate("codes", 500_000, seed=20), {}
    with Client(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address="127.0.0.1:0", memory_limit=0
    ):
        spread = measure.call(lambda: models.update(dask=mlkit.train(dd.read_parquet(parts), "y")))
    single = measure.call(lambda: models.update(single=mlkit.train(parts, "y")))
    for name, cost in {"dask": spread, "single": single}.items():
        auc = models[name].evaluate(test).score
        yield f"5 million rows, {name}: AUC {auc:.4f}, {cost.seconds:.0f} s, client +{cost.megabytes:,.0f} MB"


def cluster_codes(folder, peers):
    """The same with categories of thousands of levels, most of which the sample cannot learn."""
    return cluster(folder, peers, without=["at"])


if __name__ == "__main__":
    targets = {
        work.__name__: work
        for work in (
            starting,
            scoring,
            training,
            rows_growing,
            evaluating,
            drifting,
            batch,
            serving,
            cluster,
            cluster_codes,
        )
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help=", ".join(targets))
    parser.add_argument("--peer", nargs="*", default=[], metavar="NAME=PYTHON")
    options = parser.parse_args()
    warnings.simplefilter("ignore", mlkit.MlkitWarning)
    print(f"{psutil.cpu_count()} cores, {psutil.virtual_memory().total / 2**30:.0f} GB")
    for name in options.names or targets:
        with tempfile.TemporaryDirectory() as scratch:
            for line in targets[name](Path(scratch), dict(peer.split("=") for peer in options.peer)):
                print(f"{name:15}{line}", flush=True)
