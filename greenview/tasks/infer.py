"""The infer stage: decode each picture once, score its views, and screen its capture."""

from collections.abc import Iterator, Sequence

from greenview.db import captures, scores
from greenview.imagery.pictures import Picture
from greenview.models.greenery.contract import ViewScore
from greenview.states import Rejection
from greenview.tasks.claim import Claim, Outcomes
from greenview.tasks.context import Context
from greenview.tasks.measure import MeasuresAhead
from greenview.tasks.reading import read_bytes
from greenview.tasks.scores import conclude, results_needed, wrongly_guessed

# Pictures and bytes handed to the runtime at once. A CPU gains nothing from more; a card does.
_CPU_GROUP = (16, 8 << 20)
_GPU_GROUP = (256, 256 << 20)
# These stay decoded until their depth and preference are measured.
_SHARED_GROUP = (4, 64 << 20)


def infer(context: Context, claim: Claim) -> None:
    scorer = context.scorer(claim.job)
    with context.database.read() as connection:
        images = captures.read_images(connection, claim.rows)
        needed = results_needed([image for its_images in images.values() for image in its_images])
        # Another batch may have scored the same bytes since this one was deduplicated.
        known = scores.read_views(connection, needed)
        ahead = MeasuresAhead(context, claim, connection, images)

    unscored = {key: image for key, image in needed.items() if key not in known}
    read = read_bytes(context, claim.settings, unscored)
    fresh: dict[str, Sequence[ViewScore] | Rejection] = {}
    usual = _CPU_GROUP if context.device == "cpu" else _GPU_GROUP
    for group in _groups(read, *(_SHARED_GROUP if ahead.wanted else usual)):
        fresh |= {key: data for key, data in group.items() if isinstance(data, Rejection)}
        pictures = {
            key: Picture(data, needed[key].camera_to_score, {} if ahead.wanted else None)
            for key, data in group.items()
            if isinstance(data, bytes)
        }
        fresh |= zip(
            pictures, scorer.score([*pictures.values()], claim.settings.views), strict=True
        )
        ahead.measure(pictures, fresh)
        if context.stopping.is_set():
            break

    outcomes = Outcomes()
    finished = conclude(images, known | fresh, outcomes)
    views = {key: result for key, result in fresh.items() if not isinstance(result, Rejection)}
    with claim.recording(outcomes) as connection:
        scores.add_views(connection, views, scorer.runtime)
        captures.correct_projections(
            connection, wrongly_guessed(images, known | fresh), claim.settings.fov
        )
        scores.write_scores(connection, finished)
        scores.add_measurements(connection, ahead.found)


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
