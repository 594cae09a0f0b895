import shutil

import greenview
from tests.hub_models import save_segformer
from tests.jobs import all_rows, photo_street, rows, run


def test_every_kind_of_model_gives_the_rows_of_a_local_run(cluster, monkeypatch, tmp_path):
    photo_street("photos", 3)
    models = {"patch": "patch", "colour": "colour", "hub": save_segformer("net")}
    with monkeypatch.context() as elsewhere:
        elsewhere.setenv("GREENVIEW_DATABASE_URL", f"sqlite:///{tmp_path}/local.db")
        for name, model in models.items():
            run(name, source="photos", model=model)
        expected = {name: all_rows(name) for name in models}

    for name, model in models.items():
        greenview.submit(name=name, source="photos", model=model)
    # Workers get the hub model from the store.
    shutil.rmtree("net")
    cluster.start("coordinator")
    cluster.start("worker", "--concurrency", "1")
    for name in models:
        cluster.finish(name)
    assert {name: all_rows(name) for name in models} == expected
    assert len({rows(name, "group_gvi")[0]["gvi"] for name in models}) == 3
