"""What a modeller would write with pandas and scikit-learn alone. These do less than mlkit does."""

import io

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from sklearn import metrics
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.inspection import permutation_importance
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OrdinalEncoder, TargetEncoder
from sklearn.tree import DecisionTreeClassifier


def kinds(table):
    """The columns of numbers, of labels and of free text."""
    X = table.drop(columns=["y", "at"], errors="ignore")
    numbers = list(X.select_dtypes("number"))
    texts = [
        name for name in X if name not in numbers and X[name][:100].astype(str).str.count(" ").mean() > 4
    ]
    return numbers, [name for name in X if name not in numbers + texts], texts


def train(table):
    """Target encoding, the 100 commonest words, and HistGradientBoostingClassifier."""
    numbers, labels, texts = kinds(table)
    words = [(CountVectorizer(max_features=100), name) for name in texts]
    encode = make_column_transformer(
        ("passthrough", numbers), (TargetEncoder(), labels), *words, sparse_threshold=0
    )
    return make_pipeline(encode, HistGradientBoostingClassifier(random_state=0)).fit(table, table.y)


def clean(table):
    """Strip the text, and find duplicate rows."""
    _, labels, texts = kinds(table)
    return table.assign(
        **{name: table[name].astype("str").str.strip() for name in labels + texts}
    ).duplicated()


def coded(table, rows):
    numbers, labels, texts = kinds(some := table.sample(min(len(table), rows), random_state=0))
    return np.c_[
        some[numbers], OrdinalEncoder().fit_transform(some[[*labels, *texts, "y"]].astype(str))[:, :-1]
    ], some.y


def audit(table):
    """A cross-validated tree on each column, on up to 10,000 rows."""
    X, y = coded(table, 10_000)
    return [cross_val_score(DecisionTreeClassifier(max_depth=4), column[:, None], y, cv=3) for column in X.T]


def select(table):
    """Permutation importance, on up to 24,000 rows."""
    X, y = coded(table, 24_000)
    fitted = HistGradientBoostingClassifier(random_state=0).fit(X[::2], y[::2])
    return permutation_importance(fitted, X[1::2], y[1::2], scoring="neg_log_loss", n_repeats=2)


def rules(log, conditions):
    """DataFrame.eval, precision and recall."""
    return [
        metrics.precision_recall_fscore_support(log.y, log.eval(text), zero_division=0) for text in conditions
    ]


def history(log, windows):
    """Grouped rolling counts, sums and means, back in the order of the log."""
    ordered = log.sort_values(["customer", "at"], kind="stable")
    groups = ordered.groupby("customer", sort=False)[["at", "amount"]]
    frames = [groups.rolling(window, on="at", closed="left")["amount"] for window in windows]
    parts = [measure().to_numpy() for frame in frames for measure in (frame.count, frame.sum, frame.mean)]
    return pd.DataFrame(np.column_stack(parts), ordered.index).reindex(log.index)


def evaluate(y, scores):
    """ROC AUC, average precision, KS, log loss, Brier, F1 and the confusion matrix."""
    alarms, caught, _ = metrics.roc_curve(y, scores)
    ranked = (
        metrics.roc_auc_score,
        metrics.average_precision_score,
        metrics.log_loss,
        metrics.brier_score_loss,
    )
    decided = [metric(y, scores >= 0.5) for metric in (metrics.f1_score, metrics.confusion_matrix)]
    return [(caught - alarms).max(), *(metric(y, scores) for metric in ranked), *decided]


def compare(pipeline, table):
    """Score twice, and bootstrap the gap in AUC a mere ten times."""
    y, scores = table.y.to_numpy(), [pipeline.predict_proba(table)[:, 1] for _ in range(2)]
    draws = (np.random.default_rng(seed).integers(0, len(y), len(y)) for seed in range(10))
    return [np.diff([metrics.roc_auc_score(y[rows], one[rows]) for one in scores]) for rows in draws]


def drift(reference, current):
    """PSI from pandas' cut and value_counts."""
    numbers, labels, _ = kinds(reference)
    found = {}
    for name in numbers + labels:
        columns = reference[name], current[name]
        if name in numbers:
            edges = np.unique(np.r_[-np.inf, columns[0].quantile(np.arange(1, 10) / 10).dropna(), np.inf])
            columns = [pd.cut(column, edges) for column in columns]
        shares = pd.concat([c.value_counts(normalize=True, dropna=False) for c in columns], axis=1)
        then, now = shares.fillna(0).to_numpy().T + 1e-6
        found[name] = ((now - then) * np.log(now / then)).sum()
    return found


def report(table):
    """A summary table as HTML, and seven line plots."""
    for _ in range(7):
        page = Figure(layout="constrained")
        page.subplots().plot(np.arange(200))
        page.savefig(io.BytesIO(), format="svg")
    return table[:1_000].describe().to_html()
