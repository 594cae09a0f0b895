import json
import re
import shutil
import sys
from pathlib import Path

import huggingface_hub
import numpy as np
import pytest
import transformers
from PIL import Image
from safetensors.torch import load_file, save_file

from greenview.errors import ModelError
from greenview.imagery.pictures import Camera, Picture
from greenview.models.folder import open_model
from greenview.models.greenery.hub import greenery_labels, match_labels
from greenview.models.greenery.scorer import definition_of, open_scorer
from tests.hub_models import save_mask2former, save_segformer
from tests.photos import encoded, street_photo

CODES_OF_CITYSCAPES = np.array([5, 4, 1, 2, 3, 0])
COMMIT = "c0ffee" * 6 + "0123"


def flat(photo):
    return Picture(encoded(photo, "PNG"), Camera("flat"))


def change(file, **values):
    Path(file).write_text(json.dumps(json.loads(Path(file).read_text()) | values))


@pytest.mark.parametrize(
    ("save", "loader", "side"),
    [
        (save_segformer, "SegformerForSemanticSegmentation", 96),
        (
            lambda f: save_segformer(f, max_shard_size="20KB"),
            "SegformerForSemanticSegmentation",
            96,
        ),
        (save_mask2former, "Mask2FormerForUniversalSegmentation", 64),
    ],
)
def test_a_model_gives_what_transformers_itself_gives(save, loader, side):
    scorer, photo = open_scorer(open_model(save("m"))), street_photo(0, (side, side))
    processor = transformers.AutoImageProcessor.from_pretrained("m")
    outputs = getattr(transformers, loader).from_pretrained("m")(
        **processor(photo, return_tensors="pt")
    )
    (labels,) = processor.post_process_semantic_segmentation(outputs, [photo.size])
    expected = CODES_OF_CITYSCAPES[labels.numpy()]
    assert 0 < np.isin(expected, (1, 2)).mean() < 1
    assert (scorer.mask(flat(photo)) == expected).all()
    ((view,),) = scorer.score([flat(photo)], "compass")
    tree, grass, sky = (100 * (expected == code).mean() for code in (1, 2, 3))
    assert (view.tree, view.grass, view.sky) == pytest.approx((tree, grass, sky))
    assert view.gvi == view.vegetation == pytest.approx(tree + grass)
    assert view.dormant is None


@pytest.mark.parametrize(
    ("labels", "classes", "definition"),
    [
        ("nature--vegetation nature--terrain sky", "tree grass sky", "all vegetation"),
        ("trees plant grass flower field", "tree tree grass grass ground", "all vegetation"),
        ("vegetation tree sky", "greenery greenery sky", "all vegetation"),
        ("greenery grass wall", "greenery greenery other", "as trained"),
        ("tree sky", "tree sky", "as trained"),
        ("tree grass dormant wall", "tree grass dormant other", "green plants"),
    ],
)
def test_trees_are_told_from_grass_only_where_the_labels_do(labels, classes, definition):
    model = open_model(save_segformer("m", labels.split()))
    assert [kind for _, kind in match_labels(model).values()] == classes.split()
    assert definition_of(model) == definition


def test_labels_are_matched_by_name_and_a_class_without_one_is_missing():
    counted = ["tree-merged", "plant, flora", "nature--vegetation", "Grass", "palm, palm tree"]
    rest = ["street", "streetlight, street lamp", "pot, flowerpot", "skyscraper", "greenhouse"]
    model = open_model(save_segformer("m", [*rest, *counted], always="skyscraper"))
    assert greenery_labels(model) == counted
    ((view,),) = open_scorer(model).score([flat(street_photo(0))], "compass")
    assert (view.gvi, view.sky, view.building) == (0, None, 100)


def test_a_swin_checkpoint_may_lack_only_the_norm_that_is_never_read():
    name, photo = save_mask2former("m"), flat(street_photo(0, (64, 64)))
    expected = open_scorer(open_model(name)).mask(photo)

    def drop(pattern):
        weights = load_file("m/model.safetensors")
        kept = {key: value for key, value in weights.items() if not re.search(pattern, key)}
        assert len(kept) == len(weights) - 2
        save_file(kept, "m/model.safetensors")

    drop(r"encoder\.(swin\.)?layernorm\.")
    assert (open_scorer(open_model(name)).mask(photo) == expected).all()
    drop(r"hidden_states_norms\.stage4\.")
    with pytest.raises(ModelError, match=r"stage4\.bias is missing"):
        open_scorer(open_model(name))


def as_pickle():
    Path("m/model.safetensors").rename("m/pytorch_model.bin")


def as_pickled_shard():
    as_pickle()
    index = {"weight_map": {"a": "pytorch_model.bin"}}
    Path("m/model.safetensors.index.json").write_text(json.dumps(index))


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (as_pickle, "never loads pytorch_model.bin"),
        (as_pickled_shard, "only .safetensors"),
        (lambda: Path("m/model.safetensors").write_bytes(b"cut short"), "Cannot load hf:"),
        (lambda: Path("m/config.json").write_text("{"), "Cannot read .*config.json"),
        (Path("m/preprocessor_config.json").unlink, "no preprocessor_config.json"),
        (lambda: change("m/config.json", depths=[2] * 4), "do not match"),
        (lambda: change("m/config.json", decoder_hidden_size=8), "do not match"),
        (lambda: change("m/config.json", id2label={0: "LABEL_0"}), "labels begin: LABEL_0"),
        (lambda: change("m/config.json", architectures=["ViTModel"]), "is ViTModel"),
        (
            lambda: change("m/config.json", architectures=["MyForSemanticSegmentation"]),
            "never runs",
        ),
    ],
)
def test_a_damaged_or_mismatched_model_is_refused(damage, message):
    name = save_segformer("m")
    damage()
    with pytest.raises(ModelError, match=message):
        open_scorer(open_model(name))


def test_code_and_pickles_that_come_with_a_model_are_passed_over():
    name = save_segformer("m", always="terrain")
    Path("m/own.py").write_text("raise SystemExit('the code ran')")
    Path("m/adapter_model.bin").write_text("not the weights")
    code = {"AutoConfig": "own.Own", "AutoImageProcessor": "own.Own"}
    change("m/config.json", auto_map=code, transformers_weights="adapter_model.bin")
    change("m/preprocessor_config.json", auto_map=code)
    assert open_scorer(open_model(name)).mask(flat(Image.new("RGB", (9, 9)))).min() == 2


def test_a_hub_name_is_pinned_to_the_revision_that_was_fetched(monkeypatch):
    local, asked = open_model(save_segformer("m")), []
    snapshot = shutil.copytree("m", Path("snapshots", COMMIT))

    def download(repository, file, revision):
        asked.append((repository, revision))
        return snapshot / file

    monkeypatch.setattr(huggingface_hub, "hf_hub_download", download)
    model = open_model("hf:someone/streets@refs/pr/1")
    assert (model.name, model.hash) == (f"hf:someone/streets@{COMMIT}", local.hash)
    assert asked[0] == ("someone/streets", "refs/pr/1")
    assert set(asked[1:]) == {("someone/streets", COMMIT)}
    with pytest.raises(ModelError, match="Give a depth estimation model"):
        open_model(model.name, "depth")


def test_a_model_on_a_card_does_without_torchvisions_decoder(monkeypatch):
    monkeypatch.setitem(sys.modules, "greenview.models.greenery.gpu", None)
    scorer = open_scorer(open_model(save_segformer("m")), "torch-cpu")
    assert len(scorer.score([flat(street_photo(0))], "compass")[0]) == 1
