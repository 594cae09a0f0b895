import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from statistics import fmean
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from PIL import Image

from benchmarks.damage import darken, defocus
from greenview.errors import InputError, ModelError, UnavailableError, UnreadableImageError
from greenview.imagery.decoding import decode
from greenview.imagery.pictures import Camera, Picture, SphereCrop
from greenview.imagery.signatures import are_near_duplicates
from greenview.imagery.views import cut_view, plan_views, working_size
from greenview.models import torch_runtime
from greenview.models.folder import open_model
from greenview.models.greenery import gpu
from greenview.models.greenery.runtime import Cut
from greenview.models.greenery.scorer import open_scorer
from greenview.states import Rejection, State
from tests.photos import encoded, street_photo

FLAT = Camera("flat")
STREET = street_photo(1, (640, 640))
PANORAMA = street_photo(2, (1280, 640), 0.2)
SOUND = [
    Picture(encoded(STREET), Camera("flat", 12.0)),
    Picture(encoded(PANORAMA), Camera("panorama", 70.0)),
    Picture(encoded(street_photo(3, (500, 375)), progressive=True), FLAT),
    Picture(encoded(street_photo(4, (420, 420)), "PNG"), FLAT),
    Picture(encoded(street_photo(5, (480, 640)).rotate(90, expand=True), orientation=6), FLAT),
    Picture(
        encoded(PANORAMA.crop((0, 160, 640, 480))),
        Camera("panorama", 0, None, SphereCrop(0, 0.25, 0.5, 0.5)),
    ),
]
FLAWED = [
    Picture(encoded(damage(STREET, np.random.default_rng(0))), FLAT)
    for damage in (defocus(0.02), darken(0.1), darken(0))
]
BROKEN = [
    Picture(data, FLAT) for data in (b"", SOUND[0].data[:9000], SOUND[0].data[:9000] + b"\xff\xd9")
]
MIXED = [*SOUND[:3], *BROKEN, *FLAWED, *SOUND[3:]]


@pytest.fixture(scope="module", autouse=True)
def one_torch_thread():
    """PyTorch's threads spin while they wait, which is very slow beside other tests."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    yield
    torch.set_num_threads(threads)


@pytest.fixture(scope="module")
def folder():
    return open_model("default")


@pytest.fixture(scope="module")
def scorers(folder):
    return {device: open_scorer(folder, device) for device in ("cpu", "torch-cpu")}


@pytest.fixture(params=["cpu", "torch-cpu"])
def scorer(request, scorers):
    return scorers[request.param]


def views_of(outcomes):
    return [view for outcome in outcomes if not isinstance(outcome, Rejection) for view in outcome]


def test_a_broken_file_rejects_only_itself(scorer):
    outcomes = scorer.score(MIXED, "compass")
    assert [outcome.state for outcome in outcomes[3:6]] == [State.UNREADABLE] * 3
    assert [view.flaw for view in views_of(outcomes[6:9])] == [
        State.BLURRED,
        State.DARK,
        State.BLANK,
    ]
    assert outcomes[:3] + outcomes[9:] == scorer.score(SOUND, "compass")
    assert [view.heading_deg for view in views_of(outcomes[:3])] == [12, 0, 90, 180, 270, None]
    assert scorer.score([], "compass") == []


@pytest.mark.parametrize("scheme", ["compass", "sphere"])
def test_results_do_not_depend_on_batch_order_or_thread(scorer, scheme):
    with ThreadPoolExecutor(3) as pool:
        alone = list(pool.map(lambda picture: scorer.score([picture], scheme)[0], MIXED))
    assert scorer.score(MIXED[::-1], scheme)[::-1] == alone


@pytest.mark.parametrize("scheme", ["compass", "sphere"])
def test_the_runtimes_agree(scorers, scheme):
    # The limit is on an average, which 8-bit rounding in a handful of views would decide by luck.
    streets = [Picture(encoded(street_photo(n, green=n / 40)), FLAT) for n in range(20)]
    pictures = SOUND + FLAWED + streets
    cpu, tensors = (views_of(scorer.score(pictures, scheme)) for scorer in scorers.values())
    assert [view.flaw for view in cpu] == [view.flaw for view in tensors]
    sound = [(a, b) for a, b in zip(cpu, tensors, strict=True) if a.flaw is None]
    assert fmean(abs(a.gvi - b.gvi) for a, b in sound) <= 0.3
    for a, b in sound:
        assert a.brightness == pytest.approx(b.brightness, abs=0.5)
    captures = [b"".join(view.signature for view in views[:5]) for views in (cpu, tensors)]
    assert are_near_duplicates(captures, np.array([[0, 1]]))


@pytest.mark.parametrize("scheme", ["compass", "sphere"])
def test_the_runtimes_cut_the_same_pixels(scheme):
    for picture in SOUND:
        image = decode(picture.data, partial(working_size, camera=picture.camera, short_side=320))
        (tensor,) = gpu.upload([image], torch.device("cpu"))
        views = plan_views(image.size, picture.camera, scheme, 320)
        cuts = gpu.cut_views([Cut(tensor.pixels, view) for view in views])
        expected = np.array([cut_view(image.pixels, view)[..., :3] for view in views], int)
        assert np.abs(cuts.permute(0, 2, 3, 1).numpy() - expected).mean() < 0.3


def test_more_foliage_scores_higher_and_the_mask_shows_the_same(scorer):
    pictures = [Picture(encoded(street_photo(7, (450, 330), g)), FLAT) for g in (0.05, 0.3, 0.6)]
    views = views_of(scorer.score(pictures, "compass"))
    assert views[0].gvi + 10 < views[1].gvi < views[2].gvi - 10
    mask = scorer.mask(pictures[1])
    assert (mask.shape, mask.dtype) == ((330, 450), np.uint8)
    assert 100 * np.isin(mask, (1, 2)).mean() == pytest.approx(views[1].gvi, abs=1)
    assert 100 * (mask == 3).mean() == pytest.approx(views[1].sky, abs=1)


def test_masks_are_upright_and_cover_a_whole_panorama(scorer):
    assert scorer.mask(SOUND[4]).shape == (640, 480)
    assert scorer.mask(SOUND[1]).shape == (640, 1280)
    with pytest.raises(UnreadableImageError):
        scorer.mask(BROKEN[1])


def test_a_panorama_scores_like_its_views_cut_beforehand(scorer):
    pixels, camera = np.asarray(PANORAMA), SOUND[1].camera
    cuts = [cut_view(pixels, view) for view in plan_views(PANORAMA.size, camera, "compass", 320)]
    flat = [Picture(encoded(Image.fromarray(cut), "PNG"), FLAT) for cut in cuts]
    whole = [Picture(encoded(PANORAMA, "PNG"), camera)]
    expected = [view.gvi for view in views_of(scorer.score(flat, "compass"))]
    assert [v.gvi for v in views_of(scorer.score(whole, "compass"))] == pytest.approx(
        expected, abs=0.3
    )


@pytest.mark.parametrize("scheme", ["compass", "sphere"])
def test_a_partial_panorama_full_of_foliage_is_not_diluted(scorer, scheme):
    data = encoded(street_photo(8, (640, 240), 1.0))
    camera = Camera("panorama", 20, crop=SphereCrop(0.3, 0.36, 0.4, 0.3))
    (outcome,) = scorer.score([Picture(data, camera)], scheme)
    assert min(view.gvi for view in outcome) > 85
    ground = Camera("panorama", crop=SphereCrop(0, 0.8, 1, 0.2))
    assert scorer.score([Picture(data, ground)], scheme)[0].state == State.FILTERED


@pytest.mark.parametrize("size", [(1, 1), (3, 900), (2000, 2)])
@pytest.mark.parametrize("projection", ["flat", "panorama"])
@pytest.mark.parametrize("scheme", ["compass", "sphere"])
def test_absurd_shapes_get_an_outcome(scorer, size, projection, scheme):
    picture = Picture(encoded(STREET.resize(size)), Camera(projection))
    assert all(0 <= view.gvi <= 100 for view in views_of(scorer.score([picture], scheme)))


def test_batches_shrink_after_running_out_of_memory(folder, scorers, monkeypatch):
    expected = scorers["torch-cpu"].score(SOUND[:1] * 5, "compass")
    decode_jpeg, room = gpu.decode_jpeg, 2

    def decode_in_little_memory(files, *options):
        if len(files) > room:
            raise torch.OutOfMemoryError
        return decode_jpeg(files, *options)

    monkeypatch.setattr(gpu, "decode_jpeg", decode_in_little_memory)
    scorer = open_scorer(folder, "torch-cpu")
    assert scorer.score(SOUND[:1] * 5, "compass") == expected
    room = 0
    with pytest.raises(UnavailableError, match="no memory"):
        scorer.score(SOUND[:1], "compass")


def test_a_file_that_the_card_refuses_is_decoded_on_the_cpu(scorers, monkeypatch):
    pictures = [SOUND[0], SOUND[4], SOUND[0]]
    expected = views_of(scorers["torch-cpu"].score(pictures, "compass"))
    decode_jpeg = gpu.decode_jpeg

    def refuse_one(files, *options):
        if any(len(file) == len(SOUND[4].data) for file in files):
            raise RuntimeError("unknown chroma subsampling")
        return decode_jpeg(files, *options)

    monkeypatch.setattr(gpu, "decode_jpeg", refuse_one)
    views = views_of(scorers["torch-cpu"].score(pictures, "compass"))
    assert [view.gvi for view in views] == pytest.approx([view.gvi for view in expected], abs=0.1)


def test_a_missing_device_is_an_error(folder, monkeypatch):
    with pytest.raises(InputError, match="cuda:N"):
        open_scorer(folder, "gpu")
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    with pytest.raises(ModelError, match="not available"):
        open_scorer(folder, "cuda")
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 2)
    with pytest.raises(ModelError, match="cuda:1"):
        open_scorer(folder, "cuda:2")
    monkeypatch.setattr(torch.cuda, "get_arch_list", lambda: ["sm_100", "sm_75", "compute_120"])
    monkeypatch.setattr(torch.cuda, "get_device_capability", lambda _: (7, 0))
    with pytest.raises(ModelError, match=r"capability 7\.0, .* needs 7\.5"):
        open_scorer(folder, "cuda:1")


@pytest.mark.parametrize(("cores", "gib", "processes"), [(1, 80, 1), (8, 80, 4), (64, 7.6, 2)])
def test_cores_and_memory_bound_the_processes_on_a_card(cores, gib, processes, monkeypatch):
    card = SimpleNamespace(total_memory=gib * 2**30)
    monkeypatch.setattr(torch_runtime, "find_device", torch.device)
    monkeypatch.setattr(torch_runtime, "usable_cores", lambda: cores)
    monkeypatch.setattr(torch.cuda, "get_device_properties", lambda _: card)
    assert torch_runtime.card_processes("cuda") == processes


def test_the_cpu_runtime_needs_neither_pytorch_nor_the_pipeline():
    script = """
import sys
sys.modules.update(dict.fromkeys(["torch", "celery", "sqlalchemy", "geopandas", "pydantic"]))
from greenview.models.folder import open_model
from greenview.models.greenery.scorer import open_scorer
print(open_scorer(open_model("default")).runtime)
open_scorer(open_model("default"), "cuda")
"""
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert result.stdout.strip() == "onnx"
    assert "pip install '.[gpu]'" in result.stderr
