"""Measure a greenery model through the product's own scorer. Needs no PyTorch."""

from collections.abc import Sequence
from pathlib import Path

from greenview.errors import InputError, UnreadableImageError
from greenview.imagery.pictures import Camera, Picture
from greenview.models.folder import ModelFolder, open_model
from greenview.models.scorer import open_scorer
from greenview.training.figures import Agreement, Figures, compare, summarise
from greenview.training.labelled import Example, by_source, find_labelled, read_codes

ALL_SOURCES = "all"


def evaluate_greenery(data: Path, model: str = "default") -> dict[str, Figures]:
    """Give the figures for each source of a labelled set, and for `ALL_SOURCES` together."""
    return evaluate_examples(find_labelled(data), open_model(model))


def evaluate_examples(examples: Sequence[Example], model: ModelFolder) -> dict[str, Figures]:
    scorer = open_scorer(model)

    def agreement(example: Example) -> Agreement:
        labels = read_codes(example)
        try:
            # Labels belong to the picture as it is, so a 2:1 photo is not taken for a panorama.
            mask = scorer.mask(Picture(example.image.read_bytes(), Camera("flat")))
        except UnreadableImageError as error:
            raise InputError(f"Cannot evaluate on {example.image}: {error}") from error
        return compare(mask, labels)

    results = {name: [agreement(e) for e in group] for name, group in by_source(examples).items()}
    results[ALL_SOURCES] = [image for images in results.values() for image in images]
    return {name: summarise(images) for name, images in results.items()}
