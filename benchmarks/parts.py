"""Reading, the audit, text and selection on real tables.

    python benchmarks/parts.py [--data FOLDER] [NAME ...]

Each figure is the best of three. Without a folder of real tables, only simulated data is used.
"""

import argparse
import tempfile
import timeit
import warnings
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from tables import TABLES, TIME

import mlkit
from mlkit.data.audit import audit_columns
from mlkit.operations.screening import screen
from mlkit.operations.study import prepare


def best(work, number=1, repeat=3):
    return min(timeit.repeat(work, number=number, repeat=repeat)) / number


def line(what, ours, theirs, peer):
    print(
        f"{what:44}{1000 * ours:11.2f} ms   {peer:26}{1000 * theirs:11.2f} ms   ratio {ours / theirs:.3f}",
        flush=True,
    )


def real_tables(folder):
    return [(table, *table.split(folder)) for table in TABLES] if folder else []


def read(folder):
    rng = np.random.default_rng(0)
    tables = {
        "mixed": mlkit.simulate(10**6, dirty=False).known,
        "numbers": pd.DataFrame(rng.normal(size=(10**6, 10)).round(4)).add_prefix("x"),
    }
    for name in ["nyc_flights", "online_retail"] * bool(folder):
        tables[name] = pd.concat([pd.read_parquet(folder / f"{name}.parquet")] * 3)[: 10**6]
    with tempfile.TemporaryDirectory() as scratch:
        for name, table in tables.items():
            table.to_csv(path := Path(scratch) / "table.csv", index=False)
            ours = best(partial(mlkit.read, path))
            line(f"read 1M rows, {name}", ours, best(partial(pd.read_csv, path)), "pandas.read_csv")


def audit(folder):
    for table, rows, _ in real_tables(folder):
        options = {"task": table.task, "time": TIME if table.date else None}
        whole = best(partial(mlkit.train, rows, table.target, **options), repeat=1)
        study = prepare(rows, table.target, **options)
        split = study.split()
        columns = (
            screen(study, split).learned.conform(study.features.iloc[split.fit], allow_empty=True).columns
        )
        line(f"audit, {table.name}", best(partial(audit_columns, columns, split.outcome)), whole, "train")


def text(folder):
    rows = pd.read_parquet(folder / "sentiment_sentences.parquet") if folder else None
    for seed in range(5 if folder else 0):
        train, test = train_test_split(rows, random_state=seed, stratify=rows.score)
        peer = make_pipeline(TfidfVectorizer(), LogisticRegression()).fit(train.sentence, train.score)
        scores = (
            mlkit.train(train, "score", holdout=0).predict_proba(test),
            mlkit.train(train, "score").predict_proba(test),
            peer.predict_proba(test.sentence),
        )
        print(
            "text: AUC {:.3f}, with a holdout {:.3f}, TF-IDF and logistic regression {:.3f}".format(
                *(roc_auc_score(test.score, s[:, 1]) for s in scores)
            )
        )


def selection(folder):
    """Needs feature-engine. Both selections are judged by the AUC of `mlkit.train` on the test rows."""
    from feature_engine.selection import ProbeFeatureSelection, SmartCorrelatedSelection
    from xgboost import XGBClassifier

    from mlkit.features.importance import QUICK, ROUNDS

    rng = np.random.default_rng(0)
    noise = pd.DataFrame(rng.normal(size=(12_000, 50))).add_prefix("x")
    noise["y"] = noise.iloc[:, :5] @ [1, 0.9, 0.8, 0.7, 0.6] > rng.logistic(size=12_000)
    cases = [("5 of 50", noise[:4_000], noise[4_000:], "y")]
    cases += [
        (t.name, a, b, t.target)
        for t, a, b in real_tables(folder)
        if t.name in ("grant_applications", "taiwan_credit", "give_me_some_credit")
    ]
    for name, train, test, target in cases:
        y, kept = (train[target] == train[target].max()).astype(int), {}
        X = pd.get_dummies(train.drop(columns=target), prefix_sep="=", dtype=float).fillna(0)

        def theirs(X=X, y=y, kept=kept):
            learner = XGBClassifier(n_estimators=ROUNDS, **QUICK)
            probed = ProbeFeatureSelection(learner, cv=3, random_state=0).fit_transform(X, y)
            pruner = SmartCorrelatedSelection(
                method="spearman",
                threshold=0.6,
                selection_method="model_performance",
                estimator=learner,
                cv=3,
            )
            kept["feature-engine"] = sorted(
                {column.split("=")[0] for column in pruner.fit_transform(probed, y)}
            )

        def ours(train=train, target=target, kept=kept):
            kept["mlkit"] = mlkit.select(train, target, holdout=0).kept

        line(f"select, {name}", best(ours), best(theirs), "feature-engine")
        for system, columns in kept.items():
            score = mlkit.train(train[[*columns, target]], target, holdout=0).evaluate(test).score
            print(f"    {system}: {len(columns)} columns, AUC {score:.4f}")


if __name__ == "__main__":
    benchmarks = {work.__name__: work for work in (read, audit, text, selection)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path)
    parser.add_argument("names", nargs="*", help=", ".join(benchmarks))
    options = parser.parse_args()
    warnings.simplefilter("ignore", mlkit.MlkitWarning)
    for name in options.names or benchmarks:
        benchmarks[name](options.data)
