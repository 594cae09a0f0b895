"""How a column is named and read, and the kinds of column that hold text."""

import re
import unicodedata
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import Any, NamedTuple


class Context(NamedTuple):
    """What can settle an ambiguous cell. `cells` reads the whole column again, so call it once."""

    delimiter: str
    cells: Callable[[], Iterator[str]]


# A parser gets a stripped cell that is not empty. Its ValueError ends the sentence 'name "cell" '.
Parser = Callable[[str], Any]
Kind = Callable[[Context], Parser]

# What R, pandas, databases and spreadsheets write for a number or date that they do not have.
NO_VALUE = frozenset({"na", "n/a", "#n/a", "<na>", "nan", "nat", "null", "none", "\\n", "-", "–"})
# Japanese spreadsheets also act on the full-width forms.
_FORMULA_STARTS = tuple("=+-@\uff1d\uff0b\uff0d\uff20")


def text(_context: Context) -> Parser:
    """Cells as they are written, so that an id keeps its leading zeros."""
    return str


@dataclass(frozen=True, slots=True)
class Column:
    """A column to look for. Where a table has several of its names, the earliest listed wins."""

    name: str
    kind: Kind = text
    aliases: tuple[str, ...] = ()
    required: bool = True


def simplify(name: str) -> str:
    """Reduce a name to what people keep when they retype it: `Lat. (deg)` gives `lat`."""
    folded = unicodedata.normalize("NFKC", name).casefold()
    return re.sub(r"(?<=.)[(\[].*[)\]]|[\W_]", "", folded)


def file_path(_context: Context) -> Parser:
    """Paths from any system, in POSIX spelling."""

    def parse(cell: str) -> str:
        path = cell.replace("\\", "/")
        untidy = "./" in path or "//" in path
        return str(PurePosixPath(path)) if untidy else path

    return parse


def one_of(meanings: Mapping[str, object]) -> Kind:
    """Words from a fixed list, in any letter case, each read as its meaning."""
    known = {simplify(word): meaning for word, meaning in meanings.items()}

    def parse(cell: str) -> object:
        if cell in meanings:
            return meanings[cell]
        if (word := simplify(cell)) in known:
            return known[word]
        if cell.lower() in NO_VALUE:
            return None
        raise ValueError(f"is not one of {', '.join(meanings)}")

    return lambda _context: parse


def spreadsheet_text(text: str) -> str:
    """Keep a text cell from running as a formula when a spreadsheet opens the file."""
    risky = text.startswith(("\t", "\r", "\n")) or text.lstrip().startswith(_FORMULA_STARTS)
    return "'" + text if risky else text
