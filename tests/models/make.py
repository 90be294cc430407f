"""Save a small model of each task in today's format, with its scores: python tests/models/make.py

Run it once for each new format. The folders of released formats must never be made again.
"""

from pathlib import Path

import numpy as np

import mlkit
from mlkit.operations.archive import FORMAT

folder = Path(__file__).with_name(f"format-{FORMAT}")
folder.mkdir()
past = mlkit.simulate(1_500).known.drop(columns=["noise_2", "noise_3", "bureau_score"])
past["band"] = np.select([past.debt < 8_000, past.debt < 16_000], ["low", "middle"], "high")
mlkit.write(mlkit.simulate(25, seed=1).known, folder / "simulated_rows.csv")
recipe = mlkit.Recipe(mlkit.Cleaning(missing=[-999], valid={"age": (18, 75)}), trials=1)
for task, target, ignore in [
    ("binary", "fraud", ["band"]),
    ("multiclass", "band", ["fraud", "debt"]),
    ("regression", "debt", ["fraud", "band"]),
]:
    model = mlkit.train(past, target, ignore=ignore, recipe=recipe)
    model.save(folder / f"{task}.mlkit")
    mlkit.write(model.decide(folder / "simulated_rows.csv"), folder / f"{task}.jsonl")
    (folder / f"{task}.txt").write_text(f"{model.evaluation.score!r} {len(model.findings)}\n")
