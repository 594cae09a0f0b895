"""The depth and preference stages. They follow scoring, so their failures leave the GVI intact."""

import hashlib
from collections.abc import Callable, Sequence

from greenview.db import captures, scores
from greenview.db.captures import Image
from greenview.db.scores import Columns
from greenview.imagery.pictures import Picture
from greenview.states import Rejection
from greenview.tasks.claim import Claim, Outcomes
from greenview.tasks.context import Context
from greenview.tasks.reading import read_bytes
from greenview.tasks.scores import results_needed


def depth(context: Context, claim: Claim) -> None:
    estimator, height_m = context.depth_estimator(claim.job), claim.settings.camera_height

    def measure(pictures: Sequence[Picture]) -> Columns | Rejection:
        found = estimator.measure(pictures, height_m)
        if isinstance(found, Rejection):
            return found
        return {**found.measures, "depth_map": context.store.put(found.png)}

    _measure_captures(
        context, claim, measure, (claim.job.depth_hash, claim.job.model_hash, height_m)
    )


def preference(context: Context, claim: Claim) -> None:
    model = context.preference(claim.job)

    def measure(pictures: Sequence[Picture]) -> Columns | Rejection:
        rating = model.measure(pictures)
        return rating if isinstance(rating, Rejection) else {"preference": rating}

    _measure_captures(context, claim, measure, (claim.job.preference_hash,))


def _measure_captures(
    context: Context,
    claim: Claim,
    measure: Callable[[Sequence[Picture]], Columns | Rejection],
    inputs: tuple[object, ...],
) -> None:
    """`inputs` is everything, beside the pictures and their cameras, that changes the numbers."""
    with context.database.read() as connection:
        listed = captures.read_images(connection, claim.rows)
        images = {
            key: results_needed([_with_lens(image, claim.settings.fov) for image in its_images])
            for key, its_images in listed.items()
        }
        keys = {key: _result_key(claim, inputs, [*its.values()]) for key, its in images.items()}
        known = scores.read_measurements(connection, [*keys.values()])

    outcomes = Outcomes()
    fresh: dict[str, Columns] = {}
    for capture_id, key in keys.items():
        if key in known or key in fresh or context.stopping.is_set():
            continue
        its_images = images[capture_id]
        read = dict(read_bytes(context, claim.settings, its_images))
        pictures = [
            Picture(d, its_images[k].camera) for k, d in read.items() if isinstance(d, bytes)
        ]
        lost = next((data for data in read.values() if isinstance(data, Rejection)), None)
        found = lost or measure(pictures)
        if isinstance(found, Rejection):
            outcomes.rejected[capture_id] = found
        else:
            fresh[key] = found

    results = known | fresh
    measured = {
        capture_id: results[key]
        for capture_id, key in keys.items()
        if key in results and capture_id not in outcomes.rejected
    }
    outcomes.finished = list(measured)
    with claim.recording(outcomes) as connection:
        scores.add_measurements(connection, fresh)
        scores.write_measures(connection, claim.stage, measured)


def _with_lens(image: Image, fov_deg: float | None) -> Image:
    return image._replace(fov_deg=image.fov_deg or fov_deg) if image.projection == "flat" else image


def _result_key(claim: Claim, inputs: tuple[object, ...], images: Sequence[Image]) -> str:
    pictures = [(image.sha256, image.camera) for image in images]
    described = repr((claim.job.method, claim.stage.value, inputs, pictures))
    return hashlib.sha256(described.encode()).hexdigest()[:32]
