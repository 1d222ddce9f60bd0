"""The scale of scores, the threshold, and the three answers."""

from dataclasses import replace
from statistics import NormalDist

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from occcam.core.results import Verdict
from occcam.recognition.calibration import pair_terms, to_score, to_z
from occcam.recognition.decision import Rule
from occcam.recognition.model import built_in
from occcam.recognition.quality import Grade, Quality
from occcam.training.calibrate import Galleries, fit_calibration, fit_margin

scores = st.lists(st.floats(0, 20), min_size=1, max_size=30).map(np.array)
rates = st.floats(1e-6, 0.2)
CLEAR = Quality(1, 0)
RULE = replace(built_in()[0].verification.rule, stranger_below=np.array([2, 1, -1, -1]))


def answer(values, rate=0.01, quality=CLEAR):
    return RULE.decide(np.array(values, float), quality, rate)


def share_named(z):
    return np.mean([answer(each).entry is not None for each in to_score(z)])


@pytest.mark.parametrize("score", [0.1, 1, 3, 6])
def test_a_score_is_the_log_of_a_tail_probability(score):
    assert to_score(NormalDist().inv_cdf(1 - 10**-score)) == pytest.approx(score, abs=0.01)
    assert to_score(to_z(score)) == pytest.approx(score)


def test_calibration_holds_for_each_kind_of_pair():
    """Strangers score higher, and spread more, where both pictures are poor."""
    rng = np.random.default_rng(0)
    poor = rng.integers(0, 2, (100_000, 1))
    terms = np.hstack([pair_terms(np.array([probe]), poor) for probe in (0, 1)])
    raw = rng.normal(0.1 + 0.2 * terms[3], 0.08 + 0.04 * terms[3])
    calibrated = to_score(fit_calibration(raw, terms).standardised(raw, terms))
    for both_poor in 0, 1:
        assert np.quantile(calibrated[terms[3] == both_poor], 0.999) == pytest.approx(3, abs=0.25)


def test_the_fitted_margin_keeps_the_rate_in_easy_and_hard_rooms():
    rng = np.random.default_rng(0)

    def galleries(count, people, room):
        return to_score(rng.normal(room, 1, (count, people)))

    rooms = rng.uniform(-1, 1, (30_000, 1))
    sizes = [
        Galleries(galleries(len(rooms), it, rooms), np.ones(len(rooms)), 0.005) for it in (16, 64)
    ]
    margin = fit_margin(sizes, heavy_tailed=False)
    for room in -0.3, 0.8:
        named = [
            Rule(margin, RULE.stranger_below).decide(each, CLEAR, 0.01).entry is not None
            for each in galleries(4000, 32, room)
        ]
        assert 0.001 < np.mean(named) <= 0.01


@given(scores, rates)
def test_the_threshold_rises_with_caution(values, rate):
    assert answer(values, rate / 2).threshold > answer(values, rate).threshold


@pytest.mark.parametrize(("enrolled", "most"), [(1, 0.002), (5, 0.005), (20, 0.01), (300, 0.012)])
def test_hard_strangers_are_named_within_the_rate(enrolled, most):
    z = np.random.default_rng(0).normal(size=(8000 if enrolled > 1 else 30_000, enrolled))
    assert 0 < share_named(z) <= most


@pytest.mark.parametrize("enrolled", [10, 50])
def test_a_room_that_flatters_everyone_raises_the_threshold(enrolled):
    z = np.random.default_rng(0).normal(1, 1, (4000, enrolled))
    uncorrected = np.mean(to_score(z).max(axis=1) > np.log10(enrolled / 0.01))
    assert uncorrected > 0.15 and share_named(z) < uncorrected / 9


@pytest.mark.parametrize("hard", [3, 25])
def test_easy_strangers_in_the_gallery_do_not_endanger_the_hard_ones(hard):
    means = np.where(np.arange(100) < hard, 0, -3)
    assert share_named(np.random.default_rng(0).normal(means, 1, (6000, 100))) <= 0.012


@given(scores, rates)
def test_only_the_best_is_named_and_only_above_the_threshold(values, rate):
    decision = answer(values, rate)
    assert (decision.entry is None) == (decision.verdict != Verdict.NAMED) == bool(decision.reason)
    assert decision.entry is None or values[decision.entry] == values.max() >= decision.threshold


@given(scores, rates, st.integers(0, 30))
def test_one_far_ahead_is_named_wherever_they_stand(values, rate, place):
    place = min(place, len(values))
    assert answer(np.insert(values, place, 30), rate).entry == place


@given(scores, rates, st.floats(0, 0.2))
def test_of_two_about_equally_close_neither_is_named(values, rate, gap):
    assert answer([*values, 30, 30 - gap], rate).verdict == Verdict.UNCLEAR


@pytest.mark.parametrize(
    ("grade", "verdicts"),
    [
        (Grade.CLEAR, "stranger stranger stranger unclear named"),
        (Grade.PARTIAL, "stranger stranger unclear unclear named"),
        (Grade.POOR, "unclear unclear unclear unclear named"),
        (Grade.USELESS, "unclear unclear unclear unclear unclear"),
    ],
)
def test_the_worse_the_view_the_less_is_said(grade, verdicts):
    quality = Quality(1, 0, grade, "too dark" if grade else None)
    decisions = [answer(each, quality=quality) for each in ([], [0.5], [1.5], [2.5], [9])]
    assert [each.verdict for each in decisions] == verdicts.split()
    assert decisions[3].reason == (quality.flaw or "not like enough to be sure")
