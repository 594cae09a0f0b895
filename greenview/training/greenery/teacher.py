"""Label every photo for the small network, from the features of a large, frozen one.

The features are found once and kept, so that the rest takes a minute when judgements are added.
A head on them learns the labelled classes. A probe on them and on colour learns what is in leaf,
which neither could alone: the features barely see colour, and a backlit crown has none.
"""

import hashlib
import logging
import math
import shutil
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np
import timm
import torch
from torch import Tensor, nn
from torch.nn import functional

from greenview.errors import InputError
from greenview.imagery.decoding import read_layout
from greenview.imagery.masks import write_mask
from greenview.models.classes import MASK_CODES, Classes, channel_for, channels_of
from greenview.models.folder import ModelFolder
from greenview.models.greenery.scorer import open_greenery_network
from greenview.models.torch_runtime import create_encoder
from greenview.training.greenery.labelled import VERDICTS, Judgement, short_name
from greenview.training.greenery.photos import Array, Photo, network_input, resized
from greenview.training.loop import fit_random_batches, mixed_precision
from greenview.training.recipe import Recipe

_log = logging.getLogger(__name__)

_PIXELS_PER_TOKEN, _MOST_TOKENS = 110, 1200
_DEPTHS_READ = (0.5, 0.75, 1.0)
_COMPONENTS, _PHOTOS_FOR_COMPONENTS = 512, 100
# Each token answers for this many cells across and down.
_CELLS = 3
# A judged point speaks for the tokens of its photo that are most like its own.
_NEIGHBOURS, _LEAST_LIKENESS, _MOST_COLOUR_DISTANCE = 12, 0.7, 0.35
# Against a labelled token. No labelled set has what was wrongly taken for a plant.
_WEIGHT_OF_PLANT, _WEIGHT_OF_REST, _WEIGHT_OF_NOISY = 8.0, 25.0, 0.6
# Shares of a label: the head's against the starting model's, and a trusted set's against both.
_HEAD_SHARE, _TRUSTED_SHARE = 0.55, 0.6
_ZOOMS = (1.2, 1.6)
_COLOUR_BLURS = (1.2, 4.0)
_TOKENS_PER_PHOTO = 10


class Features:
    """Each photo's tokens [h, w, F], reduced to their main components and kept in a folder."""

    def __init__(self, recipe: Recipe, folder: Path, device: torch.device) -> None:
        self._name, self._pretrained, self.device = str(recipe.teacher), recipe.pretrained, device
        self._folder = folder / self._name

    def of(self, photos: Sequence[Photo]) -> list[Tensor]:
        self._folder.mkdir(parents=True, exist_ok=True)
        mean, axes = _kept(self._folder / "components.pt", lambda: self._components(photos))

        def reduced(photo: Photo) -> Tensor:
            return torch.matmul(self._tokens(photo) - mean, axes).bfloat16()

        found = []
        for done, photo in enumerate(photos, 1):
            file = self._folder / f"{hashlib.sha256(photo.pixels.data).hexdigest()[:32]}.pt"
            found.append(_kept(file, reduced, photo))
            if done % math.ceil(len(photos) / 10) == 0:
                _log.info("the teacher's features: %d of %d photos", done, len(photos))
        return found

    @cached_property
    def _encoder(self) -> Any:
        encoder = create_encoder(self._name, self._pretrained, dynamic_img_size=True, num_classes=0)
        for block in encoder.blocks:
            # The fused kernel is three times slower on a CPU in bfloat16.
            block.attn.fused_attn = self.device.type == "cuda"
        return encoder.to(self.device).eval()

    @torch.no_grad()
    def _tokens(self, photo: Photo) -> Tensor:
        encoder, (height, width) = self._encoder, photo.pixels.shape[:2]
        scale = math.sqrt(min(1 / _PIXELS_PER_TOKEN, _MOST_TOKENS / height / width))
        patch = encoder.patch_embed.patch_size[0]
        size = [patch * max(round(scale * length), 1) for length in (height, width)]
        mean, deviation = (torch.tensor(encoder.pretrained_cfg[key]) for key in ("mean", "std"))
        planes = ((torch.tensor(photo.pixels) / 255 - mean) / deviation).permute(2, 0, 1)[None]
        planes = functional.interpolate(planes, size, mode="bicubic", antialias=True)
        blocks = [round(depth * len(encoder.blocks)) - 1 for depth in _DEPTHS_READ]
        with mixed_precision(self.device, on_cpu=True):
            layers = encoder.forward_intermediates(
                planes.to(self.device), indices=blocks, norm=True, intermediates_only=True
            )
        return torch.cat(layers, 1)[0].permute(1, 2, 0).float().cpu()

    def _components(self, photos: Sequence[Photo]) -> tuple[Tensor, Tensor]:
        some = photos[:: math.ceil(len(photos) / _PHOTOS_FOR_COMPONENTS)]
        tokens = torch.cat([self._tokens(photo).flatten(0, 1)[::2] for photo in some])
        deviation = tokens.std(0)
        variances, axes = torch.linalg.eigh((tokens / deviation).T.cov())
        spread = variances[-_COMPONENTS:].clamp(min=1e-3).sqrt()
        # Half whitened, so that the small components count but their noise does not rule.
        scales = deviation[:, None] * (spread * spread.mean()).sqrt()
        return tokens.mean(0), axes[:, -_COMPONENTS:] / scales


def check_teacher(name: str) -> None:
    if not (timm.is_model(name) and name.startswith("vit_")):
        raise InputError(f'The teacher "{name}" is not one of timm\'s vit_* models.')


def _kept(file: Path, make: Callable[..., Any], *given: object) -> Any:
    if not file.exists():
        # Renamed into place, so that an interruption leaves no half of a file.
        torch.save(make(*given), file.with_suffix(".part"))
        file.with_suffix(".part").replace(file)
    return torch.load(file, weights_only=True)


class _Lesson(NamedTuple):
    """A photo, its tokens [h, w, F], and its judged points."""

    photo: Photo
    tokens: Tensor
    points: list[Judgement]


def relabel(
    photos: Sequence[Photo],
    tokens: Sequence[Tensor],
    judgements: Sequence[Judgement],
    classes: Classes,
    recipe: Recipe,
    start: ModelFolder | None = None,
) -> None:
    """Replace each photo's targets by the teacher's, blended with any trusted labels."""
    points = defaultdict(list)
    for point in judgements:
        points[point.photo].append(point)
    lessons = [
        _Lesson(photo, own, points[short_name(photo.file)] if photo.file else [])
        for photo, own in zip(photos, tokens, strict=True)
    ]
    head = _train_head(lessons, classes, recipe)
    sharpen = _sharpener(start, classes) if start else lambda _, chances: chances
    taught = [sharpen(photo, _classify(head, own, photo, classes)) for photo, own, _ in lessons]
    if "dormant" in classes:
        _part_dormant(lessons, taught, classes, recipe)
    for photo, chances in zip(photos, taught, strict=True):
        photo.targets = blend_labels(photo.targets, chances, photo.source not in recipe.noisy)


def blend_labels(labels: Array, chances: Array, trusted: bool) -> Array:
    """Give targets in 255ths. Where a label allows several classes, `chances` choose among them."""
    allowed = labels / np.float32(255)
    share = _TRUSTED_SHARE * trusted * allowed.sum(-1, keepdims=True).clip(max=1)
    chosen = allowed * (chances.astype(np.float32) + 0.02)
    chosen /= chosen.sum(-1, keepdims=True) + 1e-9
    return np.asarray((255 * (share * chosen + (1 - share) * chances)).round(), np.uint8)


def write_labels(photos: Sequence[Photo], classes: Classes, folder: Path) -> None:
    """Write the flat photos and their likeliest classes as a labelled set, replacing the last."""
    shutil.rmtree(folder, ignore_errors=True)
    for part in ("images", "labels"):
        (folder / part).mkdir(parents=True)
    codes = np.array([MASK_CODES[name] for name in classes], np.uint8)
    for at, photo in enumerate(photos):
        if photo.file:
            name = f"{photo.source.replace('-', '_')}-{at:05}-{photo.file.stem}"
            shutil.copyfile(photo.file, folder / "images" / f"{name}{photo.file.suffix}")
            size = read_layout(photo.file.read_bytes()).size
            likeliest = codes[resized(photo.targets, photo.pixels.shape).argmax(-1)]
            mask = cv2.resize(likeliest, size, interpolation=cv2.INTER_NEAREST_EXACT)
            write_mask(np.asarray(mask, np.uint8), folder / "labels" / f"{name}.png")


def _alike(tokens: Tensor, point: Judgement) -> Tensor:
    """Give the flat indices of the tokens that a point speaks for, its own first."""
    directions = functional.normalize(tokens.float(), dim=-1)
    likeness = (directions @ directions[point.cell(tokens.shape)]).flatten()
    values, indices = likeness.topk(min(_NEIGHBOURS, len(likeness)))
    return indices[values > _LEAST_LIKENESS]


def _fit(
    name: str,
    network: nn.Module,
    weights: Tensor,
    loss: Callable[[Tensor], Tensor],
    batch: int,
    steps: int,
) -> None:
    """Train on rows that are drawn by their weights."""
    totals = weights.double().cumsum(0)

    def draw() -> Tensor:
        places = torch.rand(batch, dtype=torch.double) * totals[-1]
        return loss(torch.searchsorted(totals, places))

    fit_random_batches(name, network, 3e-3, [draw], steps, epochs=1)


def _jittered(tokens: Tensor, spread: float) -> Tensor:
    """Noise keeps so small a network from learning the few photos by heart."""
    return tokens.float() + spread * torch.randn(tokens.shape)


def _head_rows(
    lessons: Sequence[_Lesson], classes: Classes, recipe: Recipe
) -> Iterator[tuple[Tensor, Tensor, float]]:
    """Give tokens [N, F], the classes [N, C, cells] that their cells may have, and their weight."""
    for photo, tokens, points in lessons:
        rows, columns, _ = tokens.shape
        cells = resized(photo.targets, (rows * _CELLS, columns * _CELLS)) > 127
        planes = torch.tensor(cells).permute(2, 0, 1)
        allowed = functional.pixel_unshuffle(planes, _CELLS).reshape(len(classes), _CELLS**2, -1)
        allowed = allowed.permute(2, 0, 1)
        known = allowed.flatten(1).any(1)
        noisy = photo.source in recipe.noisy
        weight = _WEIGHT_OF_NOISY if noisy else recipe.weights.get(photo.source, 1)
        yield tokens.flatten(0, 1)[known], allowed[known], weight
        for point in points:
            alike = tokens.flatten(0, 1)[_alike(tokens, point)]
            allowed = torch.zeros(len(alike), len(classes), _CELLS**2, dtype=torch.bool)
            allowed[:, [channel_for(name, classes) for name in VERDICTS[point.verdict]]] = True
            is_plant = point.verdict in ("tree", "grass", "dormant")
            yield alike, allowed, _WEIGHT_OF_PLANT if is_plant else _WEIGHT_OF_REST


def _train_head(lessons: Sequence[_Lesson], classes: Classes, recipe: Recipe) -> nn.Module:
    """Learn every class but dormant, which for the head is a tree or grass like any other."""
    parts = list(_head_rows(lessons, classes, recipe))
    tokens, allowed = (torch.cat([part[at] for part in parts]) for at in (0, 1))  # type: ignore[misc]
    weights = torch.cat([torch.full((len(some),), float(weight)) for some, _, weight in parts])
    del parts
    green = channels_of("greenery", classes)
    for dormant in channels_of("dormant", classes):
        only = allowed[:, dormant] & ~allowed[:, green].any(1)
        allowed[:, green] |= only[:, None]
        allowed[:, dormant] = False
    width = len(classes) * _CELLS**2
    head = nn.Sequential(nn.Linear(tokens.shape[1], 384), nn.GELU(), nn.Linear(384, width))

    def loss(rows: Tensor) -> Tensor:
        with mixed_precision(tokens.device, on_cpu=True):
            logits = head(_jittered(tokens[rows], 0.5))
        chances = logits.float().unflatten(1, allowed.shape[1:]).softmax(1)
        right = (chances * allowed[rows]).sum(1) + 1e-6
        return -(right.log() * allowed[rows].any(1)).mean()  # type: ignore[no-any-return]

    _fit("teacher's head", head, weights, loss, batch=2048, steps=recipe.teacher_steps)
    return head


@torch.no_grad()
def _classify(head: nn.Module, tokens: Tensor, photo: Photo, classes: Classes) -> Array:
    logits = functional.pixel_shuffle(head(tokens.float()).permute(2, 0, 1), _CELLS)
    logits = functional.interpolate(logits[None], photo.targets.shape[:2], mode="bilinear")[0]
    logits[channels_of("dormant", classes)] = -math.inf
    return logits.softmax(0).permute(1, 2, 0).half().numpy()


def _sharpener(start: ModelFolder, classes: Classes) -> Callable[[Photo, Array], Array]:
    """Average with a trained network on the enlarged photo, whose edges are finer than tokens."""
    network, green = open_greenery_network(start, "cpu"), channels_of("greenery", classes)
    names = ["greenery" if name == "dormant" else name for name in start.classes]
    regroup = np.eye(len(classes), dtype=np.float32)[[channel_for(n, classes) for n in names]]

    def sharpen(photo: Photo, chances: Array) -> Array:
        passes = []
        for zoom, flip in zip(_ZOOMS, (-1, 1), strict=True):
            side = min(round(zoom * start.short_side), round(1.2 * zoom * len(photo.pixels)))
            logits = network(network_input(photo.pixels[:, ::flip].copy(), side))[0]
            planes = resized(logits[..., ::flip].transpose(1, 2, 0), chances.shape)
            passes.append(torch.tensor(planes).permute(2, 0, 1).softmax(0).permute(1, 2, 0))
        head, theirs = chances.astype(np.float32), torch.stack(passes).mean(0).numpy() @ regroup
        mixed = _HEAD_SHARE * head + (1 - _HEAD_SHARE) * theirs
        # Only the head tells trees from grass.
        kinds = head[..., green] + 1e-6
        kinds /= kinds.sum(-1, keepdims=True)
        mixed[..., green] = kinds * mixed[..., green].sum(-1, keepdims=True)
        return np.asarray(mixed, np.float16)

    return sharpen


class _Colours(NamedTuple):
    """How green the plants around each cell are, as they are and against the street's own grey."""

    over_red: Array
    over_blue: Array
    balanced_over_red: Array
    balanced_over_blue: Array
    green_share: Array
    brightness: Array


def _colours(photo: Photo, chances: Array, classes: Classes) -> Array:
    """Give the planes of `_Colours` at each of `_COLOUR_BLURS`, as [h, w, 12]."""

    def share(name: str) -> Array:
        return np.asarray(chances[..., channels_of(name, classes)].sum(-1, np.float32))[..., None]

    logs = np.log(resized(photo.pixels, chances.shape) + np.float32(10))
    excess = logs[..., 1:2] - logs[..., ::2]
    grey = share("ground") + 0.3 * (share("building") + share("other"))
    # A photo with little street in it is taken to have no cast.
    balanced = excess - (excess * grey).sum((0, 1)) / (grey.sum() + 0.02 * grey.size)
    green = np.tanh(20 * np.minimum(balanced[..., 0] + 0.02, balanced[..., 1] - 0.05))
    planes = np.dstack([5 * excess, 5 * balanced, green, logs.mean(-1) - 4.3])
    plants = share("greenery") + np.float32(0.05)
    weighted = np.dstack([planes * plants, plants])
    blurred = [cv2.GaussianBlur(weighted, (0, 0), blur) for blur in _COLOUR_BLURS]
    return np.dstack([each[..., :-1] / each[..., -1:] for each in blurred])


class _LeafProbe(nn.Module):
    """Gives the log odds that a plant is dormant."""

    def __init__(self, features: int) -> None:
        super().__init__()
        self.from_tokens = nn.Linear(features, 64)
        self.from_colours = nn.Linear(len(_Colours._fields) * len(_COLOUR_BLURS), 64)
        self.decide = nn.Sequential(nn.GELU(), nn.Linear(64, 1))

    def forward(self, tokens: Tensor, colours: Tensor) -> Tensor:
        # Scaled so that the few colours learn faster than the many features.
        hidden = self.from_tokens(tokens.float() / 3)
        if colours.ndim == 3:
            hidden = torch.tensor(cv2.resize(hidden.numpy(), (colours.shape[1], colours.shape[0])))
        odds: Tensor = self.decide(hidden + self.from_colours(3 * colours))[..., 0]
        return odds


def _probe_rows(
    lesson: _Lesson, chances: Array, classes: Classes
) -> Iterator[tuple[Tensor, Tensor, bool, float]]:
    """Give tokens [N, F], their colours, whether they are dormant, and their weight together."""
    photo, tokens, points = lesson

    def at_tokens(planes: Array) -> Tensor:
        return torch.tensor(resized(planes.astype(np.float32), tokens.shape)).flatten(0, 1)

    flat, colours = tokens.flatten(0, 1), at_tokens(_colours(photo, chances, classes))
    for point in points:
        if point.verdict != "other":
            alike = _alike(tokens, point)
            distances = (colours[alike, :2] - colours[alike[0], :2]).norm(dim=1)
            alike = alike[distances < _MOST_COLOUR_DISTANCE]
            yield flat[alike], colours[alike], "dormant" in VERDICTS[point.verdict], 1.0
    green, seen = channels_of("greenery", classes), _Colours(*colours.numpy().T[:6])
    labels = at_tokens(photo.targets) / 255
    in_leaf, dormant = labels[:, green].sum(1), labels[:, classes.index("dormant")]
    plainly = (seen.green_share > 0.7) & (seen.over_red > 0.3) & (seen.over_blue > 0.8)
    for flags, is_dormant, weight in (
        ((dormant > 0.9) & (in_leaf < 0.1), True, 1.0),
        ((in_leaf > 0.9) & (dormant < 0.1), False, 1.0),
        (torch.tensor(plainly) & (at_tokens(chances)[:, green].sum(1) > 0.85), False, 0.15),
    ):
        if len(some := flags.nonzero()[:, 0]):
            some = some[torch.randperm(len(some))[:_TOKENS_PER_PHOTO]]
            yield flat[some], colours[some], is_dormant, weight


def _part_dormant(
    lessons: Sequence[_Lesson], taught: Sequence[Array], classes: Classes, recipe: Recipe
) -> None:
    """Learn what is in leaf, and move the rest of each photo's plants to `dormant`."""
    pairs = list(zip(lessons, taught, strict=True))
    parts = [part for pair in pairs for part in _probe_rows(*pair, classes)]
    if {part[2] for part in parts} != {True, False}:
        raise InputError("The teacher needs examples both of dormant plants and of plants in leaf.")
    tokens, colours = (torch.cat([part[at] for part in parts]) for at in (0, 1))  # type: ignore[misc]
    rows = torch.tensor([(d, w / len(some)) for some, _, d, w in parts for _ in range(len(some))])
    probe = _LeafProbe(tokens.shape[1])

    def loss(at: Tensor) -> Tensor:
        odds = probe(_jittered(tokens[at], 0.8), _jittered(colours[at], 0.05))
        return functional.binary_cross_entropy_with_logits(odds, rows[at, 0])

    _fit("teacher's leaf probe", probe, rows[:, 1], loss, batch=256, steps=recipe.teacher_steps)
    green = channels_of("greenery", classes)
    for (photo, own, _), chances in pairs:
        with torch.no_grad():
            odds = probe(own, torch.tensor(_colours(photo, chances, classes)[::2, ::2]))
        smooth = cv2.GaussianBlur(odds.clamp(-6, 6).numpy(), (0, 0), 1.2)
        dormant = 1 / (1 + np.exp(-resized(smooth[..., None], chances.shape)))
        chances[..., classes.index("dormant")] = dormant[..., 0] * chances[..., green].sum(-1)
        chances[..., green] *= 1 - dormant
