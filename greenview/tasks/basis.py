"""A job's one season and one camera basis: which captures they set aside, and how to say so."""

from dataclasses import dataclass, field

import numpy as np
from scipy.spatial import KDTree
from sqlalchemy import Connection

from greenview.db import jobs
from greenview.db.basis import find_excluded, outings_with, read_windows
from greenview.db.jobs import Basis, Job
from greenview.db.summaries import Arrays
from greenview.geo.basis import TYPICAL_LENS_DEG, Cameras, leaf_off
from greenview.geo.earth import cartesian
from greenview.geo.features import Flags, Floats, Integers, counted
from greenview.models.greenery.window import HEIGHT_DEG, WIDTH_DEG
from greenview.settings import JobSettings
from greenview.states import Rejection, State

_EXCLUDED = Rejection(State.EXCLUDED, "--exclude names it, or a duplicate of it")
_LEAF_OFF = Rejection(State.OUT_OF_SEASON, "it is from the leaf-off season")
_OTHER_CAMERA = {
    "panorama": "it is a flat photo, in a job of panoramas",
    "flat": "its camera is unlike the flat photos that make up the job",
    "ahead": "its lens is too narrow or too wide for the window ahead",
}
# A camera's mounting or setting spoils a whole stretch. The few captures that screening misses are
# no fair sample of it: of a sideways ride, they are the greenest.
_OF_STRETCHES = {State.NOT_UPRIGHT: "sideways or upside down", State.NO_COLOUR: "without colour"}
# Fewer flawed ones may be the mistakes of screening.
_NEIGHBOURS, _LEAST_FLAWED = 20, 4
# They depend on how much a picture takes in, and have no window. The others of depth need a circle.
_OF_WHOLE_PICTURES = ("near_gvi", "preference")


@dataclass(frozen=True, slots=True)
class Alike:
    """`aside` flags the captures by reason. On `ahead`, `windows` replaces their measures."""

    basis: Basis = field(default_factory=Basis)
    aside: dict[Rejection, Flags] = field(default_factory=dict)
    windows: dict[str, Floats] = field(default_factory=dict)


def make_alike(
    connection: Connection,
    job: Job,
    scored: Arrays,
    outside: Flags,
    beyond: Flags,
    original: Integers,
) -> Alike:
    """Set aside the excluded or spoilt captures, then those of another season or camera.

    `original` is the index of the capture of which each is a duplicate, or its own. Those
    `beyond` the districts serve only homes, and have no say in what the districts count.
    """
    if job.method == 1:
        # It has no windows, and keeps the figures of the release that scored it.
        return Alike()
    settings = JobSettings.model_validate(job.settings)
    named, unknown_names = find_excluded(connection, job.id)
    distinct = original == np.arange(len(original))
    excluded = np.isin(original, original[np.isin(scored["id"], named)]) & ~outside
    left = ~outside & ~excluded
    aside, spoilt_notes = {_EXCLUDED: excluded}, []
    for flaw, words in _OF_STRETCHES.items():
        spoilt = left & np.isin(scored["id"], _among_flawed(connection, job, flaw, named))
        why = f"taken among photos that are {words}"
        aside[Rejection(flaw, f"it was {why}, and may be so too")] = spoilt
        spoilt_notes += [f"Set aside: {counted(spoilt.sum(), 'capture')} {why}."] * bool(
            spoilt.any()
        )
        left &= ~spoilt
    voters = distinct & ~beyond if (distinct & left & ~beyond).any() else distinct

    season, off = _season(scored, voters & left, settings)
    off &= left
    left &= ~off

    cameras = Cameras.of(scored, settings.fov, settings.views)
    name, commonest = cameras.shared_geometry(voters & left)
    fits = commonest
    windows: dict[str, Floats] = {}
    if name == "ahead":
        windows, _ = read_windows(connection, job.id, scored["id"], cameras.fov_deg)
        fits = ~np.isnan(windows["gvi"])
        whole = (each for each in _OF_WHOLE_PICTURES if each in scored)
        windows |= {each: np.where(commonest, scored[each], np.nan) for each in whole}
    other, counting = left & ~fits, left & fits & distinct

    known = cameras.fov_deg[counting & ~cameras.assumed] if name == "flat" else np.empty(0)
    fov_deg = round(float(np.median(known)), 1) if len(known) else None
    assumed = int((counting & cameras.assumed).sum())
    basis = Basis(name if counting.any() else None, season, fov_deg, assumed)
    leafless_points = jobs.count_points(connection, job.id).get(State.OUT_OF_SEASON, 0)
    notes = _camera_notes(basis, int(other.sum()), bool(cameras.fisheye[counting].any()))
    if windows.keys() & _OF_WHOLE_PICTURES:
        notes.append(
            "Near greenery and preference are of whole pictures, so they count only the "
            f"{counted((counting & commonest).sum(), 'capture')} with the commonest camera."
        )
    notes += _season_notes(season, int(off.sum()), leafless_points) + spoilt_notes
    if excluded.any():
        notes.append(f"--exclude leaves out {counted(excluded.sum(), 'capture')}.")
    if unknown_names:
        # The notes go into the report, so they hold no names, which may locate a home.
        notes.append(f"--exclude lists {counted(len(unknown_names), 'name')} that the job lacks.")
    aside[_LEAF_OFF] = off
    aside[Rejection(State.OTHER_CAMERA, _OTHER_CAMERA[name])] = other
    return Alike(basis._replace(notes=notes), aside, windows)


def _among_flawed(connection: Connection, job: Job, flaw: State, excluded: list[int]) -> list[int]:
    """The captures whose neighbours of the same date, author and camera often have this flaw."""
    found: list[int] = []
    for outing in outings_with(connection, job.id, flaw, _LEAST_FLAWED):
        flawed = outing["flawed"] & ~np.isin(outing["id"], excluded)
        if flawed.sum() >= _LEAST_FLAWED:
            sites = cartesian(outing["latitude"], outing["longitude"])
            _, near = KDTree(sites).query(sites, min(_NEIGHBOURS, len(sites)))
            found += outing["id"][flawed[near].sum(axis=1) >= _LEAST_FLAWED].tolist()
    return found


def _season(scored: Arrays, voters: Flags, settings: JobSettings) -> tuple[str, Flags]:
    off, enough = leaf_off(scored["taken"], scored["latitude"], voters)
    if settings.months:
        season = "all year" if len(settings.months) == 12 else "chosen months"
    elif voters.any() and np.isnat(scored["taken"][voters]).all():
        season = "undated"
    else:
        season = "leaf-on" if enough else "leaf-off"
    return season, off & (season == "leaf-on")


def _camera_notes(basis: Basis, other: int, fisheye: bool) -> list[str]:
    if basis.basis is None and not other:
        return []
    if basis.basis == "panorama":
        notes = ["The figures are of the view all round."]
    elif basis.basis == "flat":
        lens = f"about {basis.fov_deg:.0f}° wide" if basis.fov_deg else "of one shape"
        notes = [f"The figures are of whole {'fisheye' if fisheye else 'flat'} photos, {lens}."]
    else:
        notes = [
            "The cameras differ, so the figures are of what they all see: a level window straight "
            f"ahead, {WIDTH_DEG}° wide and {HEIGHT_DEG}° high. It holds little sky and road, and "
            "so reads greener than whole pictures do."
        ]
    if other:
        why = "another camera" if basis.basis in ("panorama", "flat") else "no such window"
        notes.append(f"Set aside: {counted(other, 'capture')} with {why}.")
    if basis.assumed_lenses and basis.basis == "ahead":
        notes.append(
            f"Nothing tells the lens of {counted(basis.assumed_lenses, 'photo')}, so a phone's "
            f"{TYPICAL_LENS_DEG:g}° is assumed. A wider lens then reads too low; --fov corrects it."
        )
    return notes


def _season_notes(season: str, captures: int, points: int) -> list[str]:
    if season == "leaf-off":
        return [
            "The job is leaf-off: fewer than a fifth of its dated captures are from the months "
            "when trees are in leaf, so all of them count. Do not set it beside summer figures."
        ]
    aside = [f"{counted(captures, 'capture')} from the leaf-off season"] * bool(captures)
    aside += [f"{counted(points, 'point')} with only leaf-off imagery"] * bool(points)
    if not aside:
        return []
    return [f"Set aside: {' and '.join(aside)}. A job with --months 1-12 keeps every season."]
