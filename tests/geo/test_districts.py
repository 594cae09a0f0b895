import json
import shutil

import geopandas
import pytest
import shapely

from greenview.errors import InputError
from tests.geo.ground import HELSINKI, plan

BOXES = [shapely.box(200 * n, 0, 200 * n + 100, 100) for n in range(4)]


def read(path, **options):
    return plan("photos", districts=path, **options)


@pytest.fixture
def census(tmp_path):
    """A file in e-Stat's layout, with an area in two parts and a harbour."""
    (tmp_path / "ward").mkdir()
    fields = {
        "KEY_CODE": ["01101002", "01101001", "01101002", "01101000"],
        "CITY_NAME": ["北区"] * 4,
        "S_NAME": ["髙橋町", "紫野", "髙橋町", None],
        "HCODE": [8101, 8101, 8101, 8154],
        "JINKO": [30, 5, 12, 0],
    }
    frame = geopandas.GeoDataFrame(fields, geometry=HELSINKI.shape(BOXES), crs=4612)
    frame.to_file(tmp_path / "ward/r2ka.shp", encoding="cp932")
    return tmp_path / "ward/r2ka.shp"


@pytest.mark.parametrize("header_code_page", [None, 0x00, 0x13, 0x57])
@pytest.mark.parametrize("form", ["shp", "folder", "zip", "zipped folder"])
def test_census_areas_however_they_come(census, tmp_path, form, header_code_page):
    if header_code_page is not None:
        census.with_suffix(".cpg").unlink()
        table = bytearray(census.with_suffix(".dbf").read_bytes())
        table[29] = header_code_page
        census.with_suffix(".dbf").write_bytes(table)
    path = census if form == "shp" else census.parent
    if "zip" in form:
        inside = (census.parent, ".") if form == "zip" else (tmp_path, "ward")
        path = shutil.make_archive(tmp_path / "北区 2020", "zip", *inside)
    found = read(path, weight_field="jinko", group_field="CITY_NAME")
    assert [(d.id, d.name, d.group, d.weight) for d in found.districts] == [
        ("01101001", "紫野", "北区", 5),
        ("01101002", "髙橋町", "北区", 42),
    ]
    assert len(found.districts[1].geometry.geoms) == 2
    assert "ids from KEY_CODE, names from S_NAME" in found.notes[-1]


def test_integer_ids_stay_integers_beside_an_empty_one(tmp_path):
    path = HELSINKI.save(tmp_path / "d.gpkg", BOXES, ward=[10, None, 2, 1])
    found = read(path, id_field="ward")
    assert [district.id for district in found.districts] == ["1", "2", "10"]
    assert "left out 1 row with no ward" in found.notes[0]


@pytest.mark.parametrize(
    ("fields", "ids"),
    [
        ({"Id": [0] * 4, "pop": [5, 6, 7, 8], "nr": [21, 22, 23, 24]}, ["21", "22", "23", "24"]),
        ({"code": ["a", "b", "a", "b"]}, ["a", "b"]),
        ({"code": list("aabb"), "name": ["N", "N", "S", None]}, ["a", "b"]),
        ({"code": list("aabc"), "name": list("NSEW")}, ["E", "N", "S", "W"]),
        ({}, ["1", "2", "3", "4"]),
    ],
)
def test_the_id_field_is_found(tmp_path, fields, ids):
    found = read(HELSINKI.save(tmp_path / "d.gpkg", BOXES, **fields))
    assert [district.id for district in found.districts] == ids


def test_a_guess_never_merges_districts_with_different_names(tmp_path):
    path = HELSINKI.save(tmp_path / "d.gpkg", BOXES, code=list("aabb"), name=list("NSEE"))
    with pytest.raises(InputError, match=r"share a value of code.*--id-field"):
        read(path)
    assert len(read(path, id_field="code").districts) == 2


@pytest.mark.parametrize("zipped", [False, True])
def test_features_that_gdal_skips_are_counted(tmp_path, zipped):
    path = HELSINKI.save(tmp_path / "d.geojson", BOXES, code=list("abcd"))
    collection = json.loads(path.read_text())
    del collection["features"][0]["type"]
    collection["features"][2]["type"] = "feature"
    path.write_text(json.dumps(collection), encoding="utf-8-sig")
    found = read(shutil.make_archive("d", "zip", tmp_path, path.name) if zipped else path)
    assert [district.id for district in found.districts] == ["b", "d"]
    assert "left out 2 features" in found.notes[0]


@pytest.mark.parametrize(
    ("stated", "encoding", "name"),
    [("65001", "utf-8", "Łódź"), ("ANSI 1251", "cp1251", "Сокол"), ("System", "latin1", "Töölö")],
)
def test_code_pages_that_gdal_does_not_know(tmp_path, stated, encoding, name):
    frame = geopandas.GeoDataFrame({"name": [name]}, geometry=HELSINKI.shape(BOXES[:1]), crs=4326)
    frame.to_file(tmp_path / "d.shp", encoding=encoding)
    (tmp_path / "d.cpg").write_text(stated)
    found = read(tmp_path / "d.shp")
    assert found.districts[0].name == name
    assert ("unknown code page 'System'" in found.notes[0]) == (stated == "System")
    assert "has no .cpg" not in found.notes[0]


def test_any_declared_coordinate_system(site, tmp_path):
    box = shapely.box(-500, -500, 500, 500)
    geopandas.GeoSeries([box], crs=site.projection.crs).to_file(tmp_path / "d.gpkg")
    found = read(tmp_path / "d.gpkg").districts[0].geometry
    assert (found ^ site.district(box).geometry).area < found.area * 1e-6
    assert found.area < 0.001


def test_broken_shapes_are_repaired_or_counted(tmp_path):
    bow_tie = shapely.Polygon([(0, 0), (100, 100), (100, 0), (0, 100)])
    mixed = shapely.GeometryCollection([BOXES[1], shapely.Point(0, 0)])
    found = read(HELSINKI.save(tmp_path / "d.geojson", [bow_tie, None, shapely.Point(1, 1), mixed]))
    assert [(d.id, d.geometry.geom_type) for d in found.districts] == [
        ("1", "MultiPolygon"),
        ("4", "Polygon"),
    ]
    assert "repaired 1 invalid shape" in found.notes[0]
    assert "left out 2 rows" in found.notes[1]


def test_the_layer_of_polygons_is_chosen_unless_there_are_two(tmp_path):
    path = tmp_path / "city.gpkg"
    shapes = geopandas.GeoSeries(HELSINKI.shape(BOXES), crs=4326)
    shapes.boundary.to_file(path, layer="roads")
    shapes.to_file(path, layer="wards")
    assert len(read(path).districts) == 4
    assert read(path).notes[0] == "city.gpkg: read its layer wards."
    shapes[:3].to_file(path, layer="parks", geometry_type="Unknown")
    with pytest.raises(InputError, match=r"wards, parks.* city\.gpkg:wards"):
        read(path)
    assert len(read(f"{path}:Parks").districts) == 3
    assert len(read(f"{path}|layername=wards").districts) == 4
    with pytest.raises(InputError, match=r'No layer "blocks" .* roads, wards, parks'):
        read(f"{path}:blocks")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"id_field": "ward"}, 'No field "ward" .* it has code, side, people, none'),
        ({"group_field": "side"}, 'district "a" .* different groups: east, west'),
        ({"weight_field": "side"}, 'row 1: side "west" is not a number'),
        ({"weight_field": "people"}, 'row 2: people "-9" must be at least 0'),
        ({"weight_field": "none"}, "has a none above 0"),
    ],
)
def test_bad_fields_are_named(tmp_path, options, message):
    fields = {"side": ["west", "east"] * 2, "people": [1, -9, 1, 1], "none": [0] * 4}
    path = HELSINKI.save(tmp_path / "d.gpkg", BOXES, code=list("aabc"), **fields)
    with pytest.raises(InputError, match=message):
        read(path, **options)


def test_a_file_without_coordinate_system(census):
    census.with_suffix(".prj").unlink()
    with pytest.raises(InputError, match="no coordinate system"):
        read(census)


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("d.geojson", shapely.to_geojson(shapely.box(35, 135, 36, 136)), "out of range"),
        ("d.geojson", shapely.to_geojson(shapely.Point(35, 35)), "no usable polygon"),
        ("d.geojson", '{"type": "FeatureCollection", "features": []}', "no usable polygon"),
        ("d.geojson", '{"type": "Feat', "Cannot read"),
        ("d.zip", "", "Cannot read"),
        ("d.csv", "a,b\n1,2\n", "no geometry"),
    ],
)
def test_bad_files_are_refused_with_the_cause(tmp_path, name, text, message):
    (tmp_path / name).write_text(text)
    with pytest.raises(InputError, match=message):
        read(tmp_path / name)
