"""From a raw table to a model that its owner can defend."""

__version__ = "0.1.0"

# Written by hand, unlike the modules beside it: names load on first use, so `import mlkit` is instant.
from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from mlkit.core.errors import MlkitError as MlkitError
    from mlkit.core.errors import MlkitWarning as MlkitWarning
    from mlkit.data.cleaning import Cleaning as Cleaning
    from mlkit.data.cleaning import clean as clean
    from mlkit.data.reading import read as read
    from mlkit.data.simulator import simulate as simulate
    from mlkit.data.writing import write as write
    from mlkit.evaluation.evaluation import Evaluation as Evaluation
    from mlkit.evaluation.evaluation import evaluate as evaluate
    from mlkit.operations.model import Model as Model
    from mlkit.operations.model import load as load
    from mlkit.operations.training import train as train
    from mlkit.scoring.estimators import Classifier as Classifier
    from mlkit.scoring.estimators import Regressor as Regressor
    from mlkit.scoring.policy import Policy as Policy
    from mlkit.scoring.recipe import Recipe as Recipe

_HOMES = {
    "Classifier": "scoring.estimators",
    "Cleaning": "data.cleaning",
    "Evaluation": "evaluation.evaluation",
    "MlkitError": "core.errors",
    "MlkitWarning": "core.errors",
    "Model": "operations.model",
    "Policy": "scoring.policy",
    "Recipe": "scoring.recipe",
    "Regressor": "scoring.estimators",
    "clean": "data.cleaning",
    "evaluate": "evaluation.evaluation",
    "load": "operations.model",
    "read": "data.reading",
    "simulate": "data.simulator",
    "train": "operations.training",
    "write": "data.writing",
}
__all__ = list(_HOMES)

if not TYPE_CHECKING:  # so that a type checker still reports a misspelt name

    def __getattr__(name):
        if name not in _HOMES:
            raise AttributeError(f"module 'mlkit' has no attribute {name!r}")
        return getattr(import_module(f"mlkit.{_HOMES[name]}"), name)

    def __dir__():
        return sorted([*__all__, "__version__"])
