"""Check the PyTorch runtime against the CPU's, then time it from JPEG bytes.

    python -m benchmarks.gpu [PHOTOS] [--device cuda]

Run it from the repository's root. The package need not be installed. Without a folder of photos
it draws its own. It exits with 1 if a check fails.
"""

import argparse
import sys
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from importlib.util import find_spec
from itertools import cycle, islice
from pathlib import Path
from statistics import fmean, median

import numpy as np
import torch
from PIL import Image

from benchmarks.damage import darken, defocus, jpeg, privacy_blur
from greenview.environment import usable_cores
from greenview.imagery.files import is_photo_name, walk_files
from greenview.imagery.pictures import Camera, Picture
from greenview.imagery.signatures import are_near_duplicates
from greenview.imagery.tags import read_tags
from greenview.models.folder import open_model
from greenview.models.greenery.contract import Scorer
from greenview.models.greenery.scorer import open_scorer
from greenview.states import Rejection
from tests.photos import street_photo

FLAT = Camera("flat")
MAX_MEAN_DIFFERENCE = 0.3


def load_photos(folder: Path | None) -> tuple[list[Image.Image], list[Picture]]:
    """Give flat photos at 640x640, and panoramas as they are."""
    if folder is None:
        panoramas = [jpeg(street_photo(seed, (2048, 1024))) for seed in range(4)]
        return (
            [street_photo(seed, (640, 640), seed / 100) for seed in range(64)],
            [Picture(data, Camera("panorama")) for data in panoramas],
        )
    flat, pictures = [], []
    for file in walk_files(folder):
        if is_photo_name(file.name):
            data = file.read_bytes()
            camera = read_tags(data).camera
            if camera.projection == "panorama":
                pictures.append(Picture(data, camera))
            else:
                image = Image.open(file).convert("RGB")
                flat.append(image.resize((640, 640), Image.Resampling.LANCZOS))
    return flat, pictures


def flawed_copies(photos: Sequence[Image.Image]) -> list[Picture]:
    rng = np.random.default_rng(0)
    damages = (defocus(0.02), privacy_blur(0.5, 0.025), darken(0.1))
    files = [jpeg(damage(photo, rng)) for photo in photos[:8] for damage in damages]
    whole = jpeg(photos[0])
    third = len(whole) // 3
    files += [b"", whole[:third], jpeg(Image.new("RGB", (640, 640), (228, 227, 223)))]
    files += [whole[:third] + b"\xff\xd9", whole[:third] + whole[2 * third :]]
    return [Picture(data, FLAT) for data in files]


def check(scorer: Scorer, reference: Scorer, pictures: Sequence[Picture]) -> bool:
    outcomes = scorer.score(pictures, "compass")
    expected = reference.score(pictures, "compass")
    pairs = list(zip(outcomes, expected, strict=True))
    views = [
        both
        for ours, theirs in pairs
        if not isinstance(ours, Rejection) and not isinstance(theirs, Rejection)
        for both in zip(ours, theirs, strict=True)
    ]
    sound = [(ours, theirs) for ours, theirs in views if theirs.flaw is None]
    differences = [abs(ours.gvi - theirs.gvi) for ours, theirs in sound]
    verdicts = sum(ours.flaw != theirs.flaw for ours, theirs in views)
    refusals = sum(isinstance(a, Rejection) != isinstance(b, Rejection) for a, b in pairs)
    signatures = [view.signature for both in sound for view in both]
    alike = are_near_duplicates(signatures, np.arange(len(signatures)).reshape(-1, 2))
    reordered = scorer.score(pictures[::-3], "compass") == outcomes[::-3]
    print(f"Against {reference.runtime}, on {len(views)} views:")
    print(f"  GVI differs by {fmean(differences):.3f} on average, {max(differences):.2f} at most")
    print(f"  {verdicts} screening verdicts and {refusals} refusals differ")
    print(f"  {alike.sum()} of {len(alike)} signatures match")
    print(f"  the same in another order and batch: {reordered}")
    return fmean(differences) <= MAX_MEAN_DIFFERENCE and not verdicts + refusals and reordered


def time_scoring(
    name: str, scorer: Scorer, pictures: Sequence[Picture], threads: int, batch: int, calls: int
) -> None:
    batches = [list(islice(cycle(pictures), at, at + batch)) for at in range(calls)]
    rates, cpu_ms = [], []
    with ThreadPoolExecutor(threads) as pool:
        for _ in range(4):
            start, cpu_start = time.perf_counter(), time.process_time()
            results = pool.map(lambda some: scorer.score(some, "compass"), batches)
            views = sum(len(o) for some in results for o in some if not isinstance(o, Rejection))
            rates.append(views / (time.perf_counter() - start))
            cpu_ms.append(1000 * (time.process_time() - cpu_start) / views)
    # The first round warms up.
    print(
        f"{name}: {median(rates[1:]):,.0f} views/s ({min(rates[1:]):,.0f} to "
        f"{max(rates[1:]):,.0f}), {median(cpu_ms[1:]):.2f} ms of CPU a view, "
        f"{fmean(len(picture.data) for picture in pictures) / 1000:,.0f} kB a file"
    )


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("photos", nargs="?", type=Path)
    parser.add_argument("--device", default="cuda")
    parser.add_argument("--model", default="default")
    parser.add_argument("--threads", type=int, default=4)
    parser.add_argument("--batch", type=int, default=256)
    parser.add_argument("--calls", type=int, default=32, help="batches in each of four rounds")
    options = parser.parse_args()

    folder = open_model(options.model)
    scorer = open_scorer(folder, options.device)
    reference = open_scorer(folder, "cpu" if find_spec("onnxruntime") else "torch-cpu")
    on_card = options.device.startswith("cuda")
    card = torch.cuda.get_device_name(options.device) if on_card else "no card"
    print(f"{card}, {usable_cores()} cores, PyTorch {torch.__version__}")

    photos, panoramas = load_photos(options.photos)
    views = [Picture(jpeg(photo), FLAT) for photo in photos]
    passed = check(scorer, reference, views + flawed_copies(photos) + panoramas)
    time_scoring("640x640", scorer, views, options.threads, options.batch, options.calls)
    if panoramas:
        batch = max(options.batch // 8, 1)
        time_scoring("Panoramas", scorer, panoramas, options.threads, batch, options.threads)
    if on_card:
        print(f"Card memory: {torch.cuda.max_memory_reserved(options.device) / 2**30:.1f} GiB")
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main())
