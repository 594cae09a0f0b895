"""Photograph the demo town's report for the README.

python -m benchmarks.report_picture docs/report.png
"""

import sys
from contextlib import chdir
from pathlib import Path
from tempfile import TemporaryDirectory

import greenview
from tests.browser import browser_page

TOWN = Path(greenview.__file__).parent / "town/demo_data"
# The headline, the map and every third photo fit on the README's first screen.
ABRIDGED = """
    nav, footer, .kicker, .facts, #definition, #basis, #where h2, .switches, #districts, #streets,
    #samples ~ *, #samples > :not(.gallery, .tints), figcaption :is(button, span),
    figure:not(:nth-child(3n + 1)) { display: none !important }
    p { max-width: none }
    section { margin-top: 0.75rem !important }
    #map { height: 22rem }
"""


def main() -> None:
    picture = Path(sys.argv[1]).resolve()
    with TemporaryDirectory() as folder, chdir(folder):
        maps = {name: TOWN / f"{name}.geojson" for name in ("districts", "streets")}
        greenview.run(name="demo", source=TOWN / "photos", **maps)
        report = greenview.report("demo", "demo.html", title="Demo town")
        with browser_page(viewport={"width": 1100, "height": 800}) as page:
            page.goto(report.as_uri())
            page.add_style_tag(content=ABRIDGED)
            page.set_viewport_size({"width": 1120, "height": 800})
            page.wait_for_timeout(500)
            page.get_by_label("Show the whole area").dispatch_event("click")
            page.screenshot(path=picture, full_page=True)


if __name__ == "__main__":
    main()
