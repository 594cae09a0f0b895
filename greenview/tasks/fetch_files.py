"""The fetch stage for the user's own photos: read each picture's tags, and hash its bytes."""

import hashlib
import time
from collections.abc import Sequence
from dataclasses import replace

from greenview.db import captures
from greenview.db.captures import Facts, Image
from greenview.errors import UnreadableImageError
from greenview.imagery.framing import look_at
from greenview.imagery.pictures import Picture, Projection
from greenview.imagery.tags import Tags, believable_date, read_tags
from greenview.settings import JobSettings
from greenview.sources.contract import OwnPhotos, UnplacedError, Wanted, why_unwanted
from greenview.sources.registry import own_photos_of
from greenview.states import Rejection, Stage, State
from greenview.tasks.claim import Claim, Outcomes
from greenview.tasks.context import Context
from greenview.tasks.scores import of_image

# A batch of frames can take minutes. Handing back the rest lets scoring start, and saves the work.
_BATCH_S = 10.0


def fetch_files(context: Context, claim: Claim) -> None:
    source, wanted = own_photos_of(claim.settings), Wanted.by(claim.settings)
    with context.database.read() as connection:
        listed = captures.read_facts(connection, claim.rows)
        files = captures.read_images(connection, claim.rows)

    outcomes, facts, images = Outcomes(), {}, {}
    deadline = time.monotonic() + _BATCH_S
    for capture_id, its_files in files.items():
        if context.stopping.is_set() or (time.monotonic() > deadline and outcomes.moved):
            break
        try:
            read = [_read(context, source, file, its_files, claim.settings) for file in its_files]
        except UnreadableImageError as error:
            state = State.NO_POSITION if isinstance(error, UnplacedError) else State.UNREADABLE
            outcomes.rejected[capture_id] = Rejection(state, str(error))
            continue
        images[capture_id] = [image for image, _ in read]
        tags = [tags for _, tags in read]
        found = _completed(listed[capture_id], images[capture_id], tags, claim.settings.fov)
        place = source.position(_listed_position(found), tags[0])
        latitude, longitude = (None, None) if isinstance(place, Rejection) else place
        facts[capture_id] = found._replace(latitude=latitude, longitude=longitude)
        if isinstance(place, Rejection):
            outcomes.rejected[capture_id] = place
        elif objection := why_unwanted(found.taken, bool(found.panorama), wanted):
            outcomes.rejected[capture_id] = Rejection(State.FILTERED, f"the capture is {objection}")
        else:
            outcomes.advanced[capture_id] = Stage.DEDUPE

    with claim.recording(outcomes) as connection:
        captures.write_facts(connection, facts)
        captures.write_images(connection, images)


def _read(
    context: Context,
    source: OwnPhotos,
    file: Image,
    its_capture: Sequence[Image],
    settings: JobSettings,
) -> tuple[Image, Tags]:
    """What the list says of a camera goes before what the tags say."""
    try:
        data, stamp = source.read(file.locator, file.stamp)
        tags = read_tags(data, settings.projection or _listed_projection(file))
        # Scoring settles a guess at no cost, but that is too late for this filter.
        camera = look_at(Picture(data, tags.camera)) if settings.panoramas_only else tags.camera
    except UnreadableImageError as error:
        raise type(error)(of_image(str(error), file, its_capture)) from None
    if file.heading_deg is not None:
        camera = replace(camera, heading_deg=file.heading_deg)
    if file.fov_deg is not None:
        camera = replace(camera, fov_deg=file.fov_deg)
    if file.pitch_deg or file.roll_deg:
        camera = replace(camera, pitch_deg=file.pitch_deg or 0.0, roll_deg=file.roll_deg or 0.0)
    stored = source.is_stored(file.locator)
    sha256 = context.store.put(data) if stored else hashlib.sha256(data).hexdigest()
    return Image(file.locator, stamp, sha256=sha256).with_camera(camera), tags


def _listed_projection(file: Image) -> Projection | None:
    """A list that gives a lens says that the photo is flat."""
    if file.guessed:
        return None
    return file.projection or ("flat" if file.fov_deg and file.fov_deg < 180 else None)


def _listed_position(listed: Facts) -> tuple[float, float] | None:
    if listed.latitude is None or listed.longitude is None:
        return None
    return listed.latitude, listed.longitude


def _completed(
    listed: Facts, images: Sequence[Image], tags: Sequence[Tags], fov_deg: float | None
) -> Facts:
    dates = (believable_date(listed.taken), *(each.taken for each in tags))
    return listed._replace(
        taken=next(filter(None, dates), None), panorama=captures.sees_all_round(images, fov_deg)
    )
