"""The real loading code, on a tiny Depth Anything that answers 10 m along the axis everywhere."""

import json
import math
import shutil
from pathlib import Path

import numpy as np
import pytest
import torch
import transformers
from PIL import Image

from greenview.api.depth import depth
from greenview.errors import InputError, ModelError
from tests.jobs import rendered_street, rows, run
from tests.photos import save_photo, street_photo


@pytest.fixture(scope="module")
def tiny(tmp_path_factory):
    backbone = transformers.Dinov2Config(
        hidden_size=8,
        num_hidden_layers=4,
        num_attention_heads=1,
        image_size=56,
        out_indices=[1, 2, 3, 4],
        reshape_hidden_states=False,
    )
    config = transformers.DepthAnythingConfig(
        backbone_config=backbone,
        reassemble_hidden_size=8,
        neck_hidden_sizes=[4] * 4,
        fusion_hidden_size=4,
        head_hidden_size=4,
        depth_estimation_type="metric",
        max_depth=80,
    )
    network = transformers.DepthAnythingForDepthEstimation(config)
    torch.nn.init.zeros_(network.head.conv3.weight)
    torch.nn.init.constant_(network.head.conv3.bias, math.log(10 / 70))
    folder = tmp_path_factory.mktemp("depth-anything")
    network.save_pretrained(folder)
    transformers.DPTImageProcessor(
        size={"height": 126, "width": 126}, keep_aspect_ratio=True, ensure_multiple_of=14
    ).save_pretrained(folder)
    return folder


def metres(path):
    return np.asarray(Image.open(path)) / 256


def test_depth_along_the_axis_becomes_depth_along_the_ray(tiny):
    depth(save_photo(Path("a.jpg"), street_photo(0)), out="maps", fov=90, model=f"hf:{tiny}")
    assert metres("maps/a.png")[-1, [0, 160]] == pytest.approx([10 * 3**0.5, 10 * 2**0.5], 0.02)


def test_a_job_cuts_panoramas_into_four_views(tiny):
    folder = rendered_street("photos", 1)
    run(source=folder, depth=True, depth_model=f"hf:{tiny}")
    assert rows("job", "capture_gvi")[0]["street_width"] == pytest.approx(20, 0.02)
    depth(folder, out="maps", model=f"hf:{tiny}")
    found = metres("maps/old-town-1.png")
    assert found[330, [0, 640]] == pytest.approx(10, 0.02)
    assert not found[-100:].any()
    with pytest.raises(InputError, match="no effect"):
        depth(folder, out="maps", model=f"hf:{tiny}", camera_height=2)


@pytest.mark.parametrize(
    ("change", "message"),
    [({"depth_estimation_type": "relative"}, "metres"), ({"max_depth": 20}, "outdoor")],
)
def test_a_relative_or_indoor_model_is_refused(tiny, change, message):
    config = shutil.copytree(tiny, Path("other")) / "config.json"
    config.write_text(json.dumps(json.loads(config.read_text()) | change))
    photos = rendered_street("photos", 1)
    with pytest.raises(ModelError, match=message):
        depth(photos, out="maps", model="hf:other")
    with pytest.raises(ModelError, match=message):
        run(source=photos, depth=True, depth_model="hf:other")
