"""The options of the functions and commands that train models. `--help` loads this module."""

import math
from collections.abc import Mapping, Sequence
from typing import Annotated, Any, Literal, TypedDict

from greenview.errors import InputError
from greenview.options import FilePath, Help, Paths, described, flag
from greenview.training.recipe import (
    FINE_TUNING,
    MIN_FOLDS,
    CompactRecipe,
    PatchRecipe,
    Pix2PixRecipe,
    PreferenceRecipe,
    Recipe,
)

Town = Literal["centre", "suburb", "both"]
Sky = Literal["blue", "cloudy", "both"]

_AFRESH, _PATCH, _PREFERENCE = Recipe(), PatchRecipe(), PreferenceRecipe()
_GAN, _COMPACT = Pix2PixRecipe(), CompactRecipe()
_FOR_GAN, _FOR_COMPACT = "For pix2pix", "For compact"
_COUNT, _BATCH, _RATE, _SHARE = (1, math.inf), (2, math.inf), (0, 1), (0, 0.9)
_HELD_OUT = "The share of photos to hold out, from 0 to 0.9."
_PRETRAINED = "Start from weights downloaded from Hugging Face."

Seed = Annotated[int, Help("Seeds every random choice.", "N", default=0, limits=(0, 2**32 - 1))]
Device = Annotated[str, Help("Where the networks run: cpu or cuda:N.", "DEVICE", default="cpu")]
GreeneryLabels = Annotated[
    Sequence[str],
    Help("The labels of rectangles that count as greenery. Default: its usual words.", "LABEL"),
]


def _afresh_or_tuned(name: str, text: str, limits: tuple[float, float]) -> Help:
    defaults = f"{getattr(_AFRESH, name)}, or {getattr(FINE_TUNING, name)} when fine-tuning"
    return Help(f"{text} Default: {defaults}.", limits=limits)


def _of_patch(name: str, text: str, limits: tuple[float, float] | None = None) -> Help:
    return Help(text, default=getattr(_PATCH, name), limits=limits)


def _by_network(name: str, text: str) -> Help:
    defaults = f"{getattr(_GAN, name)} for pix2pix, {getattr(_COMPACT, name)} for compact"
    return Help(f"{text} Default: {defaults}.")


def _of_gan(name: str, text: str, value: str | None = None) -> Help:
    return Help(text, value, _FOR_GAN, getattr(_GAN, name), "Only for pix2pix.")


def _of_compact(name: str, text: str, value: str | None = None) -> Help:
    return Help(text, value, _FOR_COMPACT, getattr(_COMPACT, name), "Only for compact.")


class _SegmenterOptions(TypedDict, total=False):
    steps: Annotated[int, _afresh_or_tuned("steps", "Batches to train on.", _COUNT)]
    batch_size: Annotated[int, _afresh_or_tuned("batch_size", "Crops in a batch.", _BATCH)]
    learning_rate: Annotated[
        float, _afresh_or_tuned("learning_rate", "The optimiser's peak rate.", _RATE)
    ]
    validation_share: Annotated[float, _afresh_or_tuned("validation_share", _HELD_OUT, _SHARE)]
    unlabelled: Annotated[
        Paths, Help("Folders of photos for the teacher, or the starting model, to label.", "DIR")
    ]
    weight: Annotated[
        Mapping[str, float],
        Help(
            "Draw the photos of a named source N times as often, with N above 0.",
            "NAME=N",
            in_python='It is a mapping, such as {"summer": 2}.',
        ),
    ]
    seed: Seed
    device: Device


class FineTuningOptions(_SegmenterOptions, total=False):
    greenery: GreeneryLabels


class GreeneryOptions(_SegmenterOptions, total=False):
    teacher: Annotated[str, Help("A timm vit_* model whose features label the photos.", "NAME")]
    teacher_steps: Annotated[
        int, Help("Batches to train the teacher on.", default=_AFRESH.teacher_steps, limits=_COUNT)
    ]
    noisy: Annotated[Sequence[str], Help("Sources whose labels the teacher replaces.", "SOURCE")]
    judgements: Annotated[
        FilePath, Help("A CSV of judged points, which tell the teacher what is in leaf.", "FILE")
    ]
    cache: Annotated[
        FilePath, Help("A folder that keeps the teacher's features and labels.", "DIR")
    ]
    resume: Annotated[bool, Help("Go on with an interrupted training.", default=False)]
    pretrained: Annotated[bool, Help(_PRETRAINED, default=_AFRESH.pretrained)]


class PatchOptions(TypedDict, total=False):
    greenery: GreeneryLabels
    epochs: Annotated[int, _of_patch("epochs", "Passes over the patches.", _COUNT)]
    batch_size: Annotated[int, _of_patch("batch_size", "Patches in a batch.", _BATCH)]
    learning_rate: Annotated[
        float, _of_patch("learning_rate", "Adam's first rate, which falls to 0.", _RATE)
    ]
    validation_share: Annotated[float, _of_patch("validation_share", _HELD_OUT, _SHARE)]
    augment: Annotated[bool, _of_patch("augment", "Vary colour and grain, for other cameras.")]
    seed: Seed
    device: Device


class DepthOptions(TypedDict, total=False):
    batch_size: Annotated[int, _by_network("batch_size", "Pictures in a batch.")]
    learning_rate: Annotated[float, _by_network("learning_rate", "The optimiser's highest rate.")]
    seed: Seed
    resume: Annotated[bool, Help("Go on from the checkpoint in the folder.", default=False)]
    side: Annotated[
        int,
        Help(
            "The input's height in pixels: a power of two for pix2pix, and a multiple of 32 for "
            "compact. Default: 256, or that of the model to start from.",
            "PX",
        ),
    ]
    town: Annotated[Town, _of_gan("town", "The kind of town to train on.")]
    sky: Annotated[Sky, _of_gan("sky", "The weather to train on.")]
    epochs: Annotated[int, _of_gan("epochs", "Passes over the set.")]
    l1_weight: Annotated[float, _of_gan("l1_weight", "The weight of the L1 loss, the paper's λ.")]
    rotations: Annotated[int, _of_gan("rotations", "How many turns of each panorama to train on.")]
    width: Annotated[int, _of_gan("width", "The first layer's channels.")]
    max_minutes: Annotated[
        float, Help("Begin no epoch of pix2pix after this many minutes.", None, _FOR_GAN)
    ]
    patience: Annotated[
        int,
        Help("Stop pix2pix after this many epochs without a gain.", "N", _FOR_GAN, limits=_COUNT),
    ]
    device: Annotated[str, Help("Where pix2pix trains: cpu or cuda:N.", "DEVICE", _FOR_GAN, "cpu")]
    views: Annotated[int, _of_compact("views", "Random views to keep, and learn from again.")]
    teacher: Annotated[
        str, _of_compact("teacher", "A timm vit_* model, to label photos without depth.", "NAME")
    ]
    teacher_steps: Annotated[int, _of_compact("teacher_steps", "Batches to train the teacher on.")]
    cache: Annotated[
        FilePath, Help("A folder that keeps the teacher's features.", "DIR", _FOR_COMPACT)
    ]
    steps: Annotated[int, _of_compact("steps", "Batches to train on.")]
    start: Annotated[str, _of_compact("start", "Fine-tune default, or a model folder.", "MODEL")]
    validation_share: Annotated[
        float, _of_compact("validation_share", "The share of a measured set to hold out, to 0.9.")
    ]


class PreferenceOptions(TypedDict, total=False):
    images: Annotated[FilePath, Help("Where paths start. Default: each table's folder.", "DIR")]
    scale: Annotated[
        tuple[float, float],
        Help("The lowest and highest score on the ratings' scale, such as 1 and 5.", "LOW-HIGH"),
    ]
    projection: Annotated[
        Literal["flat", "panorama"], Help("Treat every photo as this, whatever its tags and shape.")
    ]
    folds: Annotated[
        int, Help("Parts to cut the images into. Default: 10.", limits=(MIN_FOLDS, 1000))
    ]
    backbone: Annotated[str, Help("A timm model, in place of the method's own.", "NAME")]
    side: Annotated[
        int,
        Help("The input's side in pixels. Default: 224, and 256 for resnet.", limits=(32, 1024)),
    ]
    mesh_level: Annotated[int, Help("The finest mesh of ugscnn.", default=7, limits=(2, 8))]
    epochs: Annotated[
        int, Help("Passes of resnet and ugscnn.", default=_PREFERENCE.epochs, limits=(1, 10_000))
    ]
    patience: Annotated[
        int, Help("Stop after this many passes without a better validation.", limits=(1, 10_000))
    ]
    batch_size: Annotated[
        int, Help("Images in a batch. Default: 200 for resnet, 50 for ugscnn.", limits=(2, 10_000))
    ]
    learning_rate: Annotated[
        float,
        Help("The optimiser's rate. Default: 0.05 for resnet, 0.12 for ugscnn.", limits=(1e-6, 1)),
    ]
    pretrained: Annotated[bool, Help(_PRETRAINED, default=_PREFERENCE.pretrained)]
    seed: Seed
    device: Device


def given_options(options: Mapping[str, Any], known: type) -> dict[str, Any]:
    """Give the options that are not None, or say which is unknown or out of range."""
    given = {option: value for option, value in options.items() if value is not None}
    if unknown := sorted(given.keys() - known.__annotations__.keys()):
        raise InputError(
            f"There is no option {', '.join(unknown)}. "
            f"The options are {', '.join(known.__annotations__)}."
        )
    for option, _, about in described(known):
        if option in given and about.limits:
            low, high = about.limits
            if not low <= given[option] <= high:
                wanted = f"from {low} to {high}" if high < math.inf else f"at least {low}"
                raise InputError(f"{flag(option)} must be {wanted}, not {given[option]}.")
    return given
