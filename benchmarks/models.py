"""CPU milliseconds to score one 640×640 JPEG view, for each model and for two peers.

    python -m benchmarks.models FOLDER [MODEL...]

The photos under FOLDER are resized to 640×640. Every figure includes decoding; the models' include
screening too. The peers have random weights, which take as long as trained ones. Each runs on one
thread, and the rounds take turns so that a busy machine slows all alike.
"""

import statistics
import sys
import tempfile
import time
from functools import cache
from pathlib import Path

import numpy as np
from PIL import Image

SIDE, CELL = 640, 32
ROUNDS = 5
CITYSCAPES_CLASSES, CITYSCAPES_VEGETATION = 19, 8


@cache
def _lenet():
    """Caffe's LeNet, on colour patches."""
    from torch import nn

    return nn.Sequential(
        *(nn.Conv2d(3, 20, 5), nn.MaxPool2d(2), nn.Conv2d(20, 50, 5), nn.MaxPool2d(2)),
        *(nn.Flatten(), nn.Linear(50 * 5 * 5, 500), nn.ReLU(), nn.Linear(500, 2)),
    ).eval()


@cache
def _mask2former():
    import transformers

    backbone = transformers.SwinConfig(out_features=["stage1", "stage2", "stage3", "stage4"])
    config = transformers.Mask2FormerConfig(backbone_config=backbone, num_labels=CITYSCAPES_CLASSES)
    processor = transformers.Mask2FormerImageProcessor(size={"height": 384, "width": 384})
    return transformers.Mask2FormerForUniversalSegmentation(config).eval(), processor


def lenet(file: str) -> float:
    """The chopped picture method with a plain LeNet, on a view's 400 cells in one batch."""
    import torch

    torch.set_num_threads(1)
    with Image.open(file) as image, torch.inference_mode():
        pixels = torch.from_numpy(np.array(image.convert("RGB").resize((SIDE, SIDE))))
        cells = pixels.unfold(0, CELL, CELL).unfold(1, CELL, CELL).flatten(0, 1) / 255
        return 100 * _lenet()(cells).argmax(1).float().mean().item()


def mask2former(file: str) -> float:
    """Mask2Former Swin-T at 384 with its pre- and post-processing: ZenSVI's default."""
    import torch

    torch.set_num_threads(1)
    network, processor = _mask2former()
    with Image.open(file) as image, torch.inference_mode():
        outputs = network(**processor(images=image.convert("RGB"), return_tensors="pt"))
        (labels,) = processor.post_process_semantic_segmentation(outputs, [image.size[::-1]])
        return 100 * (labels == CITYSCAPES_VEGETATION).float().mean().item()


def _ours(model):
    from greenview.imagery.pictures import Camera, Picture
    from greenview.models.folder import open_model
    from greenview.models.greenery.scorer import open_scorer

    scorer = open_scorer(open_model(model))
    return lambda files: scorer.score(
        [Picture(Path(file).read_bytes(), Camera("flat")) for file in files], "compass"
    )


def main(folder: str, *models: str) -> None:
    # Each method, and the number of views in one of its rounds.
    methods = {
        **{model: (_ours(model), 32) for model in models or ("default", "patch", "colour")},
        "LeNet": (lambda files: [*map(lenet, files)], 4),
        "Mask2Former Swin-T": (lambda files: [*map(mask2former, files)], 1),
    }
    with tempfile.TemporaryDirectory() as scratch:
        files = []
        for photo in sorted(Path(folder).rglob("*.jpg"))[:32]:
            files.append(f"{scratch}/{len(files)}.jpg")
            Image.open(photo).convert("RGB").resize((SIDE, SIDE)).save(files[-1], quality=85)
        times = {name: [] for name in methods}
        for _ in range(1 + ROUNDS):
            for name, (score, count) in methods.items():
                began = time.process_time()
                score(files[:count])
                times[name].append(1000 * (time.process_time() - began) / len(files[:count]))
    print("| Method | CPU ms a view |\n| --- | --- |")
    for name, (_warm_up, *rounds) in times.items():
        print(f"| {name} | {statistics.median(rounds):,.1f} |")


if __name__ == "__main__":
    main(*sys.argv[1:])
