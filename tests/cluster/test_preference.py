import shutil

import greenview
from tests.jobs import all_rows, photo_street
from tests.ratings import tiny_model


def test_workers_get_the_model_from_the_store_and_rate_as_a_local_run_does(
    cluster, local_rows, tmp_path_factory
):
    model = shutil.copytree(tiny_model(tmp_path_factory), "model")
    options = {"source": photo_street("photos", 6), "preference": model}
    expected = local_rows(**options)
    assert len({capture["preference"] for capture in expected["capture_gvi"]} - {None}) == 6

    greenview.submit(name="job", **options)
    shutil.rmtree(model)
    cluster.start_all()
    assert cluster.finish().measures == {"preference": {"scored": 6}}
    assert all_rows("job") == expected
