"""Rendering sets of panoramas of made-up towns."""

from pathlib import Path
from typing import get_args

from rich.console import Console
from rich.progress import Progress

from greenview.api.training_options import Sky, Town
from greenview.errors import InputError
from greenview.options import FilePath


def render(
    out_dir: FilePath,
    *,
    count: int = 1000,
    seed: int = 0,
    town: Town = "both",
    sky: Sky = "both",
    leaf_off: bool = False,
    narrow: bool = False,
    slope: float = 0.0,
    width: int = 512,
    samples: int = 1,
    camera_height: float = 2.05,
    height_spread: float = 0.0,
    heading: float | None = None,
    workers: int = 1,
    progress: bool = True,
) -> Path:
    """Render panoramas of made-up towns, with exact masks and depth. This needs the `train` extra.

    Args:
        out_dir: A new or empty folder.
        count: How many panoramas to render.
        seed: Another seed gives other towns.
        town: The kind of town: centre, suburb or both.
        sky: The weather: blue, cloudy or both.
        leaf_off: Leave the broadleaf trees bare. Conifers, shrubs, hedges and lawns stay green.
        narrow: Build lanes with hardly a pavement, and lower buildings.
        slope: Tilt each town's land by this many percent, in a direction of its own.
        width: Each panorama's width in pixels, which is twice its height.
        samples: Rays for each pixel. More of them smooth the edges.
        camera_height: Metres above the road.
        height_spread: Vary each camera's height by up to this many metres.
        heading: The compass bearing to face, in degrees. Default: along the lane.
        workers: How many towns to render at once, each in a process of its own. For more than
            one, a script needs an `if __name__ == "__main__":` guard.
        progress: Show a progress bar.

    Returns:
        The set's folder, whose `index.csv` lists the panoramas. `train_depth` and
        `evaluate_depth` take it as their `data`.
    """
    from greenview.town.sets import SetRecipe, write_set

    for option, value, choices in (("town", town, get_args(Town)), ("sky", sky, get_args(Sky))):
        if value not in choices:
            raise InputError(f'There is no {option} "{value}". Give one of {", ".join(choices)}.')
    recipe = SetRecipe(
        count=count,
        seed=seed,
        width_px=width,
        samples=samples,
        kinds=SetRecipe().kinds if town == "both" else (town,),
        weathers=SetRecipe().weathers if sky == "both" else (sky,),
        height_m=camera_height,
        height_spread_m=height_spread,
        heading_deg=heading,
        leaf_off=leaf_off,
        narrow=narrow,
        slope_percent=slope,
    )
    folder = Path(out_dir).expanduser()
    with Progress(console=Console(stderr=True), transient=True, disable=not progress) as bar:
        task = bar.add_task("Rendering", total=count)
        write_set(
            folder, recipe, workers=workers, on_progress=lambda n: bar.update(task, completed=n)
        )
    return folder
