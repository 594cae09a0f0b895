import json
import shutil
from pathlib import Path

import pytest
from sqlalchemy import select

from greenview.db.database import open_database
from greenview.db.schema import images
from greenview.errors import InputError
from greenview.sources.registry import own_photos_of
from greenview.tasks.job_options import check_settings
from tests.jobs import rows, run
from tests.photos import save_photo, street_photo

ZENSVI = """id,captured_at,compass_angle,is_pano,organization_id,sequence_id,lon,lat
487029289408518,1623490947000,181.5,False,,a,9.35,52.1
1911949492302126.0,1623490947000.0,-90,True,,a,9.36,52.2
3,1623490947000,0,False,,a,9.37,52.3
"""


def lay_out(*photos, **tables):
    for seed, name in enumerate(photos):
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        # ZenSVI saves Mapillary's JPEG files under the suffix .png.
        street_photo(seed).save(name, "JPEG")
    for name, text in tables.items():
        Path("got", f"{name}.csv").write_text(text)


def placed(source):
    listed = own_photos_of(check_settings({"source": source})).list_photos()
    return {photo.locator: photo[3:9] for photo in listed if photo.latitude is not None}


@pytest.mark.parametrize("source", ["got", "got/mly_pids.csv"])
def test_a_zensvi_download(source, caplog):
    flat, sphere = "mly_svi/batch_1/487029289408518.png", "mly_svi/batch_2/1911949492302126.png"
    lay_out(f"got/{flat}", f"got/{sphere}", "got/perspective/3.png", mly_pids=ZENSVI)
    assert placed(source) == {
        flat: (52.1, 9.35, 181.5, None, "flat", "2021-06-12"),
        sphere: (52.2, 9.36, 270, None, "panorama", "2021-06-12"),
    }
    assert "1 rows whose photos are not there" in caplog.text
    run(source=source, model="colour")
    (row,) = (row for row in rows("job", "capture_gvi") if row["capture"] == flat)
    assert (row["latitude"], row["taken"], row["licence"]) == (52.1, "2021-06-12", "CC-BY-SA-4.0")


def test_a_table_away_from_its_photos_says_so():
    lay_out("got/other.jpg", mly_pids=ZENSVI)
    with pytest.raises(InputError, match="Keep the table in the folder"):
        placed("got/mly_pids.csv")


def test_a_mask_with_a_photo_s_name_does_not_take_its_place():
    table = "uuid,orig_id,lat,lon\na,1,1.5,2.5\n"
    lay_out("got/img/a.jpeg", "got/masks/a.png", common=table)
    with pytest.raises(InputError, match=r"img/a\.jpeg or masks/a\.png"):
        placed("got")


def test_global_streetscapes_tables_are_joined():
    lay_out(
        *(f"got/img/1/{name}.jpeg" for name in "abc"),
        common="uuid,source,orig_id,lat,lon,datetime_local,heading,projection_type\n"
        "a,Mapillary,1,1.5,2.5,2020-04-30 23:30:00.870000-04:00,10,perspective\n"
        "b,Mapillary,2,1.6,2.6,2020-05-01 10:00:00+02:00,0.0,spherical\n"
        "c,KartaView,3,1.7,2.7,,,\n",
        sizes="uuid,orig_id,width,height\na,1,3000,4000\n",
        cameras=",uuid,source,orig_id,mly_camera_parameters,mly_computed_rotation\n"
        '0,a,Mapillary,1,"[0.375, 0.01, -0.007]",\n1,b,Mapillary,2,,"[1.7453293, 0, 0]"\n',
        segmentation="uuid,source,orig_id,vegetation\na,Mapillary,1,0.3\n",
    )
    assert placed("got") == {
        "img/1/a.jpeg": (1.5, 2.5, 10, pytest.approx(90), "flat", "2020-04-30"),
        "img/1/b.jpeg": (1.6, 2.6, 0, None, "panorama", "2020-05-01"),
        "img/1/c.jpeg": (1.7, 2.7, None, None, None, None),
    }
    assert placed("got/common.csv").keys() == placed("got").keys()
    run(source="got", model="colour")
    with open_database().read() as connection:
        tilted = select(images.c.locator, images.c.pitch_deg).where(images.c.pitch_deg != 0)
        assert connection.execute(tilted).all() == [("img/1/b.jpeg", -10)]


@pytest.mark.parametrize("source", ["got", "got/mapillary_image_description.json"])
@pytest.mark.parametrize("made_in", ["{here}/got/", "{here}/original/", "D:\\rides\\may\\", ""])
def test_mapillary_tools_descriptions_follow_their_photos(source, made_in):
    for seed, name in enumerate(("front/1.jpg", "back/1.jpg", "1.jpg", "front/2.jpg")):
        save_photo(Path("got", name), street_photo(seed))
    shutil.copytree("got", "original")
    prefix = made_in.format(here=Path.cwd())
    entries = [
        {
            "filename": prefix + name,
            "MAPLatitude": latitude,
            "MAPLongitude": 7.7,
            "MAPCaptureTime": "2016_09_24_10_11_12_000",
            "MAPCompassHeading": {"TrueHeading": 68, "MagneticHeading": 66},
        }
        for name, latitude in (("front/1.jpg", 48.1), ("back/1.jpg", 48.2))
    ]
    entries.append({"filename": prefix + "front/2.jpg", "error": {"type": "NoGPS"}})
    Path("got/mapillary_image_description.json").write_text(json.dumps(entries))
    assert placed(source) == {
        "front/1.jpg": (48.1, 7.7, 68, None, None, "2016-09-24"),
        "back/1.jpg": (48.2, 7.7, 68, None, None, "2016-09-24"),
    }


@pytest.mark.parametrize("text", ['{"type": "FeatureCollection"}', "[{", '[{"path": "a.jpg"}]'])
def test_other_json_is_refused(text):
    Path("photos.json").write_text(text)
    with pytest.raises(InputError, match="not an image description from mapillary_tools"):
        placed("photos.json")
