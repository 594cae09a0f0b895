"""Compare the view schemes on real panoramas, and time them against their floor.

    python -m benchmarks.panoramas FOLDER...

The floor is the fastest decoding at any scale, plus the network on four views.
"""

import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import fmean

import numpy as np
import onnxruntime
import simplejpeg
from PIL import Image

from benchmarks.damage import jpeg
from greenview.imagery.decoding import decode
from greenview.imagery.files import is_photo_name, walk_files
from greenview.imagery.pictures import Camera, Picture, ViewScheme
from greenview.imagery.tags import read_tags
from greenview.imagery.views import cut_view, plan_views
from greenview.models.folder import ModelFolder, open_model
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


def floor_ms(picture: Picture, folder: ModelFolder) -> float:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(folder.onnx_path, options)
    height, width, *_ = simplejpeg.decode_jpeg_header(picture.data)
    views = plan_views((width, height), picture.camera, "compass", folder.short_side)
    inputs = {session.get_inputs()[0].name: np.ones((1, *views[0].size[::-1], 4), np.uint8)}
    decoding = min(
        least_cpu_ms(partial(simplejpeg.decode_jpeg, picture.data, "RGBX", min_width=width // part))
        for part in (4, 8)
    )
    return decoding + len(views) * least_cpu_ms(lambda: session.run(None, inputs))


def main() -> None:
    folder = open_model("default")
    scorer = open_scorer(folder)
    print(f"{'':20}compass  cut first   sphere  equirect.       ms  x floor")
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
            spent / floor_ms(picture, folder),
        )
        print(f"{file.name[:16]:18}" + " ".join(f"{figure:9.2f}" for figure in figures))


if __name__ == "__main__":
    main()
