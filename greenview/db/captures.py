"""Queries that the stages make on captures and their images."""

import json
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from itertools import batched
from typing import Any, NamedTuple

from sqlalchemy import Connection, Row, delete, select, update

from greenview.db import work
from greenview.db.schema import captures, images
from greenview.db.statements import among, insert_many, stream, update_many
from greenview.imagery.pictures import Camera, Projection, SphereCrop
from greenview.states import OPTIONAL_STAGES, Rejection, Stage, State

_USUAL_FOV_DEG = 90.0
# Headings are rounded, and rigs leave slivers between their cameras.
_MAX_GAP_DEG = 10.0


class Facts(NamedTuple):
    """What is known of a capture without looking at it."""

    latitude: float | None
    longitude: float | None
    taken: str | None
    panorama: bool | None
    author: str | None
    licence: str | None


class Image(NamedTuple):
    locator: str
    stamp: str | None = None
    projection: Projection | None = None
    heading_deg: float | None = None
    fov_deg: float | None = None
    crop: str | None = None
    pitch_deg: float | None = None
    roll_deg: float | None = None
    guessed: bool | None = None
    device: str | None = None
    sha256: str | None = None
    result: str | None = None
    repeated: bool = False

    @property
    def camera(self) -> Camera:
        """The camera as it was scored, which has settled a guessed projection."""
        camera = self.camera_to_score
        return camera.settled(camera.projection) if camera.guessed else camera

    @property
    def camera_to_score(self) -> Camera:
        crop = SphereCrop(*json.loads(self.crop)) if self.crop else None
        pose = self.pitch_deg or 0.0, self.roll_deg or 0.0
        return Camera(
            self.projection or "flat",
            self.heading_deg,
            self.fov_deg,
            crop,
            *pose,
            bool(self.guessed),
        )

    def with_camera(self, camera: Camera) -> "Image":
        return self._replace(
            projection=camera.projection,
            heading_deg=camera.heading_deg,
            fov_deg=camera.fov_deg,
            crop=json.dumps(camera.crop) if camera.crop else None,
            pitch_deg=camera.pitch_deg or None,
            roll_deg=camera.roll_deg or None,
            guessed=camera.guessed,
            device=camera.device,
        )


def sees_all_round(images: Sequence[Image], fov_deg: float | None) -> bool:
    """Whether a capture's pictures close the circle. `fov_deg` stands in for unknown lenses."""
    if any(image.projection == "panorama" for image in images):
        return True
    spans = sorted(
        (image.heading_deg % 360, (image.fov_deg or fov_deg or _USUAL_FOV_DEG) / 2)
        for image in images
        if image.heading_deg is not None
    )
    if len(spans) < 2:
        return False
    following = [*spans[1:], (spans[0][0] + 360, spans[0][1])]
    return all(
        next_heading - heading - half - next_half <= _MAX_GAP_DEG
        for (heading, half), (next_heading, next_half) in zip(spans, following, strict=True)
    )


class NewCapture(NamedTuple):
    key: str
    listing: int | None
    facts: Facts
    images: Sequence[Image]


def find_captures(
    connection: Connection, job_id: int, keys: Collection[str]
) -> dict[str, tuple[int, int | None]]:
    """The id and listing digest of each key that the job has."""
    query = select(captures.c.key, captures.c.id, captures.c.listing)
    rows = connection.execute(query.where(captures.c.job_id == job_id, captures.c.key.in_(keys)))
    return {key: (capture_id, listing) for key, capture_id, listing in rows}


def capture_keys(connection: Connection, job_id: int) -> Iterator[Sequence[Row[*tuple[Any, ...]]]]:
    query = select(captures.c.id, captures.c.key).where(captures.c.job_id == job_id)
    return stream(connection, query)


def add_captures(connection: Connection, job_id: int, new: Sequence[NewCapture]) -> None:
    """Add the captures that the job does not have yet, ready to be fetched."""
    # In key order, so that workers who found the same panoramas wait and do not deadlock.
    by_key = {capture.key: capture for capture in sorted(new, key=lambda capture: capture.key)}
    added = insert_many(
        connection,
        captures,
        ("job_id", "state", "key", "listing", *Facts._fields),
        ((job_id, State.PENDING.value, c.key, c.listing, *c.facts) for c in by_key.values()),
        skip_existing=True,
    )
    if not added:
        return
    # Only a capture that this transaction added can be without images.
    bare = ~select(images).where(images.c.capture_id == captures.c.id).exists()
    ours = (captures.c.job_id == job_id, captures.c.key.in_(by_key), bare)
    ids = connection.execute(select(captures.c.id, captures.c.key).where(*ours)).all()
    rows = _image_rows({capture_id: by_key[key].images for capture_id, key in ids})
    insert_many(connection, images, (*Image._fields, "capture_id", "position"), rows)
    work.add_work(connection, job_id, Stage.FETCH, (capture_id for capture_id, _ in ids))


def remove_captures(connection: Connection, job_id: int, ids: Collection[int]) -> None:
    if ids:
        for stage in (Stage.FETCH, Stage.DEDUPE, Stage.INFER, *OPTIONAL_STAGES):
            work.finish(connection, job_id, stage, ids)
        connection.execute(delete(captures).where(captures.c.id.in_(ids)))


def read_facts(connection: Connection, ids: Collection[int]) -> dict[int, Facts]:
    query = select(captures.c.id, *captures.c[*Facts._fields])
    rows = connection.execute(query.where(among(connection, captures.c.id, ids)))
    return {row[0]: Facts._make(row[1:]) for row in rows.all()}


def read_images(connection: Connection, ids: Collection[int]) -> dict[int, list[Image]]:
    query = select(images.c.capture_id, *images.c[*Image._fields])
    query = query.where(among(connection, images.c.capture_id, ids)).order_by(*images.primary_key)
    found = defaultdict(list)
    for row in connection.execute(query).all():
        found[row[0]].append(Image._make(row[1:]))
    return dict(found)


def write_facts(connection: Connection, facts: Mapping[int, Facts]) -> None:
    update_many(connection, captures, Facts._fields, ((*f, key) for key, f in facts.items()))


def write_images(connection: Connection, by_capture: Mapping[int, Sequence[Image]]) -> None:
    update_many(connection, images, Image._fields, _image_rows(by_capture))


def correct_projections(
    connection: Connection, by_capture: Mapping[int, Sequence[Image]], fov_deg: float | None
) -> None:
    write_images(connection, by_capture)
    _write_all_round(connection, by_capture, fov_deg)


def change_lens(connection: Connection, job_id: int, fov_deg: float | None) -> None:
    """Judge again whether each fetched capture of several pictures sees all round."""
    query = select(captures.c.id).join_from(captures, images).where(images.c.position == 1)
    query = query.where(captures.c.job_id == job_id, captures.c.panorama.is_not(None))
    for ids in batched(connection.scalars(query).all(), 2_000):
        _write_all_round(connection, read_images(connection, ids), fov_deg)


def _write_all_round(
    connection: Connection, by_capture: Mapping[int, Sequence[Image]], fov_deg: float | None
) -> None:
    rows = ((sees_all_round(its_images, fov_deg), key) for key, its_images in by_capture.items())
    update_many(connection, captures, ("panorama",), rows)


def write_result_keys(connection: Connection, by_capture: Mapping[int, Sequence[Image]]) -> None:
    rows = (row[-4:] for row in _image_rows(by_capture))
    update_many(connection, images, Image._fields[-2:], rows)


def reject_captures(connection: Connection, rejections: Mapping[int, Rejection]) -> None:
    rows = ((state.value, reason, key) for key, (state, reason) in rejections.items())
    update_many(connection, captures, ("state", "reason"), rows)


def reopen_captures(connection: Connection, job_id: int, states: Collection[State]) -> int:
    """Send the captures that ended in those states back to fetching."""
    ids = connection.scalars(
        update(captures)
        .where(captures.c.job_id == job_id, captures.c.state.in_(states))
        .values(state=State.PENDING, reason=None)
        .returning(captures.c.id)
    ).all()
    work.add_work(connection, job_id, Stage.FETCH, ids)
    return len(ids)


def _image_rows(by_capture: Mapping[int, Sequence[Image]]) -> Iterable[tuple[Any, ...]]:
    for capture_id, its_images in by_capture.items():
        for position, image in enumerate(its_images):
            yield (*image, capture_id, position)
