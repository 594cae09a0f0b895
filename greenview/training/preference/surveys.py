"""A survey's record of what it asked of whom, against which its raters' files are checked."""

import json
import re
from pathlib import Path
from typing import NamedTuple

from greenview.errors import InputError

RECORD_FILE = "survey.json"
# Every survey names its images and raters alike, so only this column tells their answers apart.
ID_COLUMN = "greenview_survey"

_TASK_OF_PAGE = re.compile(r'<script id="task" type="application/json">(.*?)</script>')


class Survey(NamedTuple):
    """`asked` is each rater's images. `id` is None for a survey whose answers carry none."""

    id: str | None
    asked: dict[str, list[str]]

    def write(self, folder: Path) -> None:
        (folder / RECORD_FILE).write_text(json.dumps(self._asdict()) + "\n", encoding="utf-8")


def read_survey(folder: Path) -> Survey:
    """A folder that is not a survey's has asked nothing."""
    try:
        if (folder / RECORD_FILE).is_file():
            record = json.loads((folder / RECORD_FILE).read_bytes())
            # The user's own folder of images may hold some other file of this name.
            if isinstance(record, dict) and record.keys() == {*Survey._fields}:
                return Survey(**record)
        # In a survey of greenview 0.1.0, only the pages say whose images are whose.
        texts = (page.read_text("utf-8") for page in sorted(folder.glob("pages/rater-*.html")))
        tasks = [json.loads(found[1]) for found in map(_TASK_OF_PAGE.search, texts) if found]
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot read the survey in {folder}: {error}. Copy it again.") from None
    earlier = (task for task in tasks if "places" in task)
    return Survey(None, {t["rater"]: [place["image"] for place in t["places"]] for t in earlier})
