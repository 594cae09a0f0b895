from datetime import date
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from greenview.api.jobs import gather_settings
from greenview.errors import InputError
from greenview.options import JobOptions
from greenview.settings import JobSettings
from greenview.tasks.job_options import check_settings


def test_every_setting_is_an_option():
    assert set(JobSettings.model_fields) - {"source_is_folder"} == set(JobOptions.__annotations__)


@settings(derandomize=True)
@given(first=st.integers(1, 12), length=st.integers(1, 12))
def test_a_range_of_months_may_wrap_the_year(first, length):
    months = [(first + step - 1) % 12 + 1 for step in range(length)]
    assert JobSettings(source=".", months=f"{first}-{months[-1]}").months == tuple(sorted(months))


@pytest.mark.parametrize(
    ("option", "written", "meant"),
    [
        ("months", "May - jul, 10", (5, 6, 7, 10)),
        ("months", [12, 1], (1, 12)),
        ("months", 6, (6,)),
        ("since", 2024, date(2024, 1, 1)),
        ("until", "2024", date(2024, 12, 31)),
        ("since", "13.05.2021", date(2021, 5, 13)),
        ("until", "May 2021", date(2021, 5, 31)),
        ("until", "2024/2", date(2024, 2, 29)),
        ("until", date(2024, 2, 3), date(2024, 2, 3)),
        ("buffer", "500, 100;300,100", (100, 300, 500)),
        ("buffer", 100, (100,)),
        ("views", " Sphere", "sphere"),
    ],
)
def test_values_as_people_write_them(option, written, meant):
    Path("homes.csv").touch()
    found = check_settings({"source": ".", "points": "homes.csv", option: written})
    assert getattr(found, option) == meant


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"source": "mapilary"}, "no folder or file .*mapillary"),
        ({"source": "panoramax"}, "say where to look"),
        ({"districts": "absent.shp"}, "--districts: there is no file"),
        ({"spaceing": 5}, 'did you mean "spacing"'),
        ({"spacing": "0"}, "--spacing: .*greater than 0"),
        ({"spacing": "nan"}, "--spacing: .*finite"),
        ({"months": "13"}, "--months: '13' is not a month"),
        ({"since": "01/02/2024"}, "--since: .*year first"),
        ({"until": 20245}, "--until: .*is not a date"),
        ({"since": 2025, "until": 2024}, "--since is later"),
        ({"buffer": 100}, "--buffer needs --points"),
        ({"id_field": "code"}, "--id-field needs --districts"),
        ({"source": "Google", "place": "Kyoto", "views": "sphere"}, "leave out --views"),
        ({"grid": True}, "--grid is for a provider"),
    ],
)
def test_a_bad_option_is_named(options, message):
    with pytest.raises(InputError, match=message):
        check_settings({"source": ".", **options})


def test_a_folder_named_by_one_word_is_no_provider():
    Path("photos").mkdir()
    stored = check_settings({"source": "photos"}).model_dump(mode="json")
    assert JobSettings.model_validate(stored).provider is None


def test_a_job_file_counts_paths_from_itself_and_yields_to_flags():
    Path("study/photos/ride").mkdir(parents=True)
    text = "Name = '北区'\r\nsource = 'photos\\ride'\r\nmax-distance = 20\r\nspacing = 5\r\n"
    Path("study/job.toml").write_text(text, encoding="utf-8-sig")
    name, found = gather_settings("study/job.toml", None, {"spacing": "8", "max_distance": None})
    assert (name, found.spacing, found.max_distance) == ("北区", 8, 20)
    assert Path(found.source) == Path("study/photos/ride").resolve()


def test_a_broken_job_file_is_named_with_its_line():
    Path("job.toml").write_text("name = 'a'\nsource = photos\n")
    with pytest.raises(InputError, match=r"job\.toml.*line 2"):
        gather_settings("job.toml", None, {})
