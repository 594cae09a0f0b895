"""The dedupe stage: spare inference every picture whose bytes it has already scored.

Which of two equal captures stays is decided by aggregation, where arrival order plays no part.
"""

import hashlib
from collections.abc import Sequence

from greenview.db import captures, scores
from greenview.db.captures import Image
from greenview.states import Stage
from greenview.tasks.claim import Claim, Outcomes
from greenview.tasks.context import Context
from greenview.tasks.scores import conclude, wrongly_guessed


def dedupe(context: Context, claim: Claim) -> None:
    with context.database.read() as connection:
        fetched = captures.read_images(connection, claim.rows)
        images = {key: _keyed(its_images, claim) for key, its_images in fetched.items()}
        wanted = {str(image.result) for its_images in images.values() for image in its_images}
        known = scores.read_views(connection, wanted)

    outcomes = Outcomes()
    finished = conclude(images, known, outcomes)
    outcomes.advanced = dict.fromkeys(images.keys() - outcomes.moved, Stage.INFER)
    with claim.recording(outcomes) as connection:
        captures.write_result_keys(connection, images)
        captures.correct_projections(connection, wrongly_guessed(images, known), claim.settings.fov)
        scores.write_scores(connection, finished)


def _keyed(images: Sequence[Image], claim: Claim) -> list[Image]:
    seen, keyed = set(), []
    for image in images:
        keyed.append(
            image._replace(result=_result_key(image, claim), repeated=image.sha256 in seen)
        )
        seen.add(image.sha256)
    return keyed


def _result_key(image: Image, claim: Claim) -> str:
    """A digest of every input that changes an image's stored views."""
    inputs: list[object] = [claim.job.method, claim.job.model_hash, image.sha256]
    inputs.append("guessed" if image.guessed else image.projection)
    if image.guessed or image.projection == "panorama":
        inputs += [
            claim.settings.views,
            image.heading_deg,
            image.crop,
            image.pitch_deg,
            image.roll_deg,
        ]
    return hashlib.sha256(repr(inputs).encode()).hexdigest()[:32]
