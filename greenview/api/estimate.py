"""What a job would take, worked out without asking a provider or writing to the database."""

from dataclasses import dataclass
from pathlib import Path
from typing import Unpack

from greenview import environment
from greenview.api.control import gather_settings
from greenview.geo.plan import plan_survey
from greenview.imagery.google import cost_usd
from greenview.imagery.photo_list import list_photos
from greenview.imagery.providers import PROVIDERS
from greenview.options import FilePath, JobOptions

# On PostgreSQL, from benchmarks/cluster.py. SQLite takes about half as much.
_DATABASE_BYTES_PER_IMAGE = 1_200


@dataclass(frozen=True, slots=True)
class Estimate:
    """With a provider these are upper bounds: points share captures, and some have none."""

    districts: int
    points: int
    images: int
    cost_usd: float
    disk_bytes: int
    notes: list[str]


def estimate(
    job_file: FilePath | None = None, *, price: float | None = None, **options: Unpack[JobOptions]
) -> Estimate:
    """`price` is in US dollars per 1,000 images, for a contract that differs from Google's list."""
    _, settings = gather_settings(job_file, None, options)
    plan = plan_survey(settings, environment.data_folder() / "cache")
    if settings.provider is None:
        images = sum(1 for _ in list_photos(Path(settings.source)))
        disk = images * _DATABASE_BYTES_PER_IMAGE
        return Estimate(len(plan.districts), 0, images, 0.0, disk, plan.notes)

    provider = PROVIDERS[settings.provider]
    points = int((~plan.points.outside).sum())
    images = points * provider.images_per_capture
    notes = list(plan.notes)
    if settings.max_images is not None and settings.max_images < images:
        notes.append(f"The job will pause if it reaches --max-images {settings.max_images:,}.")
    return Estimate(
        districts=len(plan.districts),
        points=points,
        images=images,
        cost_usd=round(cost_usd(images, price), 2) if provider.billed else 0.0,
        disk_bytes=images * (provider.typical_image_bytes + _DATABASE_BYTES_PER_IMAGE),
        notes=notes,
    )
