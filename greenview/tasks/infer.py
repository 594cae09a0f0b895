"""The infer stage: decode each picture once, score its views, and screen its capture."""

import hashlib
from collections.abc import Iterator, Mapping, Sequence

from greenview import environment
from greenview.db import captures, scores
from greenview.db.bulk import chunks
from greenview.db.captures import Image
from greenview.errors import BlockedError, UnreadableImageError
from greenview.imagery.pictures import Picture
from greenview.models.contract import ViewScore
from greenview.states import Rejection, State
from greenview.tasks.claim import Claim, Outcomes
from greenview.tasks.context import Context
from greenview.tasks.own_photos import OwnPhotos
from greenview.tasks.results import conclude, results_needed

# Pictures and bytes handed to the runtime at once. A CPU gains nothing from more; a card does.
_CPU_GROUP = (16, 8 << 20)
_GPU_GROUP = (256, 256 << 20)
_STORE_READS_AT_ONCE = 16


def infer(context: Context, claim: Claim) -> None:
    scorer = context.scorer(claim.job)
    with context.database.read() as connection:
        images = captures.read_images(connection, claim.rows)
        needed = results_needed([image for its_images in images.values() for image in its_images])
        # Another batch may have scored the same bytes since this one was deduplicated.
        known = scores.read_views(connection, needed)

    unscored = {key: image for key, image in needed.items() if key not in known}
    read = (
        _from_store(context, unscored) if claim.settings.provider else _from_disk(claim, unscored)
    )
    fresh: dict[str, Sequence[ViewScore] | Rejection] = {}
    for group in _groups(read, *(_CPU_GROUP if context.device == "cpu" else _GPU_GROUP)):
        fresh |= {key: data for key, data in group.items() if isinstance(data, Rejection)}
        pictures = {
            key: Picture(data, needed[key].camera)
            for key, data in group.items()
            if isinstance(data, bytes)
        }
        fresh |= zip(
            pictures, scorer.score([*pictures.values()], claim.settings.views), strict=True
        )
        if context.stopping.is_set():
            break

    outcomes = Outcomes()
    finished = conclude(images, known | fresh, outcomes)
    views = {key: result for key, result in fresh.items() if not isinstance(result, Rejection)}
    with claim.recording(outcomes) as connection:
        scores.add_views(connection, views, scorer.runtime)
        captures.write_scores(connection, finished)


def _from_disk(
    claim: Claim, images: Mapping[str, Image]
) -> Iterator[tuple[str, bytes | Rejection]]:
    photos = OwnPhotos(claim.settings.source, in_folder=claim.settings.source_is_folder)
    for key, image in images.items():
        try:
            data, stamp = photos.read(image.locator, image.stamp)
            if stamp != image.stamp and not _has_hash(data, image.sha256):
                raise UnreadableImageError("the file changed during the job; run the job again")
        except UnreadableImageError as error:
            yield key, Rejection(State.UNREADABLE, str(error))
        else:
            yield key, data


def _has_hash(data: bytes, sha256: str | None) -> bool:
    """A copy of the folder on another machine has other stamps for the same bytes."""
    return hashlib.sha256(data).hexdigest() == sha256


def _from_store(context: Context, images: Mapping[str, Image]) -> Iterator[tuple[str, bytes]]:
    for keys in chunks(images, _STORE_READS_AT_ONCE):
        stored = context.store.get_many([str(images[key].sha256) for key in keys])
        for key, data in zip(keys, stored, strict=True):
            if data is None:
                raise BlockedError(
                    f"The image store on {environment.host_name()} lacks a downloaded image. "
                    "Give every worker the same GREENVIEW_STORE and resume the job; if images "
                    "were lost, `greenview retry` downloads them again."
                )
            yield key, data


def _groups(
    read: Iterator[tuple[str, bytes | Rejection]], max_pictures: int, max_bytes: int
) -> Iterator[dict[str, bytes | Rejection]]:
    group: dict[str, bytes | Rejection] = {}
    size = 0
    for key, data in read:
        group[key] = data
        size += len(data)
        if len(group) >= max_pictures or size >= max_bytes:
            yield group
            group, size = {}, 0
    if group:
        yield group
