import numpy as np
import pandas as pd
import pytest
from hypothesis import settings

import mlkit

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")


def draw_loans(rows, seed=0):
    """Simulated loans in which every column moves the risk, so that a misreading changes the scores."""
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(
        {
            "opened": pd.Timestamp("2023-01-01") + pd.to_timedelta(np.sort(rng.integers(0, 400, rows)), "D"),
            "income": rng.lognormal(7.2, 0.5, rows).round(2),
            "children": rng.integers(0, 4, rows),
            "region": rng.choice(["North", "South", "Québec"], rows),
            "country": rng.choice(["NA", "FR", "None"], rows),
            "grade": rng.choice(["Aa", "AA", "B"], rows),
            "plan": rng.choice(["10", "20", "X1"], rows),
            "shop": [f"S{shop}" for shop in rng.integers(0, 15, rows)],
            "owner": rng.random(rows) < 0.5,
        }
    )
    risk = (
        -1.5 * np.log(table.income / 1400)
        + 0.5 * table.children
        + (table.region == "North")
        - (table.region == "Québec")
        + (table.country == "NA")
        - (table.country == "None")
        + 1.5 * (table.grade == "Aa")
        + (table.plan == "10")
        + table.shop.str[1:].astype(int) % 3 / 2
        - table.owner
        + (table.opened.dt.day_of_week > 4)
    )
    return table.assign(bad=(risk - 3 > rng.logistic(size=rows)).astype(int))


@pytest.fixture(scope="session")
def loans():
    return draw_loans(1_500)


@pytest.fixture(scope="session")
def model(loans):
    return mlkit.train(loans, "bad")


@pytest.fixture(scope="session")
def new():
    return draw_loans(150, seed=1).drop(columns="bad")


@pytest.fixture(scope="session")
def scores(model, new):
    return model.predict_proba(new)


@pytest.fixture(scope="session")
def quick():
    """`train` with one trial, for tests that are not about accuracy."""
    return lambda *data, **options: mlkit.train(*data, **{"recipe": mlkit.Recipe(trials=1), **options})
