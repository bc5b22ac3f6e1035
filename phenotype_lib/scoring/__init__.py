"""Applies approved models and concepts: to a cohort, to one of its patients, or to given events.

Names load on first use, so that `apply` does not wait for the imports of the others.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from phenotype_lib.scoring.applying import apply
    from phenotype_lib.scoring.batch import score_cohort
    from phenotype_lib.scoring.explaining import explain
    from phenotype_lib.scoring.requests import score_events

_MODULES = {
    "apply": "applying",
    "explain": "explaining",
    "score_cohort": "batch",
    "score_events": "requests",
}
__all__ = ["apply", "explain", "score_cohort", "score_events"]


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(name)
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
