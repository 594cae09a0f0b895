"""Fine-tune a greenery network, from marks on disk to a model folder."""

import logging
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import torch
from torch import Tensor, nn

from greenview.errors import InputError
from greenview.models.folder import CARD_FILE, SEGMENTER, ModelFolder, open_model, read_terms
from greenview.models.network import GreeneryNetwork, with_weights
from greenview.options import FilePath
from greenview.training import augment
from greenview.training.card import markdown_table, settings_table
from greenview.training.evaluation import ALL_SOURCES, evaluate_against
from greenview.training.figures import Figures, as_table
from greenview.training.greenery import check_source_names, fit_and_write
from greenview.training.labelled import Example, find_unlabelled
from greenview.training.photo_bank import PhotoBank
from greenview.training.photos import load_photos
from greenview.training.recipe import FINE_TUNING, Recipe
from greenview.training.start import choose_device, make_empty_folder
from greenview.training.tuning.marks import Marks, read_marked_set
from greenview.training.tuning.spreading import spread_marks

_log = logging.getLogger(__name__)
_CROP_SHAPES = ((0.6, 0.8),)
_SETTINGS = ("steps", "batch_size", "learning_rate", "weights", "validation_share", "seed")


@dataclass(frozen=True, slots=True)
class FineTuned:
    """`held_out` has the figures "before" and "after", unless no photo was held out."""

    model: ModelFolder
    held_out: dict[str, Figures]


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
    if recipe.teacher or recipe.noisy or not recipe.pretrained:
        raise InputError("--teacher, --noisy and --no-pretrained cannot be used with --from.")
    first = open_model(start)
    if first.kind != SEGMENTER:
        raise InputError(f'--from takes default or a model from `train greenery`, not "{start}".')
    extra = [example for folder in unlabelled for example in find_unlabelled(Path(folder))]
    with tempfile.TemporaryDirectory() as scratch:
        marks = read_marked_set(data, greenery, recipe, Path(scratch))
        check_source_names(recipe, [*marks.kept, *extra])
        device = choose_device(recipe.device)
        make_empty_folder(out)
        model = _tune(first, marks, extra, recipe, device, out)
        stages = {"before": first, "after": model} if marks.held else {}
        held_out = {k: evaluate_against(marks.held, m)[ALL_SOURCES] for k, m in stages.items()}
    card = _describe(first, len(marks.kept), len(extra), recipe, held_out)
    (out / CARD_FILE).write_text(card, encoding="utf-8")
    return FineTuned(model, held_out)


class _Tuned(GreeneryNetwork):
    def train(self, mode: bool = True) -> "_Tuned":
        """Keep the normalisation's statistics: a few photos would give far worse ones."""
        return super().train(False)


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
    photos = load_photos([*marks.kept, *extra], side, device, marks.kept)
    network = with_weights(_Tuned(), first).to(device)
    spread_marks(network, photos, side)
    _freeze_early_layers(network)
    bank = PhotoBank(photos, recipe.weights, side)
    return fit_and_write(
        network, bank, replace(recipe, short_side=side), _CROP_SHAPES, _augment, out
    )


def _freeze_early_layers(network: GreeneryNetwork) -> None:
    early: tuple[nn.Module, ...] = (network.stem, network.to_stride4)
    for layer in early:
        layer.requires_grad_(False)


def _augment(colours: Tensor, targets: Tensor) -> tuple[Tensor, Tensor]:
    """No autumn colours or green paint: the user's definition may turn on just those."""
    colours, targets = augment.paste_neighbour(colours, targets, 0.25)
    return augment.change_colour_response(colours), targets


def _describe(
    first: ModelFolder, marked: int, unlabelled: int, recipe: Recipe, held_out: dict[str, Figures]
) -> str:
    sections = [
        "# Fine-tuned greenery model",
        f"Made by `greenview train greenery --from`, from the model with the hash `{first.hash}`, "
        f"{marked} marked photos and {unlabelled} unlabelled ones. "
        "Whatever was not marked is model-labelled.",
        "## Terms",
        "The terms of its training photos apply, and those of the model that it started from: "
        + (read_terms(first) or "not stated."),
        "## Settings",
        settings_table(recipe, _SETTINGS),
        "## Held-out photos, where they are marked",
        markdown_table(as_table(held_out)) if held_out else "No photos were held out.",
    ]
    return "\n\n".join(sections) + "\n"
