from dataclasses import replace

import cv2
import numpy as np
import pytest
from support import mask_of, portrait

from occcam.core.errors import OcccamError
from occcam.core.results import Box, Face, Frame, Verdict
from occcam.enrollment import quality
from occcam.enrollment.best_frame import BestFrameSelector

SHARP = cv2.resize(portrait("eileen")[130:350, 155:345], (96, 112), interpolation=cv2.INTER_AREA)
GOOD = Face(
    Box(270, 180, 100, 120), None, None, 0, mask_of(("0" * 28,) * 2), (), 1, 0, 0, SHARP, None
)
SMALL_BEHIND = replace(GOOD, box=Box(400, 100, 45, 55), track=2)
POSTER = replace(GOOD, box=Box(380, 180, 110, 130), track=3, verdict=Verdict.SCENERY)


def film(shots, levels=None, fps=30):
    """Show a selector one list of faces a frame. A frame's time is its number over `fps`."""
    selector, problems = BestFrameSelector(), []
    for index, faces in enumerate(shots):
        pixels = np.full((480, 640, 3), levels[index] if levels else 110, np.uint8)
        problems.append(selector.consider(Frame(pixels, index / fps), faces))
    return selector, problems


def kept(selector, fps=30):
    return [round(frame.time * fps) for frame in selector.candidates()]


@pytest.mark.parametrize(
    ("faces", "problem"),
    [
        ([], quality.NO_FACE),
        ([POSTER], quality.NO_FACE),
        ([GOOD, replace(GOOD, box=Box(400, 180, 90, 110))], quality.CROWD),
        ([GOOD, replace(GOOD, box=Box(5, 180, 90, 110))], quality.CROWD),
        ([GOOD, replace(GOOD, box=Box(400, 400, 140, 160))], quality.CROWD),
        ([replace(GOOD, box=Box(-30, 180, 100, 120))], quality.AT_EDGE),
        ([replace(GOOD, box=Box(520, 0, 400, 480)), SMALL_BEHIND], quality.AT_EDGE),
        ([replace(GOOD, box=Box(270, 180, 30, 36))], quality.SMALL),
        ([replace(GOOD, aligned=SHARP // 10)], quality.DARK),
        ([replace(GOOD, aligned=cv2.convertScaleAbs(SHARP, alpha=3))], quality.BRIGHT),
        ([replace(GOOD, yaw=-35)], quality.TURNED),
        ([replace(GOOD, pitch=40)], quality.TURNED),
        ([replace(GOOD, covered=("eyes",))], quality.COVERED),
        ([replace(GOOD, mask=mask_of(("0" * 28, "0" * 8 + "1" * 20)))], quality.COVERED),
        ([replace(GOOD, aligned=cv2.GaussianBlur(SHARP, (0, 0), 3))], quality.BLURRED),
        ([replace(GOOD, aligned=cv2.blur(SHARP, (15, 1)))], quality.BLURRED),
    ],
)
def test_each_problem_is_told_and_is_the_cause_of_giving_up(faces, problem):
    selector, problems = film([faces] * 15)
    assert problems[-1] == problem
    with pytest.raises(OcccamError, match=problem.cause):
        selector.candidates()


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
    selector, problems = film([faces] * 20)
    assert problems[-1] is None
    assert selector.candidates()[0].pixels.shape == (360, 300, 3)


@pytest.mark.parametrize(
    "worse",
    [
        replace(GOOD, aligned=cv2.GaussianBlur(SHARP, (0, 0), 0.8)),
        replace(GOOD, aligned=SHARP // 3),
        replace(GOOD, yaw=12),
        replace(GOOD, mask=mask_of(("0" * 28, "0" * 24 + "1" * 4))),
    ],
)
def test_what_lowers_the_quality(worse):
    assert quality.problem_of(worse) is None
    assert quality.image_quality(worse) < quality.image_quality(GOOD)


def test_a_long_clip_keeps_few_frames_from_all_its_length():
    numbers = kept(film([[GOOD]] * 250)[0])
    assert len(numbers) <= 40
    assert np.diff([12, *numbers, 250]).max() <= 8


@pytest.mark.parametrize("fps", [5, 10, 30, 60])
def test_no_frame_is_taken_while_exposure_ramps_up(fps):
    levels = [*range(20, 120, 5), *[120] * 40]
    selector, problems = film([[GOOD]] * 60, levels, fps)
    assert set(problems[:20]) == {quality.UNSETTLED}
    assert min(kept(selector, fps)) >= 20


def test_a_poster_is_no_second_person_and_is_greyed_out():
    selector, problems = film([[POSTER, GOOD]] * 20)
    crop = selector.candidates()[0].pixels
    assert (problems[-1], crop[180, 150, 0], crop[180, 250, 0]) == (None, 110, 128)


def test_one_lucky_frame_is_not_enough():
    covered = [replace(GOOD, covered=("mouth",))]
    with pytest.raises(OcccamError, match="covered"):
        film([covered] * 20 + [[GOOD]] + [covered] * 20)[0].candidates()


def test_a_moment_alone_does_not_choose_between_two_people():
    pair = [GOOD, replace(GOOD, box=Box(400, 180, 90, 110), track=2)]
    with pytest.raises(OcccamError, match="more than one"):
        film([pair] * 20 + [[GOOD]] * 5 + [pair] * 20)[0].candidates()


def test_whoever_comes_next_in_a_clip_is_not_enrolled_instead():
    selector, _ = film([[replace(GOOD, yaw=10)]] * 70 + [[replace(GOOD, track=2)]] * 70)
    assert selector.moved_on
    assert max(kept(selector)) < 70


def test_a_last_glimpse_under_a_new_track_loses_nothing():
    selector, _ = film([[GOOD]] * 40 + [[replace(GOOD, track=2)]] * 2)
    assert max(kept(selector)) < 40
