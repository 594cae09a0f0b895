"""The worked notebook runs in a real kernel, and finds what it says that it will."""

from pathlib import Path

import nbformat
from nbclient import execute

from tests.manual import ROOT

CHECK = """
clear = change[(change.change_low > 0) | (change.change_high < 0)]
assert list(clear.name) == ["Oakwood", "Brickfields"], change
"""


def test_it_goes_from_photos_to_a_map_and_a_comparison():
    notebook = nbformat.read(ROOT / "docs/photos-to-map.ipynb", 4)
    assert not [cell for cell in notebook.cells if cell.get("outputs")], "Clear its outputs."
    notebook.cells.append(nbformat.v4.new_code_cell(CHECK))
    execute(notebook, cwd=".", timeout=600)
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    nbformat.write(notebook, "executed.ipynb")
    assert sum("image/png" in output.get("data", {}) for output in outputs) == 3
    texts = (output.get("text") or output.data.get("text/plain", "") for output in outputs)
    assert not [text for text in texts if "Warning" in text]
    assert all(Path(file).stat().st_size for file in ("town.gpkg", "town.html", "change.html"))
