"""Compare the view schemes on real panoramas.

python -m benchmarks.panoramas FOLDER...
"""

import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import fmean

from PIL import Image

from benchmarks.damage import jpeg
from greenview.imagery.decoding import decode
from greenview.imagery.files import is_photo_name, walk_files
from greenview.imagery.pictures import Camera, Picture, ViewScheme
from greenview.imagery.tags import read_tags
from greenview.imagery.views import cut_view, plan_views
from greenview.models.folder import open_model
from greenview.models.greenery.contract import Scorer
from greenview.models.greenery.scorer import open_scorer
from greenview.states import Rejection


def least_cpu_ms(work: Callable[[], object]) -> float:
    times = []
    for _ in range(5):
        start = time.process_time()
        work()
        times.append(time.process_time() - start)
    return 1000 * min(times)


def mean_gvi(scorer: Scorer, pictures: list[Picture], scheme: ViewScheme) -> float:
    outcomes = scorer.score(pictures, scheme)
    return fmean(view.gvi for o in outcomes if not isinstance(o, Rejection) for view in o)


def cut_beforehand(picture: Picture) -> list[Picture]:
    """Give 640x640 JPEG files, as a provider would cut them from a larger decoding."""
    pixels, size = decode(picture.data, lambda _: (2560, 1280))
    views = (cut_view(pixels, view) for view in plan_views(size, picture.camera, "compass", 640))
    return [Picture(jpeg(Image.fromarray(view[..., :3])), Camera("flat")) for view in views]


def main() -> None:
    scorer = open_scorer(open_model("default"))
    print(f"{'':20}compass  cut first   sphere  equirect.       ms")
    for file in (file for name in sys.argv[1:] for file in walk_files(Path(name))):
        if not is_photo_name(file.name):
            continue
        data = file.read_bytes()
        picture = Picture(data, read_tags(data).camera)
        spent = least_cpu_ms(partial(scorer.score, [picture], "compass"))
        figures = (
            mean_gvi(scorer, [picture], "compass"),
            mean_gvi(scorer, cut_beforehand(picture), "compass"),
            mean_gvi(scorer, [picture], "sphere"),
            mean_gvi(scorer, [picture], "equirectangular"),
            spent,
        )
        print(f"{file.name[:16]:18}" + " ".join(f"{figure:9.2f}" for figure in figures))


if __name__ == "__main__":
    main()
