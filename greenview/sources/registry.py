"""The list of sources, and which of them a job has."""

from pathlib import Path
from pkgutil import resolve_name

from greenview.errors import InputError
from greenview.settings import JobSettings
from greenview.sources.contract import OwnPhotos, Placing, Provider, Source

# Each is imported when it is needed, so that a job loads the libraries of its own source alone.
PROVIDERS = {
    "google": "greenview.sources.google:Google",
    "mapillary": "greenview.sources.mapillary:Mapillary",
    "panoramax": "greenview.sources.panoramax:Panoramax",
}
# The first that takes a path has it.
OWN_PHOTOS = [
    "greenview.sources.folder:Folder",
    "greenview.sources.folder:VideoFile",
    "greenview.sources.photo_list:PhotoList",
]


def source_of(settings: JobSettings) -> Source:
    return provider_named(settings.provider) if settings.provider else own_photos_of(settings)


def provider_named(name: str) -> Provider:
    if name not in PROVIDERS:
        raise InputError(f'There is no provider "{name}"; there are {", ".join(PROVIDERS)}.')
    kind: type[Provider] = resolve_name(PROVIDERS[name])
    return kind()


def own_photos_of(settings: JobSettings) -> OwnPhotos:
    path, is_folder = Path(settings.source), settings.source_is_folder
    kinds = map(resolve_name, OWN_PHOTOS)
    kind: type[OwnPhotos] = next(kind for kind in kinds if kind.takes(path, is_folder=is_folder))
    return kind(path, Placing(settings.gpx, settings.gpx_offset, settings.spacing))
