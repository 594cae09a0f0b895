"""Puts the pages that live outside docs/ on the site, and points the links at them there.

Links are written from file to file, so that they also work in a checkout.
"""

import os
import re
from pathlib import Path

from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files
from mkdocs.structure.pages import Page

DOCS = Path(__file__).resolve().parent
ROOT = DOCS.parent
OUTSIDE = {
    "contributing.md": ROOT / "CONTRIBUTING.md",
    "changelog.md": ROOT / "CHANGELOG.md",
    **{
        f"cards/{card.parent.name}.md": card
        for card in ROOT.glob("greenview/models/weights/*/README.md")
    },
}
_ON_SITE = {path: DOCS / name for name, path in OUTSIDE.items()} | {
    ROOT / "README.md": DOCS / "index.md"
}


def on_files(files: Files, config: MkDocsConfig) -> Files:
    for name, path in OUTSIDE.items():
        files.append(File.generated(config, name, abs_src_path=str(path)))
    return files


def on_page_markdown(markdown: str, page: Page, **_: object) -> str:
    on_site = DOCS / page.file.src_uri
    in_checkout = OUTSIDE.get(page.file.src_uri, on_site)

    def relink(link: re.Match[str]) -> str:
        target = (in_checkout.parent / link[0]).resolve()
        return Path(os.path.relpath(_ON_SITE.get(target, target), on_site.parent)).as_posix()

    return re.sub(r"(?<=\]\()(?!http)[^)#]+", relink, markdown)
