"""The pages of the manual, and the examples in them."""

import re
import shlex
from pathlib import Path

ROOT = Path(__file__).parent.parent
PAGES = sorted(
    page.relative_to(ROOT).as_posix()
    for pattern in ("*.md", "docs/**/*.md", "greenview/models/weights/*/README.md")
    for page in ROOT.glob(pattern)
)


def read(page):
    return (ROOT / page).read_text(encoding="utf-8")


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", read(page), re.M | re.S)


def commands(page):
    """The arguments of each greenview command in a page's `sh` examples, without redirection."""
    lines = "".join(blocks(page, "sh")).replace("\\\n", " ").splitlines()
    return [
        shlex.split(line.split(" > ")[0])[1:] for line in lines if line.startswith("greenview ")
    ]


def saved_files(page):
    """The text of each example that follows words like "Save this as `city.toml`", by name."""
    pattern = r"Save\s[\w\s]*as\s`([^`]+)`[^`]*^```\w+\n(.*?)^```"
    return dict(re.findall(pattern, read(page), re.M | re.S))
