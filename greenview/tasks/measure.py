"""The depth and preference stages. They follow scoring, so their failures leave the GVI intact."""

import hashlib
import logging
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from sqlalchemy import Connection

from greenview.db import captures, scores
from greenview.db.captures import Image
from greenview.db.scores import Columns
from greenview.imagery.pictures import Picture
from greenview.states import Rejection, Stage
from greenview.tasks.claim import Claim, Outcomes
from greenview.tasks.context import Context
from greenview.tasks.reading import read_bytes
from greenview.tasks.scores import Results, conclude, results_needed, wrongly_guessed

log = logging.getLogger(__name__)


class _Capture(NamedTuple):
    """Its distinct images, and the key under which its measures are kept for any job."""

    images: dict[str, Image]
    key: str


def measure(context: Context, claim: Claim) -> None:
    with context.database.read() as connection:
        listed = _list_captures(claim, claim.stage, captures.read_images(connection, claim.rows))
        results = scores.read_measurements(connection, [key for _, key in listed.values()])

    outcomes = Outcomes()
    fresh: dict[str, Columns] = {}
    for capture_id, (images, key) in listed.items():
        if key in results or context.stopping.is_set():
            continue
        read = dict(read_bytes(context, claim.settings, images))
        pictures = [Picture(d, images[k].camera) for k, d in read.items() if isinstance(d, bytes)]
        lost = next((data for data in read.values() if isinstance(data, Rejection)), None)
        found = lost or _measure_capture(context, claim, claim.stage, pictures)
        if isinstance(found, Rejection):
            outcomes.rejected[capture_id] = found
        else:
            results[key] = fresh[key] = found

    measured = {
        capture_id: results[key]
        for capture_id, (_, key) in listed.items()
        if key in results and capture_id not in outcomes.rejected
    }
    outcomes.finished = list(measured)
    with claim.recording(outcomes) as connection:
        scores.add_measurements(connection, fresh)
        scores.write_measures(connection, claim.stage, measured)


class MeasuresAhead:
    """Measures captures while scoring has them decoded. Their stages then find the numbers ready.

    Whatever is missed or fails here is left to those stages, which say why. So are the rows of a
    batch that crashed, since a measure may have been the cause, and all that a card decodes.
    """

    def __init__(
        self,
        context: Context,
        claim: Claim,
        connection: Connection,
        images: Mapping[int, Sequence[Image]],
    ) -> None:
        self._context, self._claim, self._images = context, claim, images
        self.found: dict[str, Columns] = {}
        self.wanted: dict[Stage, dict[int, _Capture]] = {}
        if context.device != "cpu" or any(row.tries for row in claim.rows.values()):
            return
        for stage in claim.job.optional_stages:
            listed = _list_captures(claim, stage, images)
            known = scores.read_measurements(connection, [key for _, key in listed.values()])
            self.wanted[stage] = {at: each for at, each in listed.items() if each.key not in known}

    def measure(self, pictures: Mapping[str, Picture], results: Results) -> None:
        """Measure each capture that these pictures make up, and that scoring has kept."""
        for stage in list(self.wanted):
            try:
                self._measure(stage, pictures, results)
            except Exception as error:  # noqa: BLE001
                log.debug("Cannot measure %s ahead. %s", stage, error)
                del self.wanted[stage]

    def _measure(self, stage: Stage, pictures: Mapping[str, Picture], results: Results) -> None:
        wanted = self.wanted[stage]
        whole = {
            at: self._images[at] for at, each in wanted.items() if {*each.images} <= {*pictures}
        }
        for at in conclude(whole, results, Outcomes()).keys() - wrongly_guessed(whole, results):
            images, key = wanted[at]
            if key not in self.found and not self._context.stopping.is_set():
                its = [replace(pictures[k], camera=image.camera) for k, image in images.items()]
                found = _measure_capture(self._context, self._claim, stage, its)
                if not isinstance(found, Rejection):
                    self.found[key] = found


def _measure_capture(
    context: Context, claim: Claim, stage: Stage, pictures: Sequence[Picture]
) -> Columns | Rejection:
    if stage is Stage.PREFERENCE:
        rating = context.preference(claim.job).measure(pictures)
        return rating if isinstance(rating, Rejection) else {"preference": rating}
    found = context.depth_estimator(claim.job).measure(pictures, claim.settings.camera_height)
    if isinstance(found, Rejection):
        return found
    return {**found.measures, "depth_map": context.store.put(found.png)}


def _list_captures(
    claim: Claim, stage: Stage, images: Mapping[int, Sequence[Image]]
) -> dict[int, _Capture]:
    job, settings = claim.job, claim.settings
    # Everything, beside the pictures and their cameras, that changes the numbers.
    of_depth = job.depth_hash, job.model_hash, settings.camera_height
    inputs = of_depth if stage is Stage.DEPTH else (job.preference_hash,)
    listed = {}
    for capture_id, its_images in images.items():
        needed = results_needed([_with_lens(image, settings.fov) for image in its_images])
        pictures = [(image.sha256, image.camera) for image in needed.values()]
        described = repr((job.method, stage.value, inputs, pictures))
        listed[capture_id] = _Capture(needed, hashlib.sha256(described.encode()).hexdigest()[:32])
    return listed


def _with_lens(image: Image, fov_deg: float | None) -> Image:
    return image._replace(fov_deg=image.fov_deg or fov_deg) if image.projection == "flat" else image
