"""Scoring on a GPU with PyTorch, from the JPEG's bytes to the shares."""

import threading
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import lru_cache, partial
from itertools import chain, compress, groupby

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional
from torchvision.io import ImageReadMode, decode_jpeg

from greenview.environment import usable_cores
from greenview.errors import UnreadableImageError
from greenview.imagery.decoding import (
    ORIENTATION_STEPS,
    Layout,
    Pixels,
    Size,
    is_sound_jpeg,
    read_layout,
)
from greenview.imagery.framing import Frame, Framed, spare_reduction
from greenview.imagery.padding import padded_sides
from greenview.imagery.pictures import Picture, ViewScheme
from greenview.imagery.projection import is_wider_than_a_sphere, may_close
from greenview.imagery.screening import TILE_SIDE, Detail, grey_size, measure_detail
from greenview.imagery.views import Fractions, View
from greenview.models.folder import ModelFolder
from greenview.models.greenery.networks import load_network
from greenview.models.greenery.runtime import (
    SCREENING_SCALE,
    Cut,
    Outcome,
    Runtime,
)
from greenview.models.greenery.shares import Logits, Winners
from greenview.models.torch_runtime import find_device, needing_memory, out_of_memory
from greenview.states import Rejection

_BATCH_VIEWS = 256
# More threads than this spend their time passing the interpreter's lock around.
_CHECKING_THREADS = 4
_LUMA = (0.299, 0.587, 0.114)
# The card decodes only at full size. Beyond this, libjpeg's reduced decoding is the cheaper.
_MAX_REDUCTION_ON_DEVICE = 2
_MIN_SIDE_ON_DEVICE = 8


class TorchRuntime(Runtime[Tensor]):
    """Each calling thread has a CUDA stream of its own, so that their batches overlap."""

    def __init__(self, folder: ModelFolder, device: str) -> None:
        super().__init__(folder, _BATCH_VIEWS)
        self._device = find_device(device)
        self._on_card = self._device.type == "cuda"
        self.runtime = f"torch-{self._device.type}"
        precision = torch.float16 if self._on_card else torch.float32
        with needing_memory(self._device):
            self._network = load_network(folder).to(  # type: ignore[call-overload]
                self._device, precision, memory_format=torch.channels_last
            )
        if self._on_card:
            # The threads' streams do not wait for the one that loaded the weights.
            torch.cuda.synchronize(self._device)
        self._cpu_pool = ThreadPoolExecutor(usable_cores(), "decode")
        self._thread = threading.local()
        # A job's pictures come in few sizes, and each step for each picture holds Python's lock.
        self._needed_for = lru_cache(self._needed_size)

    def mask(self, picture: Picture) -> NDArray[np.uint8]:
        with needing_memory(self._device), self._own_stream():
            return super().mask(picture)

    def _score_batch(self, pictures: Sequence[Picture], scheme: ViewScheme) -> list[Outcome]:
        batch_views = self.batch_views
        try:
            with self._own_stream():
                return super()._score_batch(pictures, scheme)
        except torch.OutOfMemoryError:
            if batch_views == 1:
                raise out_of_memory(self._device) from None
        # Outside the handler, whose traceback would keep the failed batch's tensors alive.
        self.batch_views = min(self.batch_views, batch_views // 2)
        torch.cuda.empty_cache()
        return self.score(pictures, scheme)

    @contextmanager
    def _own_stream(self) -> Iterator[None]:
        if self._on_card and not hasattr(self._thread, "stream"):
            self._thread.stream = torch.cuda.Stream(self._device)  # type: ignore[no-untyped-call]
        with torch.inference_mode(), torch.cuda.stream(getattr(self._thread, "stream", None)):
            yield

    def _decode(self, pictures: Sequence[Picture]) -> list[Framed[Tensor] | Rejection]:
        layouts = enumerate(map(self._layout_for_device, pictures))
        suited = [(index, layout) for index, layout in layouts if layout]
        # nvJPEG does not promise to notice lost data, and half a picture must not be scored.
        sound = self._in_threads(
            lambda pair: is_sound_jpeg(pictures[pair[0]].data, pair[1].header),
            suited,
            _CHECKING_THREADS,
        )
        chosen = dict(compress(suited, sound))
        files = [pictures[index].data for index in chosen]
        results: dict[int, Framed[Tensor] | Rejection] = {}
        for members, batch in decode_jpegs(files, chosen, self._device):
            # The outer columns tell if a picture may be padded or go all round, and so needs the
            # CPU's closer look. They come back in one transfer, as [N, H, 4, 3].
            outer = torch.cat((batch[..., :2], batch[..., -2:]), dim=3).permute(0, 2, 3, 1)
            for index, pixels, sides in zip(members, batch, outer.cpu().numpy(), strict=True):
                camera, size = pictures[index].camera, chosen[index].size
                if not padded_sides(sides) and not (camera.guessed and may_close(sides, size)):
                    results[index] = Framed(pixels, Frame(camera.settled(camera.projection), size))
        rest = [index for index in range(len(pictures)) if index not in results]
        on_cpu = self._in_threads(self._decode_on_cpu, [pictures[i] for i in rest], usable_cores())
        uploaded = iter(upload([d for d in on_cpu if not isinstance(d, Rejection)], self._device))
        for index, image in zip(rest, on_cpu, strict=True):
            results[index] = image if isinstance(image, Rejection) else next(uploaded)
        return [results[index] for index in range(len(pictures))]

    def _layout_for_device(self, picture: Picture) -> Layout | None:
        """Give None for a file that is left to the CPU, to decode or to say what is wrong."""
        camera = picture.camera
        try:
            layout = read_layout(picture.data, partial(self._needed_for, camera=camera))
        except UnreadableImageError:
            return None
        in_doubt = camera.guessed or (not camera.crop and is_wider_than_a_sphere(layout.size))
        if (camera.projection == "panorama" and in_doubt) or min(layout.size) < _MIN_SIDE_ON_DEVICE:
            return None
        suits = layout.header.baseline_srgb_jpeg and layout.reduction <= _MAX_REDUCTION_ON_DEVICE
        return layout if suits else None

    def _in_threads[Item, T](
        self, work: Callable[[Item], T], items: Sequence[Item], threads: int
    ) -> list[T]:
        # A share each, since a future for every picture would cost more than checking it.
        share = max(-(-len(items) // threads), 1)
        shares = [items[at : at + share] for at in range(0, len(items), share)]
        return list(chain.from_iterable(self._cpu_pool.map(lambda s: [*map(work, s)], shares)))

    def _reduced(self, pixels: Tensor, least: Size) -> Tensor:
        factor = spare_reduction((pixels.shape[2], pixels.shape[1]), least)
        return reduce_pixels(pixels, factor)

    def _analyse(
        self, cuts: Sequence[Cut[Tensor]], screened: Sequence[Cut[Tensor]]
    ) -> tuple[Winners, Detail]:
        layout = screened[0].view
        views = cut_views(cuts)
        seen = views if screened[0] is cuts[0] else cut_views(screened)
        size = grey_size(layout.screened_size, SCREENING_SCALE.side)
        seen = seen[:, :, layout.first_screened_row :]
        detail = measure_detail(_shrunk_grey(seen, size))
        tiles = size[1] // TILE_SIDE, size[0] // TILE_SIDE
        colours = functional.interpolate(seen, tiles, mode="nearest-exact")
        winners = self._run_network(views).argmax(dim=1).to(torch.uint8)
        return winners.cpu().numpy(), Detail(
            detail.thumbnail.cpu().numpy(),
            list(torch.stack(detail.fine).cpu().numpy()),
            list(torch.stack(detail.coarse).cpu().numpy()),
            colours.permute(0, 2, 3, 1).cpu().numpy(),
        )

    def _pixels(self, cut: Cut[Tensor]) -> Pixels:
        return functional.pad(cut_views([cut])[0].permute(1, 2, 0), (0, 1)).cpu().numpy()

    def _logits(self, cut: Cut[Tensor]) -> Logits:
        return self._run_network(cut_views([cut]), 1)[0].float().cpu().numpy()

    def _run_network(self, views: Tensor, step: int | None = None) -> Tensor:
        """Run on batches of one fixed length, padded if need be.

        The kernels chosen, and so the rounding, depend on that length. Holding it fixed keeps a
        view's result the same in any company, and spares cuDNN a search for each new length.
        """
        step = step or (self.batch_views if self._on_card else 1)
        count = len(views)
        rgbx = functional.pad(views.permute(0, 2, 3, 1), (0, 1, 0, 0, 0, 0, 0, -count % step))
        batches = torch.split(rgbx.contiguous(), step)
        return torch.cat([self._network(batch) for batch in batches])[:count]


def _shrunk_grey(views: Tensor, size: tuple[int, int]) -> Tensor:
    red, green, blue = views.unbind(1)
    grey = (red * _LUMA[0] + green * _LUMA[1] + blue * _LUMA[2]).round_()
    # Halves round up, as in OpenCV.
    return (functional.adaptive_avg_pool2d(grey, size[::-1]) + 0.5).to(torch.int16).contiguous()


def decode_jpegs(
    files: Sequence[bytes], layouts: Mapping[int, Layout], device: torch.device
) -> Iterator[tuple[Sequence[int], Tensor]]:
    """Give upright, reduced pixels [N, 3, H, W] of each shape, with the keys of their layouts.

    A file that the device's decoder refuses is left out.
    """
    alike = defaultdict(list)
    for (key, layout), pixels in zip(layouts.items(), _decode_or_none(files, device), strict=True):
        if pixels is not None:
            alike[pixels.shape, layout.reduction, layout.orientation].append((key, pixels))
    for (_, reduction, orientation), members in alike.items():
        keys, pictures = zip(*members, strict=True)
        yield keys, _turn_upright(reduce_pixels(torch.stack(pictures), reduction), orientation)


def reduce_pixels(pixels: Tensor, factor: int) -> Tensor:
    """Average square blocks, as libjpeg's reduced decoding does."""
    if factor == 1:
        return pixels
    return _as_bytes(functional.avg_pool2d(pixels.float(), factor, ceil_mode=True))


def upload(images: Sequence[Framed[Pixels]], device: torch.device) -> list[Framed[Tensor]]:
    """Move pictures that the CPU decoded to the device, all in one transfer."""
    if not images:
        return []
    lengths = [image.pixels.size for image in images]
    staging = torch.empty(sum(lengths), dtype=torch.uint8, pin_memory=device.type == "cuda")
    np.concatenate([image.pixels.reshape(-1) for image in images], out=staging.numpy())
    parts = torch.split(staging.to(device, non_blocking=True), lengths)
    return [
        Framed(part.view(pixels.shape).permute(2, 0, 1)[:3], frame)
        for part, (pixels, frame) in zip(parts, images, strict=True)
    ]


def cut_views(cuts: Sequence[Cut[Tensor]]) -> Tensor:
    """Give views of one size as uint8 [N, 3, H, W], as `imagery.views.cut_view` gives each."""
    parts = []
    for source, run in groupby(cuts, _source):
        pictures, views = zip(*run, strict=True)
        if isinstance(source, torch.Size):
            batch = torch.stack(pictures)
            if (size := views[0].size[::-1]) != source[1:]:
                batch = _as_bytes(functional.interpolate(batch.float(), size, mode="bilinear"))
            parts.append(batch)
        else:
            parts.append(_sample_panorama(pictures[0], views))
    return torch.cat(parts)


def _source(cut: Cut[Tensor]) -> torch.Size | int:
    """Flat pictures of one shape are resized together, as the views of one panorama are sampled."""
    return cut.pixels.shape if cut.view.grid is None else id(cut.pixels)


def _sample_panorama(pixels: Tensor, views: Sequence[View]) -> Tensor:
    grids = [view.grid for view in views if view.grid]
    columns = _on_device(np.stack([columns for columns, _ in grids]), pixels.device)
    if columns.ndim == 2:
        # The views of a level panorama differ only in their columns.
        columns, rows = columns[:, None], _on_device(grids[0][1], pixels.device)
    else:
        rows = _on_device(np.stack([rows for _, rows in grids]), pixels.device)
    shape = (len(views), *views[0].size[::-1])
    grid = torch.stack((columns.expand(shape), rows.expand(shape)), dim=-1) * 2 - 1
    pictures = pixels.float().expand(len(views), -1, -1, -1)
    return _as_bytes(functional.grid_sample(pictures, grid, "bilinear", "reflection", False))


def _on_device(fractions: Fractions, device: torch.device) -> Tensor:
    return torch.tensor(fractions, device=device)


def _decode_or_none(files: Sequence[bytes], device: torch.device) -> list[Tensor | None]:
    if not files:
        return []
    joined = torch.frombuffer(bytearray().join(files), dtype=torch.uint8)
    encoded = list(torch.split(joined, [*map(len, files)]))
    if device.type == "cuda":
        # The decoder writes on a stream of its own, into memory that this one may still be using.
        torch.cuda.current_stream(device).synchronize()
    try:
        return list(decode_jpeg(encoded, ImageReadMode.RGB, device))
    except torch.OutOfMemoryError:
        raise
    except RuntimeError:
        # One file fails its whole batch, and the error does not say which.
        if len(files) == 1:
            return [None]
        half = len(files) // 2
        return _decode_or_none(files[:half], device) + _decode_or_none(files[half:], device)


def _turn_upright(batch: Tensor, orientation: int) -> Tensor:
    transpose, *flips = ORIENTATION_STEPS[orientation]
    if transpose:
        batch = batch.transpose(2, 3)
    axes = [axis for axis, flip in zip((2, 3), flips, strict=True) if flip]
    return batch.flip(axes) if axes else batch


def _as_bytes(levels: Tensor) -> Tensor:
    return levels.round_().to(torch.uint8)
