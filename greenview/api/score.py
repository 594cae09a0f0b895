"""Scoring loose photos: no position, no database, one row for each file."""

import os
from collections import deque
from collections.abc import Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, get_args

from greenview.api.in_memory import Photos, photos_as_files
from greenview.environment import usable_cores
from greenview.errors import InputError
from greenview.imagery.files import is_document_name, read_picture, walk_files
from greenview.imagery.masks import MASK_MARK, is_mask, name_masks, write_mask
from greenview.imagery.pictures import Picture, Projection, ViewScheme
from greenview.measures import SHARES
from greenview.models.folder import ModelFolder, open_model
from greenview.models.greenery.captures import score_capture
from greenview.models.greenery.contract import Scorer, ViewScore
from greenview.models.greenery.overlays import OVERLAY_MARK, Painter
from greenview.models.greenery.scorer import definition_of, open_scorer
from greenview.options import FilePath, Paths, listed_paths
from greenview.settings import as_stored
from greenview.states import Rejection, State

if TYPE_CHECKING:
    import pandas as pd

COLUMNS = (
    "path",
    "status",
    *SHARES,
    "projection",
    "views",
    "mask",
    "reason",
    "overlay",
    "definition",
)

_CPU_BATCH_FILES = 16
_GPU_BATCH_FILES = 256
_GPU_THREADS = 4
_MAX_BATCH_BYTES = 32 << 20


class FileScore(NamedTuple):
    """A file's state and, only if it was scored, the mean percentages of its views."""

    path: str
    state: State
    shares: Mapping[str, float | None] = dict.fromkeys(SHARES)
    projection: str | None = None
    views: int = 0
    mask: str | None = None
    reason: str | None = None
    overlay: str | None = None
    definition: str | None = None

    def cells(self) -> tuple[object, ...]:
        """In the order of `COLUMNS`."""
        path, state, shares, *others = self
        return path, state.value, *(shares[name] for name in SHARES), *others


def score(
    paths: Photos,
    *,
    model: FilePath = "default",
    masks: FilePath | None = None,
    overlays: FilePath | None = None,
    views: ViewScheme = "compass",
    projection: Projection | None = None,
    device: str = "cpu",
) -> "pd.DataFrame":
    """Give the Green View Index of single photos, which need no position.

    Args:
        paths: One photo or several. Each is a file, a folder to search, a PIL image, or a uint8
            array with the shape (height, width, 3) in the order RGB, not OpenCV's BGR. An image
            or array is named by its position among them: image-0, image-1 and so on.
        model: default, patch, colour, a model folder or hf:ORG/NAME.
        masks: A folder in which to write each scored photo's classes, as STEM.png. Its values
            are 0 other, 1 tree, 2 grass, 3 sky, 4 building, 5 ground, 6 dormant and 255 not seen.
        overlays: A folder in which to write each scored photo with its classes tinted and a
            legend, as STEM.png.
        views: Score a panorama as four level views (compass), whole by solid angle (sphere), or by
            its pixels as they lie (equirectangular).
        projection: Treat every photo as flat or as a panorama, whatever its tags and shape.
        device: Where the networks run: cpu, cuda or cuda:N.

    Returns:
        A DataFrame with a row for each photo, in order. `gvi`, `tree`, `grass`, `dormant`,
        `vegetation`, `sky` and `building` are percentages of the view, and `definition` is what
        the model counts as greenery. A share that the model lacks is NaN. So are all those of a
        photo that was not scored, whose `status` and `reason` say why.
    """
    import pandas as pd  # Here, because the command line does not need it.

    with photos_as_files(paths) as (files, names):
        found = score_files(
            files,
            model=model,
            masks=masks,
            overlays=overlays,
            views=views,
            projection=projection,
            device=device,
        )
        rows = [row._replace(path=names.get(row.path, row.path)).cells() for row in found]
    table = pd.DataFrame(rows, columns=list(COLUMNS))
    return table.astype(dict.fromkeys(SHARES, float))


def score_files(
    paths: Paths,
    *,
    model: FilePath = "default",
    masks: FilePath | None = None,
    overlays: FilePath | None = None,
    views: ViewScheme = "compass",
    projection: Projection | None = None,
    device: str = "cpu",
) -> Iterator[FileScore]:
    """Check the arguments of `score`, then give its rows as they come, in the same order."""
    if views not in get_args(ViewScheme):
        schemes = ", ".join(get_args(ViewScheme))
        raise InputError(f'There is no view scheme "{views}". Give one of {schemes}.')
    if projection not in (None, *get_args(Projection)):
        raise InputError(f'There is no projection "{projection}". Give flat or panorama.')
    mask_folder, overlay_folder = (
        None if each is None else Path(each).expanduser() for each in (masks, overlays)
    )
    files = list_files(listed_paths(paths), mask_folder)
    if overlay_folder is not None:
        files = list_files(files, overlay_folder, OVERLAY_MARK)
    folder = open_model(os.fspath(model))
    scorer = open_scorer(folder, device)
    mask_paths = {} if mask_folder is None else name_masks(files, mask_folder)
    overlay_paths = {}
    if overlay_folder is not None:
        shared = mask_folder is not None and mask_folder.resolve() == overlay_folder.resolve()
        reserved = mask_paths.values() if shared else ()
        overlay_paths = name_masks(files, overlay_folder, OVERLAY_MARK, reserved)
    task = _Task(
        scorer, folder, definition_of(folder).value, views, projection, mask_paths, overlay_paths
    )
    if device == "cpu":
        return _run(task, files, usable_cores(), _CPU_BATCH_FILES)
    return _run(task, files, _GPU_THREADS, _GPU_BATCH_FILES)


@dataclass(frozen=True, slots=True)
class _Task:
    scorer: Scorer
    folder: ModelFolder
    definition: str
    scheme: ViewScheme
    projection: Projection | None
    mask_paths: dict[Path, Path]
    overlay_paths: dict[Path, Path]

    def score(self, files: Sequence[Path]) -> list[FileScore]:
        loaded = [read_picture(file, self.projection) for file in files]
        outcomes = iter(
            self.scorer.score([p for p in loaded if isinstance(p, Picture)], self.scheme)
        )
        return [
            self._row(file, picture, next(outcomes))
            if isinstance(picture, Picture)
            else FileScore(str(file), picture.state, reason=picture.reason)
            for file, picture in zip(files, loaded, strict=True)
        ]

    def _row(
        self, file: Path, picture: Picture, outcome: tuple[ViewScore, ...] | Rejection
    ) -> FileScore:
        row = FileScore(str(file), State.SCORED, projection=picture.camera.projection)
        if isinstance(outcome, Rejection):
            return row._replace(state=outcome.state, reason=outcome.reason)
        # The pixels settle a projection that the file's shape only suggested.
        row = row._replace(projection="panorama" if outcome[0].panorama else "flat")
        shares = score_capture(outcome)
        if isinstance(shares, Rejection):
            return row._replace(state=shares.state, reason=shares.reason)
        mask_path, overlay_path = self.mask_paths.get(file), self.overlay_paths.get(file)
        if mask_path or overlay_path:
            mask = self.scorer.mask(picture)
        if mask_path:
            write_mask(mask, mask_path)
        if overlay_path:
            write_mask(
                Painter(self.scorer, self.folder).overlay(picture, mask, shares),
                overlay_path,
                OVERLAY_MARK,
            )
        return row._replace(
            shares=shares,
            views=len(outcome),
            mask=None if mask_path is None else str(mask_path),
            overlay=None if overlay_path is None else str(overlay_path),
            definition=self.definition,
        )


def list_files(
    paths: Iterable[FilePath], mask_folder: Path | None, mark: str = MASK_MARK
) -> list[Path]:
    files: list[Path] = []
    for path in (Path(as_stored(os.fspath(given))) for given in paths):
        if path.is_dir():
            files += (file for file in walk_files(path) if not is_document_name(file.name))
        elif os.path.lexists(path):
            files.append(path)
        else:
            raise InputError(f"There is no file or folder {path}.")
    files = list(dict.fromkeys(files))
    if mask_folder is None:
        return files
    # Masks kept among the photos would otherwise be scored as photos by the next run.
    folder = mask_folder.resolve()
    return [file for file in files if not (is_mask(file, mark) and file.parent.resolve() == folder)]


def _run(task: _Task, files: Sequence[Path], threads: int, batch_files: int) -> Iterator[FileScore]:
    # A few files are still spread over every thread.
    batch_files = max(min(batch_files, len(files) // (2 * threads)), 1)
    pool = ThreadPoolExecutor(threads)
    running: deque[Future[list[FileScore]]] = deque()
    try:
        for batch in _batches(files, batch_files):
            running.append(pool.submit(task.score, batch))
            if len(running) > 4 * threads:
                yield from running.popleft().result()
        for future in running:
            yield from future.result()
    finally:
        pool.shutdown(cancel_futures=True)


def _batches(files: Sequence[Path], most_files: int) -> Iterator[Sequence[Path]]:
    start = size = 0
    for end, file in enumerate(files, 1):
        size += _size(file)
        if end - start >= most_files or size >= _MAX_BATCH_BYTES or end == len(files):
            yield files[start:end]
            start, size = end, 0


def _size(file: Path) -> int:
    try:
        return file.stat().st_size
    except OSError:
        return 0  # Reading it will fail too, and say why.
