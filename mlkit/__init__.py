"""From a raw table to a model that its owner can defend."""

__version__ = "0.1.0"

# Written by hand, unlike the modules beside it: names load on first use, so `import mlkit` is instant.
from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from mlkit import testing as testing
    from mlkit.core.errors import MlkitError as MlkitError
    from mlkit.core.errors import MlkitWarning as MlkitWarning
    from mlkit.data.cleaning import Cleaning as Cleaning
    from mlkit.data.cleaning import clean as clean
    from mlkit.data.fingerprints import fingerprint as fingerprint
    from mlkit.data.formulas import derive as derive
    from mlkit.data.reading import read as read
    from mlkit.data.simulator import simulate as simulate
    from mlkit.data.writing import write as write
    from mlkit.evaluation.comparison import Comparison as Comparison
    from mlkit.evaluation.comparison import compare as compare
    from mlkit.evaluation.drift import drift as drift
    from mlkit.evaluation.evaluation import Evaluation as Evaluation
    from mlkit.evaluation.examples import typical_predictions as typical_predictions
    from mlkit.evaluation.rule_review import review_rules as review_rules
    from mlkit.evaluation.scored import evaluate as evaluate
    from mlkit.evaluation.scorers import scorer as scorer
    from mlkit.features.bins import Bins as Bins
    from mlkit.features.bins import weight_of_evidence as weight_of_evidence
    from mlkit.features.calendar import Calendar as Calendar
    from mlkit.features.catalog import Catalog as Catalog
    from mlkit.features.classics import macd as macd
    from mlkit.features.classics import most_popular as most_popular
    from mlkit.features.classics import rfm as rfm
    from mlkit.features.crosses import Cross as Cross
    from mlkit.features.history import History as History
    from mlkit.features.rules import Rule as Rule
    from mlkit.features.text import Words as Words
    from mlkit.features.transformer import Transformer as Transformer
    from mlkit.framing.availability import availability as availability
    from mlkit.framing.brief import Brief as Brief
    from mlkit.framing.eligibility import waterfall as waterfall
    from mlkit.framing.maturity import label_maturity as label_maturity
    from mlkit.framing.maturity import mature_labels as mature_labels
    from mlkit.operations.batch import score_file as score_file
    from mlkit.operations.leaderboard import leaderboard as leaderboard
    from mlkit.operations.looks import audit as audit
    from mlkit.operations.looks import clusters as clusters
    from mlkit.operations.looks import out_of_fold as out_of_fold
    from mlkit.operations.looks import profile as profile
    from mlkit.operations.looks import screens as screens
    from mlkit.operations.looks import select as select
    from mlkit.operations.looks import weak_segments as weak_segments
    from mlkit.operations.looks import with_and_without as with_and_without
    from mlkit.operations.model import Model as Model
    from mlkit.operations.model import load as load
    from mlkit.operations.serving import create_app as create_app
    from mlkit.operations.training import train as train
    from mlkit.operations.validation import backtest as backtest
    from mlkit.operations.validation import cross_validate as cross_validate
    from mlkit.scoring.estimators import Classifier as Classifier
    from mlkit.scoring.estimators import Regressor as Regressor
    from mlkit.scoring.policy import Policy as Policy
    from mlkit.scoring.recipe import Recipe as Recipe

_HOMES = {
    "Bins": "features.bins",
    "Brief": "framing.brief",
    "Calendar": "features.calendar",
    "Catalog": "features.catalog",
    "Classifier": "scoring.estimators",
    "Cleaning": "data.cleaning",
    "Comparison": "evaluation.comparison",
    "Cross": "features.crosses",
    "Evaluation": "evaluation.evaluation",
    "History": "features.history",
    "MlkitError": "core.errors",
    "MlkitWarning": "core.errors",
    "Model": "operations.model",
    "Policy": "scoring.policy",
    "Recipe": "scoring.recipe",
    "Regressor": "scoring.estimators",
    "Rule": "features.rules",
    "Transformer": "features.transformer",
    "Words": "features.text",
    "audit": "operations.looks",
    "availability": "framing.availability",
    "backtest": "operations.validation",
    "clean": "data.cleaning",
    "clusters": "operations.looks",
    "compare": "evaluation.comparison",
    "create_app": "operations.serving",
    "cross_validate": "operations.validation",
    "derive": "data.formulas",
    "drift": "evaluation.drift",
    "evaluate": "evaluation.scored",
    "fingerprint": "data.fingerprints",
    "label_maturity": "framing.maturity",
    "leaderboard": "operations.leaderboard",
    "load": "operations.model",
    "macd": "features.classics",
    "mature_labels": "framing.maturity",
    "most_popular": "features.classics",
    "out_of_fold": "operations.looks",
    "profile": "operations.looks",
    "read": "data.reading",
    "review_rules": "evaluation.rule_review",
    "rfm": "features.classics",
    "score_file": "operations.batch",
    "scorer": "evaluation.scorers",
    "screens": "operations.looks",
    "select": "operations.looks",
    "simulate": "data.simulator",
    "train": "operations.training",
    "typical_predictions": "evaluation.examples",
    "waterfall": "framing.eligibility",
    "weak_segments": "operations.looks",
    "weight_of_evidence": "features.bins",
    "with_and_without": "operations.looks",
    "write": "data.writing",
}
__all__ = list(_HOMES)

if not TYPE_CHECKING:  # so that a type checker still reports a misspelt name

    def __getattr__(name):
        if name == "testing":
            return import_module("mlkit.testing")
        if name not in _HOMES:
            raise AttributeError(f"module 'mlkit' has no attribute {name!r}")
        return getattr(import_module(f"mlkit.{_HOMES[name]}"), name)

    def __dir__():
        return sorted([*__all__, "testing", "__version__"])
