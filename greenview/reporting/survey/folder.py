"""Writing a survey's folder. Raters get `pages/`, which says nothing of where a picture is from."""

import base64
import csv
import hashlib
import json
from collections.abc import Iterable, Sequence
from importlib.resources import files
from pathlib import Path
from typing import NamedTuple

from jinja2 import Environment, PackageLoader, StrictUndefined

from greenview.db.survey import Candidate
from greenview.errors import InputError
from greenview.reporting.destination import replacing
from greenview.reporting.survey.stimuli import Stimulus
from greenview.tables import spreadsheet_text

_PACKAGE = "greenview.reporting.survey"
_ASSETS = {
    "pannellum.js": "vendor/pannellum/pannellum.js",
    "pannellum.css": "vendor/pannellum/pannellum.css",
    "pannellum-LICENSE.txt": "vendor/pannellum/LICENSE",
    "survey.js": "static/survey.js",
    "survey.css": "static/survey.css",
}
# The paper's four answers, from a score of 1 up.
_ANSWERS = ("Poor", "Moderately bad", "Moderately good", "Good")


class Place(NamedTuple):
    capture: Candidate
    stimuli: Sequence[Stimulus]


def write_survey(path: Path, places: Iterable[Place], assignment: Sequence[Sequence[int]]) -> None:
    """Write the folder whole or not at all. `assignment` indexes `places`, for each rater."""
    if path.exists() and (not path.is_dir() or any(path.iterdir())):
        raise InputError(f"{path} is not empty, and may hold answers. Give a new folder.")
    with replacing(path.resolve()) as draft:
        pages = draft / "pages"
        for folder in (draft / "images", pages / "pictures", pages / "assets"):
            folder.mkdir(parents=True)
        # Names the survey in a browser's storage, which all local files may share.
        digest = hashlib.sha256(json.dumps(assignment).encode())
        captures = {}
        for number, place in enumerate(places):
            image = _write_images(draft, number, place.stimuli)
            script = _picture_script(image, place)
            (pages / _script_path(number)).write_bytes(script)
            digest.update(script)
            captures[image] = place.capture
        _write_key(draft / "captures.tsv", captures)
        _write_pages(pages, digest.hexdigest()[:16], list(captures), assignment)
        # Windows does not move one folder onto another.
        if path.exists():
            path.resolve().rmdir()


def _write_images(survey: Path, number: int, stimuli: Sequence[Stimulus]) -> str:
    """Give the name for ratings: a file, or a folder if the capture has several views."""
    name = f"images/{number + 1:04}"
    if len(stimuli) == 1:
        (survey / f"{name}.jpg").write_bytes(stimuli[0].jpeg)
        return f"{name}.jpg"
    (survey / name).mkdir()
    for view, stimulus in enumerate(stimuli, 1):
        (survey / name / f"{view}.jpg").write_bytes(stimulus.jpeg)
    return name


def _script_path(number: int) -> str:
    return f"pictures/{number + 1:04}.js"


def _picture_script(image: str, place: Place) -> bytes:
    """A page opened from a file may not give WebGL an image file, but it may load a script."""
    views = [
        {
            "source": "data:image/jpeg;base64," + base64.b64encode(jpeg).decode(),
            "sphere": part and part._asdict(),
        }
        for jpeg, part in place.stimuli
    ]
    credit = ", ".join(filter(None, (place.capture.author, place.capture.licence)))
    return f"showPlace({json.dumps({'image': image, 'credit': credit, 'views': views})});".encode()


def _write_key(path: Path, captures: dict[str, Candidate]) -> None:
    """Not named .csv, so that *.csv in the folder means the raters' answers."""
    with path.open("w", newline="", encoding="utf-8", errors="replace") as file:
        writer = csv.writer(file, delimiter="\t")
        writer.writerow(("image", "capture", *Candidate._fields[2:]))
        for image, (_, *cells) in captures.items():
            writer.writerow(
                (image, *(spreadsheet_text(c) if isinstance(c, str) else c for c in cells))
            )


def _write_pages(
    pages: Path, survey: str, images: Sequence[str], assignment: Sequence[Sequence[int]]
) -> None:
    for name, source in _ASSETS.items():
        (pages / "assets" / name).write_bytes(files(_PACKAGE).joinpath(source).read_bytes())
    templates = Environment(
        loader=PackageLoader(_PACKAGE), autoescape=True, undefined=StrictUndefined
    )
    digits = max(len(str(len(assignment))), 2)
    for number, share in enumerate(assignment, 1):
        rater = f"rater-{number:0{digits}}"
        places = [{"image": images[index], "script": _script_path(index)} for index in share]
        page = templates.get_template("rater.html").render(
            task={"survey": survey, "rater": rater, "places": places}, answers=_ANSWERS
        )
        (pages / f"{rater}.html").write_text(page, encoding="utf-8")
