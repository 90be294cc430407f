"""Metrics have scikit-learn's values, and the estimators work in its tools."""

import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import ks_2samp
from sklearn.base import clone
from sklearn.datasets import load_diabetes, load_iris
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV, KFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

import mlkit

SAMPLES = st.tuples(st.integers(0, 10**6).map(np.random.default_rng), st.integers(8, 200))


@given(SAMPLES)
def test_ks(sample):
    rng, rows = sample
    y, scores = np.arange(rows) % 3 == 0, rng.integers(1, 10, rows) / 10
    assert mlkit.evaluate(y, scores).metrics["ks"] == pytest.approx(
        ks_2samp(scores[y], scores[~y], method="asymp").statistic
    )


def test_series_are_matched_by_index(loans):
    scores = loans.children / 4
    assert (
        mlkit.evaluate(loans.bad, scores.sample(frac=1, random_state=0)).metrics
        == mlkit.evaluate(loans.bad, scores).metrics
    )


def test_month_with_no_events():
    result = mlkit.evaluate([0, 0, 0], [0.1, 0.2, 0.7])
    assert result.confusion.tolist() == [[2, 1], [0, 0]] and np.isnan(result.metrics["roc_auc"])
    assert "all of one class" in repr(result)


@pytest.mark.parametrize(
    "kind, load, least", [(mlkit.Classifier, load_iris, 0.9), (mlkit.Regressor, load_diabetes, 0.4)]
)
def test_estimators(kind, load, least):
    X, y = load(return_X_y=True)
    estimator = kind(recipe=mlkit.Recipe(trials=1))
    with pytest.raises(NotFittedError):
        estimator.predict(X)
    pipeline = make_pipeline(StandardScaler(), estimator)
    assert cross_val_score(pipeline, X, y, cv=KFold(3, shuffle=True, random_state=0)).mean() > least
    fitted = clone(estimator).fit(X, y)
    assert (pickle.loads(pickle.dumps(fitted)).predict(X) == fitted.predict(X)).all()


EXCEPTIONS = {
    "check_sample_weight_equivalence_on_dense_data": "rows are sampled and split, so a weight is no repeat",
}


@parametrize_with_checks(
    [kind(mlkit.Recipe(trials=1)) for kind in (mlkit.Classifier, mlkit.Regressor)],
    expected_failed_checks=lambda _: EXCEPTIONS,
)
def test_scikit_learns_own_checks(estimator, check):
    check(estimator)


def test_grid_search_on_a_raw_table(loans):
    grid = {"recipe": [mlkit.Recipe(trials=1), {"trials": 1, "derived": {"each": "income / (children + 1)"}}]}
    search = GridSearchCV(
        mlkit.Classifier(),
        grid,
        cv=KFold(2, shuffle=True, random_state=0),
        scoring="roc_auc",
        error_score="raise",
    )
    search.fit(loans.drop(columns="bad").astype(str), loans.bad)
    assert search.best_score_ > 0.75 and list(search.feature_names_in_) == list(loans)[:-1]


def test_estimator_runs_the_code_of_train(loans, new):
    model = mlkit.train(loans, "bad", time=None, holdout=0)
    estimator = mlkit.Classifier().fit(loans.drop(columns="bad"), loans.bad)
    assert (estimator.predict_proba(new) == model.predict_proba(new)).all()
