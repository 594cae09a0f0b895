"""Writing pages that show one thing at a time, take one key for each, and save a CSV of answers.

A kind of page has a template that extends `templates/questions.html`, and a script that calls
`askQuestions` of `static/questions.js`. `greenview.reporting.ratings` is one.
"""

import base64
import hashlib
import json
from collections.abc import Mapping, Sequence
from importlib.resources import files
from pathlib import Path
from typing import Any, NamedTuple

from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

_PACKAGE = "greenview.reporting.questions"


class Item(NamedTuple):
    """One question. `row` is its cells in the answers, and `script` is what `Pages.add` gave."""

    row: Mapping[str, str]
    script: str


def data_url(jpeg: bytes) -> str:
    return "data:image/jpeg;base64," + base64.b64encode(jpeg).decode()


class Pages:
    """A folder of pages. `design` is whatever else tells it from another with the same pictures."""

    def __init__(self, folder: Path, design: object) -> None:
        (folder / "pictures").mkdir(parents=True)
        self._folder, self._count = folder, 0
        self._digest = hashlib.sha256(json.dumps(design).encode())

    def add(self, content: Mapping[str, Any]) -> str:
        """Store what one question shows, and give its path in the folder.

        It is a script, since a page that is opened from a file may not read another file's pixels.
        """
        self._count += 1
        path = f"pictures/{self._count:04}.js"
        script = f"receive({json.dumps(path)},{json.dumps(content)});".encode()
        (self._folder / path).write_bytes(script)
        self._digest.update(script)
        return path

    @property
    def id(self) -> str:
        """Ties answers to these pages, once all is added. No spreadsheet takes it for a number."""
        return "g" + self._digest.hexdigest()[:16]

    def write(
        self,
        name: str,
        package: str,
        template: str,
        *,
        items: Sequence[Item],
        row: Mapping[str, str],
        columns: Sequence[str],
        answers: Mapping[str, str],
    ) -> None:
        """Write the page NAME.html from a package's template. It saves its answers as NAME.csv.

        Each of the `columns` is filled from the item's row, or else from `row`, or else with the
        answer. `answers` gives the label of each value, in the order of the keys 1, 2 and so on.
        """
        templates = Environment(
            loader=ChoiceLoader([PackageLoader(package), PackageLoader(_PACKAGE)]),
            autoescape=True,
            undefined=StrictUndefined,
        )

        def inline(path: str, *, shared: bool = False) -> Markup:
            """Styles and scripts go inside the page, so that only pictures can fail to load."""
            return Markup(files(_PACKAGE if shared else package).joinpath(path).read_text("utf-8"))

        task = {
            "id": self.id,
            "name": name,
            "columns": columns,
            "items": [{"row": {**row, **item.row}, "script": item.script} for item in items],
        }
        page = templates.get_template(template).render(task=task, answers=answers, inline=inline)
        (self._folder / f"{name}.html").write_text(page, encoding="utf-8")
