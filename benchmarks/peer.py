"""Time one peer, in its own environment: python peer.py autogluon|flaml|evidently PAST.parquet NEW.parquet

Prints its seconds as JSON. targets.py calls this.
"""

import contextlib
import json
import sys
import tempfile
import timeit

import pandas as pd


def scoring(predict, new):
    return {
        "one row": min(timeit.repeat(lambda: predict(new[:1]), number=20, repeat=3)) / 20,
        "batch": min(timeit.repeat(lambda: predict(new), number=1, repeat=3)),
    }


def autogluon(past, new):
    from autogluon.tabular import TabularPredictor

    with tempfile.TemporaryDirectory() as folder:
        model = TabularPredictor("y", eval_metric="roc_auc", path=folder, verbosity=0)
        model.fit(past, time_limit=30, excluded_model_types=["NN_TORCH", "FASTAI"]).persist()
        return scoring(model.predict_proba, new.drop(columns="y"))


def flaml(past, new):
    from flaml import AutoML

    model = AutoML()
    model.fit(
        past.drop(columns="y"), past.y, task="classification", metric="roc_auc", time_budget=30, verbose=0
    )
    return scoring(model.predict_proba, new.drop(columns="y"))


def evidently(past, new):
    from evidently import Report
    from evidently.presets import DataDriftPreset

    past, new = (table.astype(dict.fromkeys(table.select_dtypes("string"), object)) for table in (past, new))
    return {"drift": timeit.timeit(lambda: Report([DataDriftPreset(method="psi")]).run(new, past), number=1)}


if __name__ == "__main__":
    name, *files = sys.argv[1:]
    with contextlib.redirect_stdout(sys.stderr):
        seconds = {"autogluon": autogluon, "flaml": flaml, "evidently": evidently}[name](
            *map(pd.read_parquet, files)
        )
    print(json.dumps(seconds))
