"""The timing of `camera_use = "idle"`, on a simulated clock."""

import random
from itertools import groupby
from types import SimpleNamespace

import pytest

from occcam.daemon import looks as module
from occcam.daemon.looks import Looks

STEP_S = 0.1


def held(inputs, *, start_s=0.8, named=True, at_stake=lambda now: False):
    """Whether the camera is held at each step, given whether there is input at each."""
    keyboard = SimpleNamespace(idle_s=99.0, steady_s=0.0)
    looks, open_s = Looks(keyboard, away_after=20), 0.0
    for step, used in enumerate(inputs, 1):
        now = step * STEP_S
        keyboard.steady_s = keyboard.steady_s + STEP_S if keyboard.idle_s < 1 else 0
        keyboard.idle_s = 0 if used else keyboard.idle_s + STEP_S
        open_s = open_s + STEP_S if looks.wanted(now) else 0
        if open_s > start_s:
            looks.saw(now, named=named, decided=True, at_stake=at_stake(now))
        yield open_s > 0


def spell(seconds, used):
    return [used] * round(seconds / STEP_S)


def lengths(steps, value):
    return [len(list(run)) * STEP_S for each, run in groupby(steps) if each == value]


def test_the_first_input_frees_the_camera_and_quiet_takes_it_again():
    steps = list(held(spell(5, False) + [True] + spell(15, False)))
    assert steps.index(False) == 50
    assert lengths(steps, False) == [pytest.approx(module.QUIET_S, abs=0.2)]


@pytest.mark.parametrize(("start_s", "named"), [(0.3, True), (2, True), (0.8, False)])
def test_looks_go_on_through_typing_and_take_their_share(start_s, named):
    steps = list(held(spell(3600, True), start_s=start_s, named=named))
    assert sum(steps) / len(steps) < 1.1 * module.LOOK_SHARE
    assert max(lengths(steps, False)) < module.LONGEST_GAP_S + 1


def test_a_look_waits_for_steady_input_but_not_for_ever():
    gaps = lengths(held((spell(5, False) + [True]) * 100), False)
    assert 1.5 * module.SHORTEST_GAP_S <= min(gaps[:-1]) <= max(gaps) <= 1.5 * module.LONGEST_GAP_S


def test_input_does_not_end_a_look_on_which_the_lock_depends():
    steps = held(spell(5, False) + spell(20, True), at_stake=lambda now: now < 12)
    assert lengths(steps, True) == [pytest.approx(12, abs=0.2)]


def test_19_calls_in_20_find_the_camera_free():
    chance, inputs, opens = random.Random(0), [], []
    for _ in range(500):
        inputs += spell(chance.uniform(0, 60), True) + spell(chance.expovariate(0.1), False)
        inputs += spell(chance.uniform(0.3, 2), True)  # the reach for the button, and the click
        opens.append(len(inputs) + round(chance.uniform(0, 5) / STEP_S))
        inputs += spell(6, False)
    steps = list(held(inputs))
    assert sum(steps[index] for index in opens) <= len(opens) / 20
