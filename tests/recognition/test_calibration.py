import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from occcam.recognition.calibration import Scores, chosen, threshold

scores = st.lists(st.floats(-10, 20), min_size=1, max_size=30).map(np.array)
rates = st.floats(1e-6, 0.2)


@given(rates, st.integers(1, 10_000))
def test_the_bar_rises_with_the_gallery_and_with_caution(rate, enrolled):
    assert (
        threshold(rate, enrolled + 20) > threshold(rate, enrolled + 1) >= threshold(rate, enrolled)
    )
    assert threshold(rate / 2, enrolled) > threshold(rate, enrolled)


@pytest.mark.parametrize(("enrolled", "most"), [(1, 0.001), (2, 0.01), (100, 0.01)])
def test_strangers_on_the_scale_are_named_within_the_rate(enrolled, most):
    strangers = -np.log10(np.random.default_rng(0).random((30_000, enrolled)))
    named = sum(chosen(each, 0.01) is not None for each in strangers)
    allowed = most * len(strangers)
    assert 0 < named <= allowed + 2 * allowed**0.5


@given(scores, rates)
def test_only_the_best_is_named_and_only_above_the_bar(final, rate):
    entry = chosen(final, rate)
    assert entry is None or final[entry] == final.max() >= threshold(rate, len(final))


@given(scores, rates, st.integers(0, 30))
def test_one_far_ahead_is_named_wherever_they_stand(final, rate, place):
    place = min(place, len(final))
    assert chosen(np.insert(final, place, 30), rate) == place


@given(scores, rates, st.floats(0, 0.2))
def test_of_two_about_equally_close_neither_is_named(final, rate, gap):
    assert chosen(np.append(final, [30, 30 - gap]), rate) is None


def test_an_empty_gallery_names_nobody():
    assert chosen(np.empty(0), 0.01) is None


def in_one_room(strangers, *, lift, predicted):
    """The score of a face that stands 5 above the others enrolled."""
    values = np.append(5.0 + lift, np.full(strangers, lift))
    return Scores(values, *np.full((2, len(values)), predicted)).levelled()[0]


def test_others_enrolled_overrule_a_wrong_prediction_about_their_room():
    assert in_one_room(0, lift=0, predicted=4) < 1
    assert in_one_room(40, lift=0, predicted=4) == pytest.approx(5, abs=0.3)


@given(st.integers(1, 100), st.floats(0.5, 10))
def test_a_room_that_flatters_everyone_earns_nothing(strangers, lift):
    flattered = in_one_room(strangers, lift=lift, predicted=lift)
    assert flattered < in_one_room(strangers, lift=0, predicted=0) == 5
