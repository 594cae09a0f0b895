import json
from pathlib import Path

import pytest

from greenview.errors import InputError
from greenview.models.preference import Scale
from greenview.training.preference.evaluation import Evaluation, sections
from greenview.training.preference.metrics import describe_ratings
from greenview.training.preference.ratings import FOUR_POINT, read_ratings
from greenview.training.preference.surveys import Survey

BY_RATER = "image,rater,score\na,ann,2\na,bo,3\nb,ann,1\nb,bo,3\nc,ann,4\n"


def read(*texts, **options):
    for name in "abcdefghijkl":
        Path(name).touch()
    tables = [Path(f"{number}.csv") for number in range(len(texts))]
    for table, text in zip(tables, texts, strict=True):
        table.write_text(text, encoding="utf-8")
    return read_ratings(tables, **options)


def scores(*values):
    return "image,preference\n" + "".join(map("{},{}\n".format, "abcdefghijkl", values))


def test_the_papers_statistics_of_four_point_ratings():
    ratings = read(BY_RATER)
    assert ratings.means.tolist() == [2.5, 2, 4]
    assert ratings.good.tolist() == [True, False, True]
    figures = describe_ratings(ratings)
    assert (figures.ratings, figures.raters, figures.good, figures.bad) == (5, 2, 2, 1)
    assert figures.mean_scores.median == 2.5
    assert figures.between_raters == pytest.approx((0.5**0.5 + 2**0.5) / 2)
    assert figures.histogram == [0, 0, 0, 1, 0, 1, 0, 0, 0, 1]


def test_evenly_spread_means_of_ten_raters_give_a_level_histogram():
    figures = describe_ratings(read(scores(*(tenths / 10 for tenths in range(19, 31)))))
    assert figures.histogram == [0, 0, 0, 3, 3, 3, 3, 0, 0, 0]


@pytest.mark.parametrize(
    ("values", "given", "scale"),
    [
        ((1.2, 2.5, 2.6, 3.9), None, FOUR_POINT),
        ((0.1, 0.4, 0.4, 0.7, 0.9), None, Scale(0, 1, 0.7)),
        ((-3, 10, 20, 80), None, Scale(-3, 80, 20)),
        ((1.2, 2.5, 2.6, 3.9), (1, 5), Scale(1, 5, 2.6)),
    ],
)
def test_other_scales_are_split_above_the_median(values, given, scale):
    assert read(scores(*values), scale=given).scale == scale


def test_tables_are_joined_and_answers_sent_twice_count_once():
    assert read(BY_RATER, "Image;Rater;Score\n./c;bo;1\na;ann;2\n").means.tolist() == [2.5, 2, 2.5]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (BY_RATER + "z,ann,2\n", r"Cannot find 1 of the 4 .*\n  0.csv, line 7: z$"),
        (BY_RATER + "d,ann,5\nd,bo,2.5\n", r"off the scale.*\n.*line 7: d \(5\)\n.*line 8: d"),
        (scores(*[2, 3] * 5, 33), r"from 1 to 4.*\n.*line 12: k \(33\)$"),
        (scores(*[0.2, 0.9] * 5, 45), r"from 0 to 1.*\n.*line 12: k \(45\)$"),
        (BY_RATER + "d,ann,\n,ann,1\n", r"needs an image and a score.*\n.*line 7.*\n.*line 8"),
        (BY_RATER + "a,ann,4\n", r'"ann" gave .*\n.*line 2: a \(2\)\n.*line 7: a \(4\)'),
        (BY_RATER + "d,ann,good\n", r'line 7: score "good" is not a number'),
        (scores(*[3] * 12), r"(?s)Every image is good.*line 2: a.*and 4 more"),
        (scores(0.5, 0.5), "Every image is bad"),
        (scores(0, 1, 1), "only one class"),
        ("image,preference\n", "no ratings"),
    ],
)
def test_faults_name_their_rows(text, message):
    with pytest.raises(InputError, match=message):
        read(text)


def test_empty_files_are_left_out_and_unfinished_raters_are_named(caplog):
    Survey("g1", {"ann": [*"abc"], "bo": [*"abc"], "cy": ["a"]}).write(Path())
    marked = BY_RATER.replace("\n", ",g1\n").replace("g1", "greenview_survey", 1)
    ratings = read(marked, "", "\ufeff\r\n", "image,rater,score\n")
    assert ratings.means.tolist() == [2.5, 2, 4]
    assert caplog.text.count("holds no ratings") == 3
    assert "bo (2 of 3), cy (0 of 1)" in caplog.text
    tables = dict(sections(Evaluation(describe_ratings(ratings), [])))
    assert tables["Unfinished raters"][1:] == [["bo", "2", "3"], ["cy", "0", "1"]]
    assert "Make sure" not in caplog.text
    assert read(BY_RATER).means.tolist() == [2.5, 2, 4]
    assert "Make sure that these answers are to the survey" in caplog.text


def test_a_survey_of_the_first_release_is_read_and_refuses_what_it_did_not_ask():
    task = {"survey": "1f", "rater": "bo", "places": [{"image": image} for image in "abd"]}
    Path("pages").mkdir()
    page = f'<script id="task" type="application/json">{json.dumps(task)}</script>'
    Path("pages/rater-01.html").write_text(page)
    assert read(BY_RATER).unfinished == [("bo", 2, 3)]
    for foreign in (BY_RATER + "c,bo,1\n", "image,rater,score,greenview_survey\na,bo,1,g1\n"):
        with pytest.raises(InputError, match="another survey"):
            read(foreign)
