import geopandas as gpd
import pandas as pd

import greenview
from tests.jobs import EAST, METRE, NORTH, all_rows, photo_street, run, write_boxes


def test_workers_need_no_copy_of_a_frame(cluster):
    paths = sorted(photo_street("photos", 3).iterdir())
    photos = pd.DataFrame(
        {"path": paths, "lat": [NORTH + n * 30 * METRE for n in range(3)], "lon": EAST}
    )
    photos.to_csv("photos.csv", index=False)
    districts = write_boxes("block.geojson", {"block": (135.75, 35.03, 135.753, 35.033)})
    greenview.submit(name="frames", source=photos, districts=gpd.read_file(districts))
    cluster.start_all()
    assert greenview.resume("frames", wait=True, progress=False).captures == {"scored": 3}
    run("files", source="photos.csv", districts=districts)
    assert all_rows("frames") == all_rows("files")
