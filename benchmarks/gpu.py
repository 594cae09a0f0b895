"""Run everything that can use a card, check it against the CPU, and time it.

    python -m benchmarks.gpu [PHOTOS] [--device cuda:0] [--preference MODEL]

Run it from the repository's root. It needs no network, and the package need not be installed.
Without a folder of photos it draws its own. It skips a part whose packages or servers are missing,
and says so. It exits with 1 if a check fails.
"""

import argparse
import io
import os
import sys
import tempfile
import time
import traceback
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack, chdir, suppress
from functools import cached_property
from itertools import cycle, islice
from multiprocessing import get_context
from multiprocessing.synchronize import Barrier
from pathlib import Path
from statistics import fmean
from typing import Any
from unittest.mock import patch

import numpy as np
import torch
from PIL import Image

import greenview
from benchmarks.damage import darken, defocus, jpeg, privacy_blur
from benchmarks.views import encoded_views, full_size, write_views
from greenview.environment import usable_cores
from greenview.errors import GreenviewError, JobError
from greenview.imagery.pictures import Camera, Picture
from greenview.imagery.tags import read_camera
from greenview.models.depth import open_depth, open_depth_model
from greenview.models.folder import open_model
from greenview.models.greenery.runtime import Outcome
from greenview.models.greenery.scorer import open_scorer
from greenview.models.preference import open_preference, open_preference_model
from greenview.models.preference.design import choose_method, read_design
from greenview.models.torch_runtime import card_processes, find_device
from greenview.states import Rejection, State
from tests.photos import street_photo

FLAT = Camera("flat")
# The mean differences that are allowed. The CPU runtime computes in 8 bits, which alone moves the
# GVI by about 0.4 points, so a card is also held to its own code on CPU tensors.
MAX_POINTS = {"cpu": 1.0, "torch-cpu": 0.3}
MAX_DEPTH_SHARE = 0.05
MAX_SCALE_SHARE = 0.05
JOB_LIMIT_S = 150

Finding = tuple[str, bool]
"""What was found, and whether that is right."""


class MissingError(Exception):
    """This host lacks a server that a part needs."""


def within(what: str, differences: Sequence[float], limit: float) -> Finding:
    mean, most = np.mean(np.abs(differences)), np.max(np.abs(differences))
    said = f"{what} differs by {mean:.3f} on average (limit {limit:g}), and {most:.3f} at most"
    return said, bool(mean <= limit)


def compare_scores(pairs: Sequence[tuple[Outcome, Outcome]], device: str) -> Iterator[Finding]:
    views = [
        both
        for ours, theirs in pairs
        if not isinstance(ours, Rejection) and not isinstance(theirs, Rejection)
        for both in zip(ours, theirs, strict=True)
    ]
    points = [a.gvi - b.gvi for a, b in views if b.flaw is None]
    yield within(f"against {device}, the GVI of {len(points)} views", points, MAX_POINTS[device])
    verdicts = sum(a.flaw != b.flaw for a, b in views)
    verdicts += sum(isinstance(a, Rejection) != isinstance(b, Rejection) for a, b in pairs)
    yield f"{verdicts} screening verdicts or refusals differ", not verdicts


def repeated(work: Callable[[], int], seconds: float) -> tuple[float, float]:
    """Give the things done in a second, and the CPU-milliseconds for each, after warming up."""
    work()
    start, cpu_start, count = time.perf_counter(), time.process_time(), 0
    while not count or time.perf_counter() - start < seconds:
        count += work()
    return count / (time.perf_counter() - start), 1000 * (time.process_time() - cpu_start) / count


def pace(things: str, rate: float, cpu_ms: float) -> Finding:
    return f"{rate:,.1f} {things} a second, at {cpu_ms:.2f} ms of CPU time each", rate > 0


_start_together: Barrier | None = None


def _join(barrier: Barrier) -> None:
    global _start_together
    _start_together = barrier


def time_scoring(
    model: str, device: str, pictures: Sequence[Picture], seconds: float
) -> tuple[float, float]:
    scorer = open_scorer(open_model(model), device)

    def score() -> int:
        outcomes = scorer.score(pictures, "compass")
        return sum(len(views) for views in outcomes if not isinstance(views, Rejection))

    if _start_together:
        _start_together.wait(JOB_LIMIT_S)
    return repeated(score, seconds)


class Check:
    """Each part gives its findings as they come. It works in the current folder."""

    def __init__(self, options: argparse.Namespace) -> None:
        self.device, self.quick = options.device, options.quick
        self.kind = find_device(self.device).type
        self.given_preference = options.preference
        self.processes = options.processes or card_processes(self.device)
        self.seconds, self.batch, self.job_views = (0, 4, 8) if self.quick else (10, 256, 60_000)
        self.views, self.panoramas = [], []
        if options.photos:
            found = [Picture(data, read_camera(data, None)) for data in full_size(options.photos)]
            self.panoramas = [each for each in found if each.camera.projection == "panorama"][:8]
            self.views = [Picture(data, FLAT) for data in encoded_views(options.photos)]
        self.views = self.views or [
            Picture(jpeg(street_photo(seed, (640, 640), 0.1 + seed / 128)), FLAT)
            for seed in range(4 if self.quick else 64)
        ]
        self.panoramas = self.panoramas or [
            Picture(jpeg(street_photo(seed, (2048, 1024))), Camera("panorama"))
            for seed in range(1 if self.quick else 4)
        ]
        self.captures = self.views[: 1 if self.quick else 8] + self.panoramas

    def greenery(self, model: str) -> Iterator[Finding]:
        pictures = self.views + self.panoramas + flawed_copies(self.views[0].data)
        ours = open_scorer(open_model(model), self.device)
        outcomes = ours.score(pictures, "compass")
        for device in sorted(MAX_POINTS.keys() - {self.device}):
            expected = open_scorer(open_model(model), device).score(pictures, "compass")
            yield from compare_scores(list(zip(outcomes, expected, strict=True)), device)
        steady = ours.score(pictures[::-3], "compass") == outcomes[::-3]
        yield "results stay the same in another order and batch", steady
        for kind, some, views_each in (("flat", self.views, 1), ("panorama", self.panoramas, 4)):
            batch = list(islice(cycle(some), self.batch // views_each))
            yield pace(f"{kind} views", *time_scoring(model, self.device, batch, self.seconds))

    def sharing(self) -> Iterator[Finding]:
        spawning, count = get_context("spawn"), self.processes
        task = "default", self.device, list(islice(cycle(self.views), self.batch)), 2 * self.seconds
        with ProcessPoolExecutor(count, spawning, _join, (spawning.Barrier(count),)) as pool:
            started = [pool.submit(time_scoring, *task) for _ in range(count)]
            rates, cpu_ms = zip(*(each.result() for each in started), strict=True)
        yield pace("flat views in all", sum(rates), fmean(cpu_ms))

    def depth(self) -> Iterator[Finding]:
        models = open_depth_model(), open_model("default")
        ours, theirs = (open_depth(*models, device) for device in (self.device, "cpu"))
        ratios = [ours.depth_m(each) / theirs.depth_m(each) for each in self.captures]
        shares = [float(np.nanmean(abs(np.log(each)))) for each in ratios]
        yield within("a map, as a share of its depth,", shares, MAX_DEPTH_SHARE)
        yield self._time_measuring(ours.measure)

    def preference(self) -> Iterator[Finding]:
        folder = open_preference_model(self.preference_model)
        ours, theirs = (open_preference(folder, device) for device in (self.device, "cpu"))
        ratings = np.array([[m.measure([each]) for each in self.captures] for m in (ours, theirs)])
        shares = (ratings[0] - ratings[1]) / (ours.scale.high - ours.scale.low)
        yield (
            f"the ratings run from {ratings.min():.2f} to {ratings.max():.2f}",
            np.ptp(ratings[0]) > 0,
        )
        yield within("a rating, as a share of its scale,", shares, MAX_SCALE_SHARE)
        yield self._time_measuring(ours.measure)

    def job(self) -> Iterator[Finding]:
        from tests.processes import Processes

        slots = "--device", self.device, "--workers", self.processes
        greenview.run(**self._small_job("run"), device=self.device)
        yield from self._compare_job("run")
        with Processes(".", print_logs=False) as processes:
            processes.start("run", "--name", "large", "--source", self.many_views, *slots)
            yield self._time_job("large", processes.logs)

    def worker(self) -> Iterator[Finding]:
        from tests.processes import Processes
        from tests.servers import PostgreSQL, Redis

        with ExitStack() as stack:
            try:
                database, broker = stack.enter_context(PostgreSQL()), stack.enter_context(Redis())
            except RuntimeError as error:
                raise MissingError(error) from None
            os.environ["GREENVIEW_DATABASE_URL"] = database.new_database()
            os.environ["GREENVIEW_BROKER_URL"] = broker.url
            processes = stack.enter_context(Processes(".", print_logs=False))
            greenview.submit(**self._small_job("cluster"))
            processes.start("coordinator")
            processes.start("worker", "--queues", "fetch,cpu")
            processes.start("worker", "--device", self.device, "--concurrency", self.processes)
            watch("cluster", processes.logs)
            yield from self._compare_job("cluster")
            greenview.submit(name="large", source=self.many_views)
            yield self._time_job("large", processes.logs)

    @cached_property
    def preference_model(self) -> str:
        """Unless one is given, the default method is trained here, from random weights."""
        if self.given_preference:
            return str(self.given_preference)
        from greenview.training.preference.ratings import read_ratings
        from greenview.training.preference.training import train_model
        from greenview.training.recipe import PreferenceRecipe

        rows = ["image,preference"]
        for number in range(24):
            Path(f"{number}.jpg").write_bytes(jpeg(street_photo(number, green=number / 40)))
            rows.append(f"{number}.jpg,{1 + number / 8}")
        (table := Path("ratings.csv")).write_text("\n".join(rows))
        recipe = PreferenceRecipe(3, pretrained=False, device=self.device.removeprefix("torch-"))
        small = ("test_resnet.r160_in1k", 64) if self.quick else ()
        method = choose_method("features", *small)
        return str(train_model(read_ratings([table]), Path("taste"), method, recipe).path)

    @cached_property
    def many_views(self) -> Path:
        return write_views(Path("many"), [each.data for each in self.views], self.job_views, 4)

    @cached_property
    def few_captures(self) -> Path:
        files = [each.data for each in self.captures]
        return write_views(Path("few"), files, len(files), 1)

    @cached_property
    def rows_on_cpu(self) -> Any:
        """From a database of their own, since a job takes over what an earlier one has scored."""
        with patch.dict(os.environ, GREENVIEW_DATABASE_URL="sqlite:///on-cpu.db"):
            greenview.run(**self._small_job("cpu"))
            return greenview.results("cpu", level="capture").set_index("capture")

    def _small_job(self, name: str) -> dict[str, Any]:
        measures = {"depth": True, "preference": self.preference_model}
        return {"name": name, "source": self.few_captures, "progress": False, **measures}

    def _compare_job(self, name: str) -> Iterator[Finding]:
        theirs = self.rows_on_cpu
        ours = greenview.results(name, level="capture").set_index("capture").loc[theirs.index]
        runtimes = set(greenview.results(name, level="view")["runtime"].dropna())
        yield f"it scored on {runtimes}", runtimes == {f"torch-{self.kind}"}
        columns = ["gvi", "view_distance", "preference"]
        alike = ours["status"].equals(theirs["status"])
        alike &= ours[columns].isna().equals(theirs[columns].isna())
        yield "the same captures have a GVI, depth and a rating", alike
        scale = read_design(open_preference_model(self.preference_model)).scale
        for what, differences, limit in (
            ("GVI", ours.gvi - theirs.gvi, MAX_POINTS["cpu"]),
            ("view distance", ours.view_distance / theirs.view_distance - 1, MAX_DEPTH_SHARE),
            (
                "rating",
                ours.preference - theirs.preference,
                MAX_SCALE_SHARE * (scale.high - scale.low),
            ),
        ):
            yield within(f"a capture's {what}", differences.dropna().tolist(), limit)

    def _time_measuring(self, measure: Callable[[list[Picture]], object]) -> Finding:
        def work() -> int:
            return sum(not isinstance(measure([each]), Rejection) for each in self.panoramas)

        return pace("panoramas", *repeated(work, self.seconds))

    def _time_job(self, name: str, logs: Callable[[], str]) -> Finding:
        seen = watch(name, logs)
        (first_s, first), (last_s, last) = next(each for each in seen if each[1]), seen[-1]
        said = f"{self.job_views:,} views took {last_s:.1f} s, with the start"
        if last > first:
            said += f", and {4 * (last - first) / (last_s - first_s):,.0f} a second once under way"
        return said, 4 * last == self.job_views


def watch(name: str, logs: Callable[[], str]) -> list[tuple[float, int]]:
    """Wait for a job, and give the seconds so far and the captures scored at each look."""
    start, seen = time.perf_counter(), []
    while (seconds := time.perf_counter() - start) < JOB_LIMIT_S:
        time.sleep(0.5)
        with suppress(JobError):  # Until its process has made the job.
            status = greenview.status(name)
            seen.append(
                (seconds, sum(status.captures.values()) - status.captures.get(State.PENDING, 0))
            )
            if status.state == "done":
                return seen
    raise TimeoutError(f'The job "{name}" did not finish.\n{logs()}')


def flawed_copies(whole: bytes) -> list[Picture]:
    photo, rng, third = Image.open(io.BytesIO(whole)), np.random.default_rng(0), len(whole) // 3
    files = [
        jpeg(damage(photo, rng))
        for damage in (defocus(0.02), privacy_blur(0.5, 0.025), darken(0.1))
    ]
    files += [b"", whole[:third], jpeg(Image.new("RGB", (640, 640), (228, 227, 223)))]
    files += [whole[:third] + b"\xff\xd9", whole[:third] + whole[2 * third :]]
    return [Picture(data, FLAT) for data in files]


def report(name: str, findings: Iterator[Finding]) -> bool:
    """Print a part's findings, and say whether all were right. A crash spoils only its part."""
    passed = True
    print(f"{name}:", flush=True)
    try:
        for said, right in findings:
            print(f"  {'ok' if right else 'FAILED':8}{said}", flush=True)
            passed &= right
    except (ModuleNotFoundError, MissingError) as error:
        print(f"  skipped {error}")
    except Exception:  # noqa: BLE001
        print(f"  FAILED  {traceback.format_exc()}")
        return False
    return passed


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("photos", nargs="?", type=Path, help="a folder of .jpg files")
    parser.add_argument("--device", default="cuda", help="torch-cpu runs on CPU tensors")
    parser.add_argument("--preference", type=lambda path: Path(path).resolve(), help="a model")
    parser.add_argument("--processes", type=int, help="default: as many as a job would start")
    parser.add_argument("--quick", action="store_true", help="check, with too little work to time")
    try:
        check = Check(parser.parse_args())
    except GreenviewError as error:
        sys.exit(str(error))
    card = torch.cuda.get_device_name(check.device) if check.kind == "cuda" else "No card"
    print(f"{card}, {usable_cores()} cores, PyTorch {torch.__version__}")
    parts = {
        "The default model": check.greenery("default"),
        "The patch model": check.greenery("patch"),
        f"Processes sharing the card ({check.processes})": check.sharing(),
        "Depth": check.depth(),
        "Preference": check.preference(),
        "A job": check.job(),
        "A worker": check.worker(),
    }
    # Its jobs must not reach the user's own database, broker or store.
    for name in [name for name in os.environ if name.startswith("GREENVIEW_")]:
        del os.environ[name]
    with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
        passed = [report(*part) for part in parts.items()]
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
