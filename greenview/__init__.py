"""How green a city looks from its streets.

Each command of the CLI is a function here. They load on first use, so that `import greenview`
takes no time.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from greenview.errors import GreenviewError

if TYPE_CHECKING:
    from greenview.api.demo import demo
    from greenview.api.depth import depth, evaluate_depth, train_depth
    from greenview.api.jobs import cancel, delete, estimate, resume, retry, submit
    from greenview.api.pages import report, survey
    from greenview.api.preference import evaluate_preference, explain, train_preference
    from greenview.api.results import compare, districts, export, results, run
    from greenview.api.score import score
    from greenview.api.status import jobs, status
    from greenview.training.greenery.evaluation import evaluate_greenery
    from greenview.training.greenery.fine_tuning import fine_tune_greenery
    from greenview.training.greenery.patch import train_patch
    from greenview.training.greenery.segmenter import train_greenery

_MODULE_OF = {
    "cancel": "api.jobs",
    "compare": "api.results",
    "delete": "api.jobs",
    "demo": "api.demo",
    "depth": "api.depth",
    "districts": "api.results",
    "estimate": "api.jobs",
    "evaluate_depth": "api.depth",
    "evaluate_greenery": "training.greenery.evaluation",
    "evaluate_preference": "api.preference",
    "explain": "api.preference",
    "export": "api.results",
    "fine_tune_greenery": "training.greenery.fine_tuning",
    "jobs": "api.status",
    "report": "api.pages",
    "results": "api.results",
    "resume": "api.jobs",
    "retry": "api.jobs",
    "run": "api.results",
    "score": "api.score",
    "status": "api.status",
    "submit": "api.jobs",
    "survey": "api.pages",
    "train_depth": "api.depth",
    "train_greenery": "training.greenery.segmenter",
    "train_patch": "training.greenery.patch",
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
