import pytest
from hypothesis import given
from hypothesis import strategies as st

from filterd.store.statistics import Hour
from filterd.verdict import Action, CountedVote, Result, Vote
from filterd.web.console.figures import Mark, chart, marked, waterfall


@given(st.lists(st.floats(-100, 100)))
def test_the_bars_add_up_to_the_score_inside_the_picture(points):
    fall = waterfall(
        Result((), sum(points), Action.JUNK, tuple(CountedVote("p", Vote(p), p) for p in points))
    )
    travelled = sum(bar.width if bar.counted.points > 0 else -bar.width for bar in fall.bars)
    assert fall.zero + travelled == pytest.approx(fall.score, abs=0.05)
    assert all(0 <= bar.left <= bar.left + bar.width <= 100 for bar in fall.bars)


@given(st.text(), st.lists(st.text(min_size=1).filter(str.split), max_size=3))
def test_marking_keeps_the_text(text, phrases):
    assert "".join(piece for piece, _ in marked(text, dict.fromkeys(phrases, Mark("spam", True)))) == text


def test_marks_see_through_case_and_line_breaks_but_not_into_longer_words():
    pieces = marked("CLICK\nhere in Berlin", {"click here": Mark("spam", False), "in": Mark("ham", True)})
    assert [pair for pair in pieces if pair[1]] == [("CLICK\nhere", "spam"), ("in", "ham")]


def test_a_chart_sums_hours_into_columns_under_a_round_top():
    hours = [Hour(0, "accept", 100, 0), Hour(3600, "junk", 20, 0), Hour(3600, "reject", 3, 0)]
    assert chart(hours, 0, 7200, 2) == ([(0, 100, 23), (7200, 0, 0)], 200)
