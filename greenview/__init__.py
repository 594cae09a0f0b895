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
    from greenview.api.estimate import estimate
    from greenview.api.export import export
    from greenview.api.report import report
    from greenview.api.results import districts, results, run
    from greenview.api.status import jobs, status
    from greenview.api.survey import survey
    from greenview.scoring import score

_MODULE_OF = {
    "cancel": "api.control",
    "compare": "api.compare",
    "delete": "api.control",
    "districts": "api.results",
    "demo": "api.demo",
    "estimate": "api.estimate",
    "export": "api.export",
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
}

__all__ = [
    "GreenviewError",
    "cancel",
    "compare",
    "delete",
    "demo",
    "districts",
    "estimate",
    "export",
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
]


def __dir__() -> list[str]:
    return __all__


if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        if name not in _MODULE_OF:
            raise AttributeError(f"module 'greenview' has no attribute {name!r}")
        return getattr(import_module(f"greenview.{_MODULE_OF[name]}"), name)
