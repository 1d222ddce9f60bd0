"""From scores to one of three answers: this person, somebody else, or no telling."""

import math
from typing import NamedTuple

import numpy as np

from occcam.core.results import Array, Verdict
from occcam.recognition.quality import Quality

_LEAD = 0.7  # by which the closest person must beat the next
_WITNESSES = 12
_PRIOR = 2  # the calibration's own word is worth so many witnesses
_TAIL_GAIN = 2.5  # what lifts the runners-up by 1 lifts a score at the threshold by about this


class Decision(NamedTuple):
    verdict: Verdict
    entry: int | None
    """Who is named, as an index into the scores."""
    threshold: float
    reason: str | None
    """Why there is no name."""


def threshold(scores: Array, error_rate: float, margin: float) -> float:
    """The score that a stranger reaches against any of these people at no more than that rate.

    It is log10((people + margin) / rate), corrected by the runners-up, who are strangers. Of n
    hard strangers, the k-th is expected to score log10(e) (1/k + ... + 1/n). Where they score
    more, this room or headwear makes people alike, and the threshold rises. Where they score less,
    few of the gallery are hard strangers, and only those few count.
    """
    people = len(scores)
    lift, count = 0.0, min(people // 2, _WITNESSES)
    if count:
        # Another picture of the same person, or a twin, must not count for more than a near miss.
        runners_up = np.minimum(
            np.sort(scores)[-2 : -2 - count : -1], math.log10(people / error_rate)
        )
        expected = np.cumsum(1 / np.arange(people - 1, 0, -1))[-count:] / math.log(10)
        lift = float(runners_up.sum() - expected.sum()) / (count + _PRIOR)
    return math.log10((people + margin) / error_rate) + max(lift, _TAIL_GAIN * lift)


def decide(
    scores: Array, quality: Quality, stranger_below: Array, error_rate: float, *, verified: bool
) -> Decision:
    """`scores` are those of everyone enrolled, and `stranger_below` is by the view's grade."""
    bar = threshold(scores, error_rate, _margin(len(scores), quality, verified=verified))
    if quality.problem:
        return Decision(Verdict.UNCLEAR, None, bar, quality.problem)
    best = scores.max(initial=0)
    if best >= bar:
        if np.count_nonzero(scores > best - _LEAD) == 1:
            return Decision(Verdict.NAMED, int(scores.argmax()), bar, None)
        return Decision(Verdict.UNCLEAR, None, bar, "as like one enrolled person as another")
    if best < stranger_below[quality.grade]:
        return Decision(Verdict.STRANGER, None, bar, "like nobody who is enrolled")
    return Decision(Verdict.UNCLEAR, None, bar, quality.flaw or "not like enough to be sure")


def _margin(people: int, quality: Quality, *, verified: bool) -> float:
    """So many people are added to the gallery's count, for what calibration cannot foresee."""
    if not verified:
        # One lamp can make anybody alike to 2DPCA, and a tiny gallery has no runners-up to show it.
        return 40 + 120 / max(people, 1)
    # The verifier's risk is a lookalike among dozens. Under a mask, calibration has room to spare.
    return 12 if quality.visible_fraction < 0.65 else min(12 + people, 40)
