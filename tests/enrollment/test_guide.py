from dataclasses import replace

import cv2
import numpy as np
import pytest
from support import mask_of, portrait

from occcam.core.errors import OcccamError
from occcam.core.results import Box, Face, Frame
from occcam.enrollment import best_frame as guide
from occcam.enrollment.best_frame import Guide

SHARP = cv2.resize(portrait("eileen")[130:350, 155:345], (96, 112), interpolation=cv2.INTER_AREA)
GOOD = Face(
    Box(270, 180, 100, 120), None, None, 0, mask_of(("0" * 28,) * 2), (), 1, 0, 0, SHARP, None
)
SMALL_BEHIND = replace(GOOD, box=Box(400, 100, 45, 55), track=2)


def film(shots, levels=None, fps=30):
    """Show a guide one list of faces a frame. Each frame carries its number in a corner."""
    chooser, problems = Guide(), []
    for index, faces in enumerate(shots):
        pixels = np.full((480, 640, 3), levels[index] if levels else 110, np.uint8)
        pixels[61:70, 171:180] = index
        problems.append(chooser.consider(Frame(pixels, 1e9 + index / fps), faces))
    return chooser, problems


def chosen(chooser):
    return chooser.best()[5, 5, 0]


@pytest.mark.parametrize(
    ("faces", "problem"),
    [
        ([], guide.NO_FACE),
        ([GOOD, replace(GOOD, box=Box(400, 180, 90, 110))], guide.CROWD),
        ([GOOD, replace(GOOD, box=Box(5, 180, 90, 110))], guide.CROWD),
        ([GOOD, replace(GOOD, box=Box(400, 400, 140, 160))], guide.CROWD),
        ([replace(GOOD, box=Box(-30, 180, 100, 120))], guide.AT_EDGE),
        ([replace(GOOD, box=Box(520, 0, 400, 480)), SMALL_BEHIND], guide.AT_EDGE),
        ([replace(GOOD, box=Box(270, 180, 30, 36))], guide.SMALL),
        ([replace(GOOD, aligned=SHARP // 10)], guide.DARK),
        ([replace(GOOD, aligned=cv2.convertScaleAbs(SHARP, alpha=3))], guide.BRIGHT),
        ([replace(GOOD, yaw=-35)], guide.TURNED),
        ([replace(GOOD, pitch=40)], guide.TURNED),
        ([replace(GOOD, covered=("eyes",))], guide.COVERED),
        ([replace(GOOD, mask=mask_of(("0" * 28, "0" * 8 + "1" * 20)))], guide.COVERED),
        ([replace(GOOD, aligned=cv2.GaussianBlur(SHARP, (0, 0), 3))], guide.BLURRED),
        ([replace(GOOD, aligned=cv2.blur(SHARP, (15, 1)))], guide.BLURRED),
    ],
)
def test_each_problem_is_told_and_is_the_cause_of_giving_up(faces, problem):
    chooser, problems = film([faces] * 15)
    assert problems[-1] == problem
    with pytest.raises(OcccamError, match=problem.cause):
        chooser.best()


@pytest.mark.parametrize(
    "faces",
    [
        [replace(GOOD, aligned=SHARP // 4)],
        [replace(GOOD, aligned=cv2.resize(cv2.resize(SHARP, (48, 56)), (96, 112)))],
        [SMALL_BEHIND, GOOD],
        [replace(GOOD, box=Box(520, 180, 200, 230), track=2), GOOD],
    ],
    ids=["dim", "small", "someone behind", "someone at the edge"],
)
def test_what_is_good_enough(faces):
    chooser, problems = film([faces] * 20)
    assert problems[-1] is None
    assert chooser.best().shape == (360, 300, 3)


@pytest.mark.parametrize(
    "worse",
    [
        replace(GOOD, aligned=cv2.GaussianBlur(SHARP, (0, 0), 0.8)),
        replace(GOOD, aligned=SHARP // 3),
        replace(GOOD, yaw=12),
        replace(GOOD, mask=mask_of(("0" * 28, "0" * 24 + "1" * 4))),
    ],
)
def test_the_one_best_frame_is_kept(worse):
    chooser, problems = film([[worse]] * 25 + [[GOOD]] + [[worse]] * 9)
    assert (problems[-1], chosen(chooser)) == (None, 25)


def test_a_sharp_passing_hand_that_the_mask_misses_is_not_kept():
    touched = SHARP.copy()
    touched[40:100, :40] = np.random.default_rng(0).integers(60, 255, (60, 40, 1))
    chooser, _ = film([[GOOD]] * 25 + [[replace(GOOD, aligned=touched)]] * 4 + [[GOOD]] * 5)
    assert chosen(chooser) not in range(25, 29)


def test_a_long_clip_keeps_few_frames_from_all_its_length():
    soft = replace(GOOD, aligned=cv2.GaussianBlur(SHARP, (0, 0), 0.8))
    chooser, _ = film([[soft]] * 200 + [[GOOD]] * 10 + [[soft]] * 40)
    assert chosen(chooser) in range(200, 210)


@pytest.mark.parametrize("fps", [5, 10, 30, 60])
def test_no_frame_is_taken_while_exposure_ramps_up(fps):
    levels = [*range(20, 120, 5), *[120] * 40]
    chooser, problems = film([[GOOD]] * 60, levels, fps)
    assert set(problems[:20]) == {guide.UNSETTLED}
    assert chosen(chooser) >= 20


def test_one_lucky_frame_is_not_enough():
    covered = [replace(GOOD, covered=("mouth",))]
    with pytest.raises(OcccamError, match="covered"):
        film([covered] * 20 + [[GOOD]] + [covered] * 20)[0].best()


def test_a_moment_alone_does_not_choose_between_two_people():
    pair = [GOOD, replace(GOOD, box=Box(400, 180, 90, 110), track=2)]
    with pytest.raises(OcccamError, match="more than one"):
        film([pair] * 20 + [[GOOD]] * 5 + [pair] * 20)[0].best()


def test_whoever_comes_next_in_a_clip_is_not_enrolled_instead():
    chooser, _ = film([[replace(GOOD, yaw=10)]] * 70 + [[replace(GOOD, track=2)]] * 70)
    assert chooser.moved_on
    assert chosen(chooser) < 70


def test_a_last_glimpse_under_a_new_track_loses_nothing():
    chooser, _ = film([[GOOD]] * 40 + [[replace(GOOD, track=2)]] * 2)
    assert chosen(chooser) < 40
