"""Simulated tables of four shapes, each with a clock, a customer, a label and the label's date."""

import numpy as np
import pandas as pd

SHAPES = {  # numbers, small categories, levels of each large category, columns of text
    "narrow": (20, 8, (), 0),
    "wide": (218, 80, (), 0),
    "text": (4, 2, (), 2),
    "codes": (4, 2, (300, 3_000, 20_000, 50_000), 0),
}


def labels(prefix, codes):
    return pd.Series(pd.array([f"{prefix}{n}" for n in range(codes.max() + 1)], dtype="str").take(codes))


def generate(shape, rows, seed=0):
    """A table of 30 columns for "narrow" and 300 for "wide", counting `at` and the target `y`."""
    numbers, small, large, texts = SHAPES[shape]
    rng, world = np.random.default_rng(seed), np.random.default_rng(0)
    seconds = np.sort(rng.integers(0, 365 * 86_400, rows)) + seed * 365 * 86_400
    table = {"at": pd.Timestamp("2023") + pd.to_timedelta(seconds, "s")}
    x = rng.normal(size=(numbers, rows))
    margin = x[0] + np.sin(2 * x[1]) + 0.7 * x[2] * x[3] - 3
    for at, values in enumerate(x):
        shown = np.exp(values + 5).round(2) if at % 3 == 1 else values.round(3)
        table[f"x{at}"] = np.where(rng.random(rows) < 0.05, np.nan, shown) if at % 5 == 4 else shown
    for at, levels in enumerate([*(3 + 4 * (n % 8) for n in range(small)), *large]):
        codes = (levels * rng.random(rows) ** 2).astype(int)
        table[f"c{at}"] = labels("level ", codes)
        margin += world.normal(0, 0.4, levels)[codes] * (at < 6)
    for at in range(texts):
        words = (3_000 * rng.random((12, rows)) ** 3).astype(int)
        columns = [labels("w", codes) for codes in words]
        table[f"t{at}"] = columns[0].str.cat(columns[1:], sep=" ")
        margin += world.normal(0, 0.3, 3_000)[words].sum(axis=0)
    return pd.DataFrame(table).assign(y=(margin > rng.logistic(size=rows)).astype(int))


def events(table):
    """A log with a customer, an amount and a report date, on the clock and the labels of a table."""
    rng = np.random.default_rng(0)
    delay = pd.to_timedelta(rng.lognormal(2.5, 1, len(table)) * 86_400 // 1, "s")
    log = {
        "customer": rng.integers(0, len(table) // 50, len(table)),
        "amount": rng.lognormal(size=len(table)),
    }
    return table[["at", "y"]].assign(**log, reported=(table["at"] + delay).where(table.y == 1))
