import greenview
from tests.jobs import all_rows, photo_street
from tests.videos import save_gpx, save_video, street


def test_workers_take_the_same_frames_and_need_no_track(cluster, local_rows):
    photo_street("ride", 2, first=10)
    save_video("ride/a.mp4", picture=street)
    options = {"source": "ride", "gpx": save_gpx("ride.gpx", range(10)), "model": "colour"}
    expected = local_rows(**options)
    greenview.submit(name="job", **options)
    options["gpx"].unlink()
    cluster.start_all()
    assert cluster.finish().captures == {"scored": 6}
    assert all_rows("job") == expected
