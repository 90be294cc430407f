"""Time every feature through every interface, beside plain pandas and scikit-learn.

    python benchmarks/sweep.py [--shapes narrow wide text codes] [--rows 1000 100000] [--only read train]
    python benchmarks/sweep.py --data FOLDER      # the binary tables that tables.py names, in place of these

Each line has mlkit's seconds and peak megabytes, and its time over the baseline's. For Python, the memory
is what the call added. A command's baseline is the plain code, plus read_csv and the import of its libraries.
"""

import argparse
import json
import pickle
import sys
import tempfile
import warnings
from functools import cache, partial
from pathlib import Path

import measure
import pandas as pd
import plain
import xgboost as xgb
from generate import SHAPES, events, generate
from tables import TABLES, TIME

import mlkit
from mlkit.scoring.boosting import viewed

RULES, WINDOWS = {"large": "amount > 3", "early": "customer < 10 and amount > 1"}, ["1h", "1D", "30D"]


def bare_inputs(model, rows):
    """Each booster with the matrix that it reads."""
    learner = model.learner
    numbers = learner.extras.apply(learner.encoding.apply(model.schema.conform(rows).columns)).numbers
    return [(trees.booster, viewed(numbers, trees.uses)) for _, trees in learner.members]


class Case:
    """One table to learn from and one to score, with the files and the models that they lead to."""

    def __init__(self, past, new, folder):
        self.past, self.new, self.folder, self.costs = past, new, folder, {}
        self.time = "at" if "at" in past else None

    def file(self, name):
        path = self.folder / f"{name}.{'mlkit' if name == 'model' else 'csv'}"
        if not path.exists():
            self.model.save(path) if name == "model" else mlkit.write(getattr(self, name), path)
        return path

    def train(self):
        self.model = mlkit.train(self.past, "y", time=self.time)

    def train_plainly(self):
        self.pipeline = plain.train(self.past)

    def before_training(self):
        """For each feature: its name, mlkit's call, and the baseline's."""
        past, time = self.past, self.time
        yield "read", partial(mlkit.read, self.file("past")), partial(pd.read_csv, self.file("past"))
        yield "clean", partial(mlkit.clean, past), partial(plain.clean, past)
        yield "profile", partial(mlkit.profile, past, "y", time), partial(past.describe, include="all")
        yield "audit", partial(mlkit.audit, past, "y", time=time), partial(plain.audit, past)
        yield "select", partial(mlkit.select, past, "y", time=time), partial(plain.select, past)
        yield "drift", partial(mlkit.drift, past, self.new), partial(plain.drift, past, self.new)
        if time:
            log = events(past)
            history = mlkit.History(
                "customer", "at", WINDOWS, sums="amount", means="amount", since_last=False
            )
            yield (
                "maturity",
                partial(mlkit.label_maturity, log, "at", "reported"),
                lambda: (log.reported - log["at"]).quantile(0.95),
            )
            yield (
                "rules",
                partial(mlkit.review_rules, log, "y", RULES),
                partial(plain.rules, log, RULES.values()),
            )
            yield "history", partial(history.add, log), partial(plain.history, log, WINDOWS)

    def after_training(self):
        model, pipeline, new, some = self.model, self.pipeline, self.new, self.new[:1_000]
        scores, pickled, bare = (
            model.predict_proba(new)[:, 1],
            self.folder / "plain.pickle",
            bare_inputs(model, some),
        )
        yield "predict", partial(model.predict_proba, new), partial(pipeline.predict_proba, new)
        yield (
            "one row",
            partial(model.predict_proba, new.iloc[0].to_dict()),
            partial(pipeline.predict_proba, new[:1]),
        )
        yield (
            "reasons",
            partial(model.decide, some, reasons=3),
            lambda: [b.predict(xgb.DMatrix(X), pred_contribs=True) for b, X in bare],
        )
        yield "evaluate", partial(mlkit.evaluate, new.y, scores), partial(plain.evaluate, new.y, scores)
        yield (
            "compare",
            partial(mlkit.compare, model, mlkit.load(self.file("model")), new),
            partial(plain.compare, pipeline, new),
        )
        yield (
            "monitor",
            partial(model.monitor, new),
            lambda: (plain.drift(self.past, new), plain.evaluate(new.y, pipeline.predict_proba(new)[:, 1])),
        )
        yield "report", partial(model.report, self.folder / "model.html"), partial(plain.report, new)
        yield (
            "save",
            partial(model.save, self.file("model")),
            lambda: pickled.write_bytes(pickle.dumps(pipeline)),
        )
        yield "load", partial(mlkit.load, self.file("model")), partial(pickle.loads, pickle.dumps(pipeline))

    def commands(self):
        """For each command: its arguments, and the features whose baselines it is set against."""
        model, new, folder = self.file("model"), self.file("new"), self.folder
        clock = ["--time", "at"] if self.time else ["--no-time"]
        yield (
            ["train", self.file("past"), "--target", "y", *clock, "--out", folder / "again.mlkit"],
            ["read", "train"],
        )
        yield ["predict", model, new, "--out", folder / "scores.parquet"], ["read", "predict"]
        yield ["evaluate", model, new], ["read", "predict", "evaluate"]
        yield ["compare", model, model, new], ["read", "compare"]
        yield ["monitor", model, new], ["read", "monitor"]
        yield ["report", model, "--out", folder / "model.html"], ["report"]

    def lines(self, only, doors):
        """The interface, the feature, mlkit's cost, and the baseline's seconds."""

        def timed(features):
            for name, ours, theirs in features:
                if not only or name in only or name == "train":
                    cost, self.costs[name] = measure.call(ours), measure.call(theirs).seconds
                    yield "python", name, cost, self.costs[name]

        yield from timed(self.before_training())
        if only and not only & {
            "train",
            "predict",
            "one row",
            "reasons",
            "evaluate",
            "compare",
            "monitor",
            "report",
            "save",
            "load",
        }:
            return
        yield from timed([("train", self.train, self.train_plainly)])
        yield from timed(self.after_training())
        for arguments, parts in self.commands() if "command" in doors else ():
            if set(parts) <= set(self.costs):
                yield (
                    "command",
                    arguments[0],
                    measure.command(*arguments),
                    importing() + sum(map(self.costs.get, parts)),
                )
        if "server" in doors:
            yield from self.served()

    def served(self):
        """Over HTTP, against the baseline's own call with no HTTP at all."""
        with measure.server(self.file("model")) as (port, process):
            post = measure.poster(port)
            for name, rows, query in [
                ("one row", 1, ""),
                ("100 rows", 100, ""),
                ("reasons", 1, "?reasons=3"),
            ]:
                records = json.loads(self.new[:rows].to_json(orient="records", date_format="iso"))
                body = json.dumps(records[0] if rows == 1 else records).encode()
                cost = measure.call(partial(post, body, query))
                cost.megabytes = process.memory_info().rss / 2**20
                yield (
                    "server",
                    name,
                    cost,
                    measure.call(partial(self.pipeline.predict_proba, self.new[:rows])).seconds,
                )


@cache
def importing():
    return measure.command(
        "import pandas, sklearn.ensemble, sklearn.compose", program=[sys.executable, "-c"]
    ).seconds


def tables(options):
    """Each table's name, its rows to learn from, and those to score."""
    for table in TABLES if options.data else ():
        if table.task == "binary":
            parts = [
                part.rename(columns={table.target: "y", TIME: "at"}) for part in table.split(options.data)
            ]
            yield table.name, *(part.assign(y=(part.y == parts[0].y.max()).astype(int)) for part in parts)
    for shape in () if options.data else options.shapes:
        for rows in options.rows:
            if shape != "wide" or rows <= options.most_wide:
                yield shape, generate(shape, rows), generate(shape, rows, seed=1)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--data", type=Path)
    parser.add_argument("--shapes", nargs="+", default=list(SHAPES))
    parser.add_argument("--rows", nargs="+", type=int, default=[1_000, 100_000, 1_000_000])
    parser.add_argument("--most-wide", type=int, default=100_000, help="rows; a million take 3 GB a table")
    parser.add_argument("--only", nargs="+", default=[])
    parser.add_argument("--doors", nargs="*", default=["command", "server"], help="besides Python")
    parser.add_argument("--out", type=argparse.FileType("a"), help="also append JSON Lines to this file")
    options = parser.parse_args()
    warnings.simplefilter("ignore", mlkit.MlkitWarning)
    for name, past, new in tables(options):
        with tempfile.TemporaryDirectory() as folder:
            for door, feature, cost, baseline in Case(past, new, Path(folder)).lines(
                set(options.only), options.doors
            ):
                where = f"{name:20}{len(past):>10,}  {door:9}{feature:10}"
                print(
                    f"{where}{cost.seconds:10.4f} s{cost.megabytes:7.0f} MB{cost.seconds / baseline:8.2f}",
                    flush=True,
                )
                if options.out:
                    line = {
                        "table": name,
                        "rows": len(past),
                        "door": door,
                        "feature": feature,
                        "baseline": baseline,
                    }
                    print(json.dumps(line | vars(cost)), file=options.out, flush=True)
