"""How green a city looks from its streets.

Each command of the CLI is a function here. They load on first use, so that `import greenview`
takes no time.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from greenview.errors import GreenviewError

if TYPE_CHECKING:
    from greenview.api.compare import compare
    from greenview.api.control import cancel, delete, resume, retry, submit
    from greenview.api.demo import demo
    from greenview.api.depth import evaluate_depth, train_depth
    from greenview.api.estimate import estimate
    from greenview.api.export import export
    from greenview.api.preference import evaluate_preference, explain, train_preference
    from greenview.api.report import report
    from greenview.api.results import districts, results, run
    from greenview.api.status import jobs, status
    from greenview.api.survey import survey
    from greenview.depth_maps import depth
    from greenview.scoring import score
    from greenview.training.evaluation import evaluate_greenery
    from greenview.training.greenery import train_greenery
    from greenview.training.patch.training import train_patch
    from greenview.training.tuning.training import fine_tune_greenery

_MODULE_OF = {
    "cancel": "api.control",
    "compare": "api.compare",
    "delete": "api.control",
    "demo": "api.demo",
    "depth": "depth_maps",
    "districts": "api.results",
    "estimate": "api.estimate",
    "evaluate_depth": "api.depth",
    "evaluate_greenery": "training.evaluation",
    "evaluate_preference": "api.preference",
    "explain": "api.preference",
    "export": "api.export",
    "fine_tune_greenery": "training.tuning.training",
    "jobs": "api.status",
    "report": "api.report",
    "results": "api.results",
    "resume": "api.control",
    "retry": "api.control",
    "run": "api.results",
    "score": "scoring",
    "status": "api.status",
    "submit": "api.control",
    "survey": "api.survey",
    "train_depth": "api.depth",
    "train_greenery": "training.greenery",
    "train_patch": "training.patch.training",
    "train_preference": "api.preference",
}

__all__ = [
    "GreenviewError",
    "cancel",
    "compare",
    "delete",
    "demo",
    "depth",
    "districts",
    "estimate",
    "evaluate_depth",
    "evaluate_greenery",
    "evaluate_preference",
    "explain",
    "export",
    "fine_tune_greenery",
    "jobs",
    "report",
    "results",
    "resume",
    "retry",
    "run",
    "score",
    "status",
    "submit",
    "survey",
    "train_depth",
    "train_greenery",
    "train_patch",
    "train_preference",
]


def __dir__() -> list[str]:
    return __all__


if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        if name not in _MODULE_OF:
            raise AttributeError(f"module 'greenview' has no attribute {name!r}")
        return getattr(import_module(f"greenview.{_MODULE_OF[name]}"), name)
