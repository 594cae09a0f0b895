"""A named place's boundary and streets, from OpenStreetMap through OSMnx."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import osmnx
import pandas as pd
import requests
import shapely
from osmnx._errors import InsufficientResponseError
from osmnx._overpass import _download_overpass_network
from osmnx.features import _create_gdf

from greenview.errors import InputError, UnavailableError
from greenview.geo.earth import degree_east_m
from greenview.geo.features import District, Street
from greenview.geo.layers import usable
from greenview.geo.shapes import cut_at_antimeridian
from greenview.geo.streets import HIGHWAYS, streets_from
from greenview.retrying import patiently

_CREDIT = "© OpenStreetMap contributors"


def _check_reply(reply: requests.Response, **_: Any) -> None:
    """OSMnx would retry a busy server for ever, and take a timed-out search for the whole city."""
    reply.raise_for_status()
    if reply.is_redirect or reply.url.endswith("/status"):
        return
    body = reply.json()
    if isinstance(body, dict) and (problem := body.get("remark") or body.get("error")):
        raise requests.RequestException(problem)


@contextmanager
def _openstreetmap(service: str, cache: Path) -> Iterator[None]:
    """OSMnx's settings are global, so a program that also uses it gets its own back."""
    own_overpass = os.environ.get("GREENVIEW_OVERPASS_URL")
    wanted = {
        "nominatim_url": os.environ.get("GREENVIEW_NOMINATIM_URL") or osmnx.settings.nominatim_url,
        "overpass_url": own_overpass or osmnx.settings.overpass_url,
        # Only the public server reports its free slots.
        "overpass_rate_limit": not own_overpass,
        "use_cache": True,
        "cache_folder": cache,
        "doh_url_template": None,
        "http_user_agent": f"greenview (OSMnx {osmnx.__version__})",
        "requests_kwargs": {**osmnx.settings.requests_kwargs, "hooks": {"response": _check_reply}},
    }
    before = {name: getattr(osmnx.settings, name) for name in wanted}
    vars(osmnx.settings).update(wanted)
    try:
        yield
    except requests.RequestException as error:
        raise UnavailableError(
            f"--place: {service} did not answer in full ({str(error)[:200]}). "
            "If that lasts, give --districts and --streets as files."
        ) from None
    finally:
        vars(osmnx.settings).update(before)


def find_place(query: str, cache: Path, notes: list[str]) -> District:
    with _openstreetmap("Nominatim", cache):
        try:
            found = osmnx.geocode_to_gdf(query)
        # OSMnx raises TypeError when every match is a point or a line.
        except (InsufficientResponseError, TypeError):
            raise InputError(
                f'--place: OpenStreetMap has no area named "{query}". '
                'Add its region or country, as in "Strasbourg, France", or give --districts.'
            ) from None
    match = usable(found, (2,), query, notes).iloc[0]
    identifier = f"{match['osm_type']}/{match['osm_id']}"
    notes.append(f'"{query}" matched {match["display_name"]} ({identifier}, {_CREDIT}).')
    name = match.get("name") or match["display_name"]
    return District(identifier, name, None, None, match.geometry)


def place_streets(
    place: District, margin_m: float, network: str, cache: Path, notes: list[str]
) -> list[Street]:
    """The streets in the place, and at least `margin_m` beyond it."""
    area = place.geometry
    if margin_m:
        margin = margin_m / degree_east_m(np.array(area.bounds[1::2])).min()
        area = cut_at_antimeridian(area.buffer(margin))
    # OSMnx asks for an area's convex hull, which across the antimeridian would circle the Earth.
    west, _, east, _ = area.bounds
    halves = [shapely.box(-180, -90, 0, 90), shapely.box(0, -90, 180, 90)]
    sides = shapely.intersection(area, halves) if east - west > 180 else np.array([area])
    frames = []
    for side in sides:
        answers = patiently(partial(_download_ways, side, network, cache))
        with suppress(InsufficientResponseError):
            frames.append(_create_gdf(answers, side, {"highway": list(HIGHWAYS[network])}))
    if not frames:
        return []
    ways = pd.concat(frames).reset_index().drop_duplicates(["element", "id"])
    ways = ways[ways.geom_type == "LineString"]
    if ways.empty:
        return []
    return streets_from(usable(ways, (1,), place.name, notes), network, place.name, notes)


def _download_ways(area: shapely.Polygon, network: str, cache: Path) -> list[dict[str, Any]]:
    """OSMnx's public call would repeat the boundary three times for each kind of highway."""
    kinds = f'["highway"~"^({"|".join(HIGHWAYS[network])})$"]'
    with _openstreetmap("Overpass", cache):
        return list(_download_overpass_network(area, network, kinds))
