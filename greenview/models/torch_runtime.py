"""Scoring on a GPU, with PyTorch."""

import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import chain, compress
from typing import TypeVar

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

from greenview.cores import usable_cores
from greenview.errors import ModelError, UnavailableError, UnreadableImageError
from greenview.imagery.decoding import Decoded, Layout, Size, is_sound_jpeg, read_layout
from greenview.imagery.detail import Detail, grey_size, measure_detail
from greenview.imagery.pictures import Picture, ViewScheme
from greenview.models.folder import ModelFolder
from greenview.models.network import load_network
from greenview.models.runtime import Cut, Outcome, Runtime, spare_reduction
from greenview.models.scale import SCREENING_SCALE
from greenview.models.shares import Logits, Winners
from greenview.models.torch_decoding import cut_views, decode_jpegs, reduce_pixels, upload
from greenview.states import Rejection

T = TypeVar("T")
Item = TypeVar("Item")

_BATCH_VIEWS = 256
# More threads than this spend their time passing the interpreter's lock around.
_CHECKING_THREADS = 4
_LUMA = (0.299, 0.587, 0.114)
# The card decodes only at full size. Beyond this, libjpeg's reduced decoding is the cheaper.
_MAX_REDUCTION_ON_DEVICE = 2


class TorchRuntime(Runtime[Tensor]):
    """Each calling thread has a CUDA stream of its own, so that their batches overlap."""

    def __init__(self, folder: ModelFolder, device: str) -> None:
        # A batch holds as many pixels, whatever the size of the model's views.
        area = max(folder.short_side / SCREENING_SCALE.side, 1) ** 2
        super().__init__(folder, max(round(_BATCH_VIEWS / area), 1))
        self._device = find_device(device)
        self._on_card = self._device.type == "cuda"
        self.runtime = f"torch-{self._device.type}"
        precision = torch.float16 if self._on_card else torch.float32
        self._network = load_network(folder).to(  # type: ignore[call-overload]
            self._device, precision, memory_format=torch.channels_last
        )
        if self._on_card:
            # The threads' streams do not wait for the one that loaded the weights.
            torch.cuda.synchronize(self._device)
        self._cpu_pool = ThreadPoolExecutor(usable_cores(), "decode")
        self._thread = threading.local()

    def mask(self, picture: Picture) -> NDArray[np.uint8]:
        try:
            with self._own_stream():
                return super().mask(picture)
        except torch.OutOfMemoryError:
            raise self._card_is_full() from None

    def _score_batch(self, pictures: Sequence[Picture], scheme: ViewScheme) -> list[Outcome]:
        batch_views = self.batch_views
        try:
            with self._own_stream():
                return super()._score_batch(pictures, scheme)
        except torch.OutOfMemoryError:
            if batch_views == 1:
                raise self._card_is_full() from None
        # Outside the handler, whose traceback would keep the failed batch's tensors alive.
        self.batch_views = min(self.batch_views, batch_views // 2)
        torch.cuda.empty_cache()
        return self.score(pictures, scheme)

    def _card_is_full(self) -> UnavailableError:
        return UnavailableError(
            f"{self._device} has no memory left for even one picture. "
            "Stop other programs that use the card."
        )

    @contextmanager
    def _own_stream(self) -> Iterator[None]:
        if self._on_card and not hasattr(self._thread, "stream"):
            self._thread.stream = torch.cuda.Stream(self._device)  # type: ignore[no-untyped-call]
        with torch.inference_mode(), torch.cuda.stream(getattr(self._thread, "stream", None)):
            yield

    def _decode(self, pictures: Sequence[Picture]) -> list[Decoded[Tensor] | Rejection]:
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
        decoded = decode_jpegs(files, list(chosen.values()), self._device)
        results: dict[int, Decoded[Tensor] | Rejection] = {
            index: image for index, image in zip(chosen, decoded, strict=True) if image
        }
        rest = [index for index in range(len(pictures)) if index not in results]
        on_cpu = self._in_threads(self._decode_on_cpu, [pictures[i] for i in rest], usable_cores())
        uploaded = iter(upload([d for d in on_cpu if not isinstance(d, Rejection)], self._device))
        for index, image in zip(rest, on_cpu, strict=True):
            results[index] = image if isinstance(image, Rejection) else next(uploaded)
        return [results[index] for index in range(len(pictures))]

    def _layout_for_device(self, picture: Picture) -> Layout | None:
        """Give None for a file that is left to the CPU, to decode or to say what is wrong."""
        try:
            layout = read_layout(picture.data, self._needed_size(picture))
        except UnreadableImageError:
            return None
        suits = layout.header.baseline_colour_jpeg and layout.reduction <= _MAX_REDUCTION_ON_DEVICE
        return layout if suits else None

    def _in_threads(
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
        detail = measure_detail(_shrunk_grey(seen[:, :, layout.first_screened_row :], size))
        winners = self._run_network(views).argmax(dim=1).to(torch.uint8)
        return winners.cpu().numpy(), Detail(
            detail.thumbnail.cpu().numpy(),
            list(torch.stack(detail.fine).cpu().numpy()),
            list(torch.stack(detail.coarse).cpu().numpy()),
        )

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


def find_device(name: str) -> torch.device:
    device = torch.device(name)
    if device.type != "cuda":
        return device
    if not torch.cuda.is_available():
        cause = "finds no GPU and driver" if torch.version.cuda else "was built without CUDA"
        raise ModelError(
            f'The device "{name}" is not available: PyTorch {torch.__version__} {cause}. '
            "Use --device cpu, or a machine with an NVIDIA card."
        )
    index, cards = device.index or 0, torch.cuda.device_count()
    if index >= cards:
        raise ModelError(f'There is no device "{name}": the last card here is cuda:{cards - 1}.')
    return torch.device("cuda", index)


def _shrunk_grey(views: Tensor, size: tuple[int, int]) -> Tensor:
    red, green, blue = views.unbind(1)
    grey = (red * _LUMA[0] + green * _LUMA[1] + blue * _LUMA[2]).round_()
    # Halves round up, as in OpenCV.
    return (functional.adaptive_avg_pool2d(grey, size[::-1]) + 0.5).to(torch.int16).contiguous()
