"""Fine-tune a greenery network on a few rectangles or masks, spread over whole photos."""

import logging
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np
import torch
from PIL import Image
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from torch import Tensor
from torch.nn import functional

from greenview.errors import InputError
from greenview.imagery.decoding import Size
from greenview.imagery.pictures import Camera
from greenview.measures import Definition
from greenview.models.classes import MASK_CODES, channels_of
from greenview.models.folder import ModelFolder, seal_model
from greenview.models.greenery.networks import GreeneryNetwork, load_segmenter
from greenview.models.greenery.shares import is_class
from greenview.options import FilePath
from greenview.training.card import NOTHING_HELD_OUT, markdown_table, settings_table, write_card
from greenview.training.files import make_empty_folder
from greenview.training.greenery.crops import Cropper
from greenview.training.greenery.evaluation import ALL_SOURCES, Codes, Truths, evaluate_against
from greenview.training.greenery.labelled import (
    UNLABELLED,
    Example,
    find_labelled,
    find_unlabelled,
    hold_out,
    read_codes,
)
from greenview.training.greenery.metrics import Metrics, as_table
from greenview.training.greenery.patch import SCALE, scaled_size
from greenview.training.greenery.photos import Photo, load_photos, network_input
from greenview.training.greenery.rectangles import (
    Box,
    MarkedPhoto,
    hold_out_photos,
    read_pixels,
    read_rectangles,
    refuse_small,
)
from greenview.training.greenery.segmenter import (
    check_source_names,
    fit_and_write,
    inherited_terms,
    open_segmenter,
)
from greenview.training.loop import choose_device
from greenview.training.recipe import FINE_TUNING, Recipe

_log = logging.getLogger(__name__)
# With the photo 640 pixels wide. About one cell of the network's output.
_LEAST_SIDE = 8
_SOURCE = "marked"

_CELLS_PER_REGION = 40
# A few dozen regions are little evidence, however many cells they have.
_PENALTY = 50

_CROP_SHAPES = ((0.6, 0.8),)
_SETTINGS = ("steps", "batch_size", "learning_rate", "weights", "validation_share", "seed")


@dataclass(frozen=True, slots=True)
class FineTuned:
    """`held_out` has the figures "before" and "after", unless no photo was held out."""

    model: ModelFolder
    held_out: dict[str, Metrics]


def fine_tune_greenery(
    data: FilePath,
    out: FilePath,
    start: str = "default",
    recipe: Recipe = FINE_TUNING,
    *,
    greenery: Sequence[str] = (),
    unlabelled: Sequence[FilePath] = (),
) -> FineTuned:
    """Teach the model `start` from rectangles or masks, and from further, unlabelled photos.

    `greenery` names the labels of the rectangles that count.
    """
    data, out = Path(data), Path(out)
    first = open_segmenter(start)
    extra = [example for folder in unlabelled for example in find_unlabelled(Path(folder))]
    with tempfile.TemporaryDirectory() as scratch:
        marks = read_marked_set(data, greenery, recipe, Path(scratch))
        check_source_names(recipe, [*marks.kept, *extra])
        device = choose_device(recipe.device)
        make_empty_folder(out)
        model = _tune(first, marks, extra, recipe, device, out)
        # Marks that never name a dormant plant can draw the line around greenery anywhere.
        in_leaf = not greenery and any(
            is_class(read(), "dormant").any() for read in marks.kept.values()
        )
        if not (in_leaf and "dormant" in model.classes):
            model = seal_model(
                out, model.kind, model.short_side, model.classes, Definition.AS_TRAINED
            )
        stages = {"before": first, "after": model} if marks.held else {}
        held_out = {k: evaluate_against(marks.held, m)[ALL_SOURCES] for k, m in stages.items()}
    _write_card(out, first, len(marks.kept), len(extra), recipe, held_out)
    return FineTuned(model, held_out)


class Marks(NamedTuple):
    """The labels of the photos to train on, and of those that are held out."""

    kept: Truths
    held: Truths


def read_marked_set(data: Path, greenery: Sequence[str], recipe: Recipe, scratch: Path) -> Marks:
    """Read a labelled set if `data` has a labels/ of masks, and otherwise rectangles."""
    if any((data / "labels").glob("*.png")):
        if greenery:
            raise InputError("--greenery names labels of rectangles. In masks, 1 and 2 count.")
        sets = hold_out(find_labelled(data), recipe.validation_share)
        return Marks(*({e: partial(read_codes, e) for e in examples} for examples in sets))
    photos = read_rectangles(data, greenery)
    refuse_small(photos, scaled_size, _LEAST_SIDE)
    if photos[0].camera is None:
        _log.warning("Crops lack their surroundings. Rectangles on whole photos teach far better.")
        photos = [_tiled(crop, scratch / f"{at}.png") for at, crop in enumerate(photos)]
    kept, held = (
        {Example(photo.image, _SOURCE): partial(_drawn, photo) for photo in some}
        for some in hold_out_photos(photos, recipe.validation_share, recipe.seed)
    )
    return Marks(kept, held)


def _drawn(photo: MarkedPhoto) -> Codes:
    codes = np.full(photo.size[::-1], UNLABELLED, np.uint8)
    # A small rectangle within a large one is an exception to it.
    for box, name, _ in sorted(photo.rectangles, key=lambda r: -r.box.area):
        codes[box.slices(photo.size, photo.size)] = MASK_CODES[name]
    return codes


def _tiled(crop: MarkedPhoto, file: Path) -> MarkedPhoto:
    """Mirror a crop until it fills a view, so that the network sees it at its true scale."""
    size: Size = max(crop.size[0], SCALE.side), max(crop.size[1], SCALE.side)
    spare = (0, size[1] - crop.size[1]), (0, size[0] - crop.size[0]), (0, 0)
    pixels = np.pad(read_pixels(crop, crop.size)[..., :3], spare, "symmetric")
    Image.fromarray(pixels).save(file, compress_level=1)
    whole = crop.rectangles[0]._replace(box=Box(0, 0, *size))
    return replace(crop, image=file, size=size, camera=Camera("flat"), rectangles=[whole])


class _Activations(NamedTuple):
    """The start network on one photo: [C, h, w] logits, and coarser [h, w, F] features."""

    logits: Tensor
    features: Tensor


class _Region(NamedTuple):
    """Cells of one marked area on which the start network gave one answer."""

    features: Tensor
    found: bool
    overruled: bool


@torch.no_grad()
def spread_marks(network: GreeneryNetwork, photos: Sequence[Photo], short_side: int) -> None:
    """Fill in every photo's targets, which hold only what the user marked.

    Trained on rectangles alone, a network forgets the rest of the street. Tied to its old answers
    outside them, it cannot learn that unmarked grass has stopped counting too. So the old answers
    stay, except on what looks like the places where the marks overrule them.
    """
    classes = network.classes
    greenery, dormant = channels_of("greenery", classes), channels_of("dormant", classes)
    is_other = torch.tensor([name == "other" for name in classes]).view(-1, 1, 1)
    # Where only greenery and the rest are told apart, "other" may as well be sky or a building.
    named = [at for at, name in enumerate(classes) if name in ("sky", "building", "ground")]
    told = any(photo.targets[..., named].any() for photo in photos)
    labels = [torch.tensor(photo.targets).permute(2, 0, 1) / 255 for photo in photos]
    regions = []
    for photo, allowed in zip(photos, labels, strict=True):
        start = _activations(network, photo, short_side)
        marks = _marks(start, allowed, greenery)
        regions += _regions(start, marks, greenery)
    overruling = {found: _learn_overruling(regions, found) for found in (True, False)}
    for photo, allowed in zip(photos, labels, strict=True):
        start, size = _activations(network, photo, short_side), allowed.shape[1:]
        logits, marks = _resized(start.logits, size), _marks(start, allowed, greenery)
        lost, gained = (_chance(overruling[found], start, size) for found in (True, False))
        green = torch.lerp(gained, 1 - lost, logits.softmax(0)[greenery].sum(0))
        kinds_of_green = logits[greenery].softmax(0)
        # A green plant that stops counting does not become dormant.
        logits[dormant] += (logits[dormant] - logits[greenery].amax(0)).clamp(max=0) * 10
        logits[greenery] = -torch.inf
        rest = logits.softmax(0)
        chances = rest * (1 - green)
        chances[greenery] = kinds_of_green * green
        if not told:
            marks = torch.where(is_other, 0, marks) + marks[classes.index("other")] * rest
        chances = marks + (1 - marks.sum(0)).clamp(min=0) * chances
        photo.targets = (255 * chances).round().byte().permute(1, 2, 0).contiguous().numpy()


def _marks(start: _Activations, allowed: Tensor, greenery: list[int]) -> Tensor:
    """Give [C, h, w] shares. Where a label allows several classes, the start network chooses."""
    chosen = allowed * (_resized(start.logits, allowed.shape[1:]).softmax(0) + 0.02)
    # What the user marks as greenery counts, in leaf or not.
    rest = [at for at in range(len(allowed)) if at not in greenery]
    chosen[rest] *= allowed[greenery].amax(0) < 0.5
    return chosen / (chosen.sum(0) + 1e-9) * allowed.sum(0).clamp(max=1)


def _activations(network: GreeneryNetwork, photo: Photo, short_side: int) -> _Activations:
    layers = (network.to_stride8, network.to_stride4, network.to_stride16, network.mix_stride8)
    seen: dict[object, Tensor] = {}
    hooks = [
        layer.register_forward_hook(lambda layer, _, output: seen.update({layer: output[0].cpu()}))
        for layer in layers
    ]
    pixels = torch.tensor(network_input(photo.pixels, short_side))
    logits = network(pixels.to(network.classify.weight.device))[0].cpu()
    for hook in hooks:
        hook.remove()
    size = seen[layers[0]].shape[1:]
    height = torch.linspace(0, 1, size[0]).view(1, -1, 1).expand(1, *size)
    planes = [_resized(maps, size) for maps in (*seen.values(), logits)]
    return _Activations(logits, torch.cat([*planes, height]).permute(1, 2, 0))


def _resized(planes: Tensor, size: Sequence[int]) -> Tensor:
    return functional.interpolate(planes[None], tuple(size), mode="bilinear")[0]


def _regions(start: _Activations, marks: Tensor, greenery: list[int]) -> list[_Region]:
    size = start.features.shape[:2]
    found = torch.isin(_resized(start.logits, size).argmax(0), torch.tensor(greenery))
    shares = functional.adaptive_avg_pool2d(marks, (size[0], size[1]))
    green = shares[greenery].sum(0)
    regions = []
    for mark, share in ((True, green), (False, shares.sum(0) - green)):
        count, areas = cv2.connectedComponents((share > 0.5).numpy().view(np.uint8))
        for number in range(1, count):
            inside = torch.from_numpy(areas == number)
            # The majority decides, since a loosely drawn rectangle is wrong at its edges.
            answer = bool(found[inside].float().mean() > 0.5)
            cells = start.features[inside & (found == answer)]
            some = cells[torch.randperm(len(cells))[:_CELLS_PER_REGION]]
            regions.append(_Region(some, answer, answer != mark))
    return regions


def _learn_overruling(regions: Sequence[_Region], found: bool) -> Any:
    """Learn where the marks overrule one of the start network's answers, if they ever do."""
    regions = [region for region in regions if region.found == found]
    overruled = sum(region.overruled for region in regions)
    answer = "greenery" if found else "not greenery"
    _log.info('the marks overrule "%s" in %d of %d areas', answer, overruled, len(regions))
    if overruled in (0, len(regions)):
        return None
    labels = np.repeat([r.overruled for r in regions], [len(r.features) for r in regions])
    learner = make_pipeline(StandardScaler(), LogisticRegression(alpha=_PENALTY, max_iter=500))
    return learner.fit(torch.cat([region.features for region in regions]).numpy(), labels)


def _chance(overruling: Any, start: _Activations, size: Sequence[int]) -> Tensor:
    if overruling is None:
        return start.logits.new_zeros(tuple(size))
    odds = overruling.decision_function(start.features.flatten(0, 1).numpy())
    return _resized(start.logits.new_tensor(odds).view(1, *start.features.shape[:2]), size)[
        0
    ].sigmoid()


def _tune(
    first: ModelFolder,
    marks: Marks,
    extra: list[Example],
    recipe: Recipe,
    device: torch.device,
    out: Path,
) -> ModelFolder:
    torch.manual_seed(recipe.seed)
    side = first.short_side
    _log.info("reading %d marked and %d unlabelled photos", len(marks.kept), len(extra))
    photos = load_photos([*marks.kept, *extra], first.classes, side, marks.kept)
    network = load_segmenter(first).to(device)
    spread_marks(network, photos, side)
    for early in (network.stem, network.to_stride4):
        early.requires_grad_(False)
    cropper = Cropper(photos, first.classes, recipe.weights, side, recolour=False)
    recipe = replace(recipe, short_side=side, start=str(first.path))
    return fit_and_write(network, cropper, recipe, _CROP_SHAPES, out)


def _write_card(
    out: Path,
    first: ModelFolder,
    marked: int,
    unlabelled: int,
    recipe: Recipe,
    held_out: dict[str, Metrics],
) -> None:
    origin = (
        f"Made by `greenview train greenery --from`, from the model with the hash `{first.hash}`, "
        f"{marked} marked photos and {unlabelled} unlabelled ones. "
        "Whatever was not marked is model-labelled."
    )
    table = markdown_table(as_table(held_out)) if held_out else NOTHING_HELD_OUT
    sections = {
        "Terms": inherited_terms(first),
        "Settings": settings_table({name: getattr(recipe, name) for name in _SETTINGS}),
        "Held-out photos, where they are marked": table,
    }
    write_card(out, "Fine-tuned greenery model", origin, sections)
