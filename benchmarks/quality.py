"""Accuracy, fitting time and the honesty of the reported score, on real tables.

    python benchmarks/quality.py run FOLDER SYSTEM [TABLE ...] >> results.jsonl
    python benchmarks/quality.py report results.jsonl

Run AutoGluon from an environment of its own, and all systems in one sitting on an idle machine.
Error is 1 - AUC, log loss or RMSE.
"""

import contextlib
import json
import sys
import tempfile
import time
import warnings

import numpy as np
import pandas as pd
from sklearn.metrics import log_loss, roc_auc_score, root_mean_squared_error
from tables import TABLES, TIME

OPTIONS = {
    "mlkit": {"holdout": 0},
    "mlkit-holdout": {},
    "mlkit-select": {"holdout": 0, "select": True},
    "mlkit-30s": {"holdout": 0, "budget": 30},
}


def fit_mlkit(system, table, rows, scratch):
    import mlkit

    warnings.simplefilter("ignore", mlkit.MlkitWarning)

    model = mlkit.train(
        rows, table.target, task=table.task, time=TIME if table.date else None, **OPTIONS[system]
    )
    predict = model.predict if table.task == "regression" else model.predict_proba
    return predict, model.evaluation.score, len(model.features)


def fit_autogluon(system, table, rows, scratch):
    from autogluon.tabular import TabularPredictor

    metric = {"binary": "roc_auc", "multiclass": "log_loss", "regression": "rmse"}[table.task]
    how = {"path": scratch, "verbosity": 0, "learner_kwargs": {"label_count_threshold": 1}}
    model = TabularPredictor(table.target, table.task, metric, **how)
    model.fit(rows, time_limit=60, excluded_model_types=["NN_TORCH", "FASTAI"])
    predict = (
        model.predict if table.task == "regression" else lambda X: model.predict_proba(X).sort_index(axis=1)
    )
    return predict, abs(model.leaderboard().set_index("model").score_val[model.model_best]), rows.shape[1] - 1


def measure(folder, system, table):
    train, test = table.split(folder)
    truth, labels = test.pop(table.target), np.unique(train[table.target])
    with tempfile.TemporaryDirectory() as scratch, contextlib.redirect_stdout(sys.stderr):
        began = time.perf_counter()
        predict, reported, columns = (fit_mlkit if system in OPTIONS else fit_autogluon)(
            system, table, train, scratch
        )
        seconds, predicted = time.perf_counter() - began, np.asarray(predict(test), dtype=float)
    if table.task == "binary":
        error, reported = 1 - roc_auc_score(truth == labels[1], predicted[:, 1]), 1 - reported
    elif table.task == "multiclass":
        error = log_loss(
            truth, predicted.clip(1e-7) / predicted.clip(1e-7).sum(axis=1)[:, None], labels=labels
        )
    else:
        error = root_mean_squared_error(truth, predicted)
    return {
        "system": system,
        "table": table.name,
        "error": error,
        "reported": reported,
        "seconds": seconds,
        "columns": columns,
    }


def report(path):
    results = pd.read_json(path, lines=True).pivot_table(index="table", columns="system")
    ratios = results.error.div(results.error.autogluon, axis=0)
    for title, figures in {"Error over AutoGluon's": ratios, "Seconds to fit": results.seconds}.items():
        print(
            title,
            pd.concat([figures, np.exp(np.log(figures).mean()).to_frame("geometric mean").T]).round(3),
            sep="\n",
        )
    print("Columns read", results["columns"], sep="\n")
    gaps = (results.reported / results.error - 1).loc[[table.name for table in TABLES if table.date]]
    print(
        "Reported error over real error, less 1",
        gaps.round(3),
        "Mean absolute gap",
        gaps.abs().mean().round(3),
        sep="\n",
    )


if __name__ == "__main__":
    pd.set_option("display.width", 200, "display.max_columns", 20)
    match sys.argv[1:]:
        case ["run", folder, system, *names] if system in (*OPTIONS, "autogluon"):
            measure(
                folder, "mlkit" if system in OPTIONS else system, TABLES[5]
            )  # so that no table pays for the imports
            for table in TABLES:
                if table.name in names or not names:
                    print(json.dumps(measure(folder, system, table)), flush=True)
        case ["report", path]:
            report(path)
        case _:
            sys.exit(__doc__)
