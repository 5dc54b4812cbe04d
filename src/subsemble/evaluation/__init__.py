"""Metrics, standard errors and significance tests, for `evaluate` and for the pipeline.

The modules `definitions`, `metrics`, `statistics` and `significance` are public too.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

# Imported on first use, because a peer's environment has no Numba.
_MODULES = {
    "METADATA_COLUMNS": "evaluation.outer",
    "estimate_auc": "evaluation.statistics",
    "compute_column_importance": "evaluation.importance",
    "evaluate": "evaluation.table",
    "find_dependent_rows": "evaluation.dependence",
    "make_forward_folds": "data.folds",
    "predict_together": "estimators.outputs",
}
__all__ = list(_MODULES)

if TYPE_CHECKING:
    from subsemble.data.folds import make_forward_folds  # noqa: F401
    from subsemble.estimators.outputs import predict_together  # noqa: F401
    from subsemble.evaluation.dependence import find_dependent_rows  # noqa: F401
    from subsemble.evaluation.importance import compute_column_importance  # noqa: F401
    from subsemble.evaluation.outer import METADATA_COLUMNS  # noqa: F401
    from subsemble.evaluation.statistics import estimate_auc  # noqa: F401
    from subsemble.evaluation.table import evaluate  # noqa: F401
else:

    def __getattr__(name: str) -> Any:
        if name not in _MODULES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f"subsemble.{_MODULES[name]}"), name)
