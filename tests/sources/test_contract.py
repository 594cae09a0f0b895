"""Made-up sources, each added by one line, get from the contract all that the real ones get."""

import io
from pathlib import Path

import pytest
from PIL import Image

import greenview
from greenview.errors import InputError, JobError
from greenview.imagery.pictures import Camera
from greenview.sources import registry
from greenview.sources.contract import (
    Capture,
    Credit,
    ListedPhoto,
    OwnPhotos,
    PriceTier,
    Provider,
    Shot,
    Snap,
)
from tests.jobs import EAST, METRE, NORTH, by, rows, run, write_csv
from tests.photos import street_photo

PLACES = [(NORTH + number * 30 * METRE, EAST) for number in range(4)]


def png(picture):
    file = io.BytesIO()
    picture.save(file, "PNG")
    return file.getvalue()


class Acme(Provider):
    credit = Credit("Acme", "Acme Street Pictures")
    price = (PriceTier(0, float("inf"), 500.0),)
    may_be_shown = False
    requests_per_s = 100.0
    parallel_requests = 2

    def connect(self, gate):
        return self

    def locate(self, points, wanted):
        return [Snap(self._capture(point), 0.0) for point in points]

    def download(self, locator):
        return png(street_photo(int(locator)))

    def _capture(self, point):
        key = str(round((point[0] - NORTH) / METRE))
        return Capture(key, *point, "2024-06", False, None, None, (Shot(key, Camera("flat")),))


class Frames(OwnPhotos):
    """The pages of a TIFF file, taken along a street."""

    stored_image_bytes = 50_000

    @classmethod
    def takes(cls, path, *, is_folder):
        return path.suffix == ".tiff"

    def list_photos(self):
        for number, place in enumerate(PLACES):
            locator = f"{self.path.name}#{number}"
            yield ListedPhoto(locator, locator, None, *place)

    def check_listed(self, locators, count):
        pass

    def stamp(self, locator):
        return "unchanged"

    def read(self, locator, listed_stamp):
        with Image.open(self.path) as file:
            file.seek(int(locator.rpartition("#")[2]))
            return png(file), self.stamp(locator)

    def position(self, listed, tags):
        return listed


@pytest.fixture
def acme(monkeypatch):
    monkeypatch.setitem(registry.PROVIDERS, "acme", f"{__name__}:Acme")
    points = [{"latitude": latitude, "longitude": longitude} for latitude, longitude in PLACES]
    return {"source": "acme", "points": write_csv("points.csv", points)}


def test_a_billed_source_needs_a_cap_and_stops_at_it(acme):
    assert greenview.estimate(**acme).cost_usd == 2.0
    with pytest.raises(InputError, match=r"Acme bills every image.*--max-images"):
        run(**acme)
    with pytest.raises(JobError, match="cap of 3 images"):
        run(**acme, max_images=3)
    assert greenview.status("job").requested == 3


def test_a_source_is_credited_and_its_pictures_withheld_as_it_says(acme):
    assert run(**acme, max_images=4).captures == {"scored": 4}
    greenview.report("job", "report.html", show_points=True)
    page = Path("report.html").read_text(encoding="utf-8")
    assert "From Acme Street Pictures." in page
    assert "pictures may not be passed on" in page
    assert "data:image/jpeg" not in page
    with pytest.raises(InputError, match="Acme's terms"):
        greenview.survey("job", "pages", images=2, raters=1, ratings_per_image=1)


def test_frames_of_one_file_are_read_once_and_score_as_files_do(monkeypatch):
    monkeypatch.setattr(registry, "OWN_PHOTOS", [f"{__name__}:Frames", *registry.OWN_PHOTOS])
    frames = [street_photo(number, green=0.1 + number / 10) for number in range(len(PLACES))]
    frames[0].save("ride.tiff", save_all=True, append_images=frames[1:])
    listed = []
    for number, (frame, (latitude, longitude)) in enumerate(zip(frames, PLACES, strict=True)):
        frame.save(path := f"{number}.png")
        key = f"ride.tiff#{number}"
        listed.append({"path": path, "capture": key, "lat": latitude, "lon": longitude})
    run("files", source=write_csv("photos.csv", listed), model="colour")

    assert run(source="ride.tiff", model="colour").captures == {"scored": 4}
    assert by("capture", rows("job", "capture_gvi")) == by("capture", rows("files", "capture_gvi"))
    Path("ride.tiff").unlink()
    greenview.report("job", "report.html")
    assert "data:image/jpeg" in Path("report.html").read_text(encoding="utf-8")
