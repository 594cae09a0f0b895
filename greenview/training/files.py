"""The files that any training or evaluation reads and writes, with errors that name them."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from greenview.environment import usable_cores
from greenview.errors import InputError, UnreadableImageError

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_PLOT_FORMATS = (".png", ".jpg", ".pdf", ".svg")


@contextmanager
def reading(picture: Path, purpose: str) -> Iterator[None]:
    """Name the picture that cannot be read within. `purpose` follows "Cannot" in the message."""
    try:
        yield
    except (OSError, UnreadableImageError) as error:
        raise InputError(f"Cannot {purpose} {picture}: {error}") from error


def load_all[Item, Loaded](load: Callable[[Item], Loaded], items: Iterable[Item]) -> list[Loaded]:
    """Load in order, on every core."""
    with ThreadPoolExecutor(usable_cores()) as pool:
        return list(pool.map(load, items))


def make_empty_folder(out: Path) -> None:
    """Done first, so that a long training does not end on a folder that cannot be written."""
    try:
        out.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"Cannot make the folder {out}: {error.strerror}.") from error
    if any(out.iterdir()):
        raise InputError(f"{out} is not empty. Give --out a new folder.")


def check_plot_path(path: Path) -> None:
    """Called first, so that a long evaluation does not end on a file that cannot be written."""
    if path.suffix.lower() not in _PLOT_FORMATS:
        raise InputError(f"The name of the plot must end in {', '.join(_PLOT_FORMATS)}: {path}")
    if not path.parent.is_dir():
        raise InputError(f"Cannot write {path}: there is no folder {path.parent}.")


def save_plot(figure: "Figure", path: Path, **options: Any) -> None:
    try:
        figure.savefig(path, **options)
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot write {path}: {error}") from error
