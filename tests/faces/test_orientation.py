from unittest.mock import patch

import numpy as np
import pytest
from recognizer.acting import RATE, filmed, hold, seated, sitter
from support import scene

from occcam.core.results import Frame
from occcam.faces.finder import Finder, turned
from occcam.faces.orientation import Orientation

POSTER = (sitter("Grace"), 90, 90, 0.5, 180)


@pytest.fixture(scope="module")
def finder():
    return Finder()


@pytest.fixture
def looks(finder):
    with patch.object(finder, "find", wraps=finder.find) as find:
        yield find


def swaying(pixels, seconds):
    return [filmed(pixels, index) for index in range(round(seconds * RATE))]


def turns(orientation, frames):
    """The turn in force at each frame."""
    degrees = []
    for index, pixels in enumerate(frames):
        orientation.upright(Frame(pixels, index / RATE))
        degrees.append(orientation.degrees)
    return degrees


@pytest.mark.parametrize("rotate", [0, 90, 180, 270])
def test_the_setting_only_turns(finder, looks, rotate):
    pixels, orientation = seated(sitter("Eileen")), Orientation(finder, rotate)
    for second in range(3):
        frame = orientation.upright(Frame(np.rot90(pixels, rotate // 90).copy(), second))
        assert np.array_equal(frame.pixels, pixels)
        assert frame.time == second
    assert not looks.called


@pytest.mark.parametrize("degrees", [90, 180, 270])
@pytest.mark.parametrize(
    ("wearing", "scale", "film"),
    [(None, 1, swaying), (None, 1, hold), (None, 0.45, swaying), ("sunglasses", 1, swaying)],
)
def test_any_mounting_is_found_within_a_second_and_kept(finder, degrees, wearing, scale, film):
    clip = film(scene((sitter("Eileen", wearing), 320, 240, scale, 0)), 2) + hold(scene(), 30)
    mounted = (turned(pixels, 360 - degrees) for pixels in clip)
    assert set(turns(Orientation(finder, None), mounted)[RATE:]) == {degrees}


@pytest.mark.parametrize("tilt", [-60, 45])
def test_a_tilted_head_turns_nothing(finder, tilt):
    clip = swaying(scene((sitter("Eileen"), 320, 240, 1, tilt)), 3)
    assert set(turns(Orientation(finder, None), clip)) == {0}


def test_a_head_laid_on_the_desk_turns_nothing(finder):
    lying = scene((sitter("Eileen"), 320, 240, 1, 90))
    clip = swaying(seated(sitter("Eileen")), 1) + 5 * swaying(lying, 3)
    assert set(turns(Orientation(finder, None), clip)) == {0}


def test_an_upside_down_poster_turns_nothing(finder):
    visitor = (scene(POSTER, (sitter("Eileen"), x, 260, 1, 0)) for x in range(500, 300, -10))
    clip = [*hold(scene(POSTER), 5), *visitor, *hold(scene(POSTER), 30)]
    assert set(turns(Orientation(finder, None), clip)) == {0}


def test_a_person_overrules_a_large_poster_within_a_second(finder):
    poster = (sitter("Grace"), 140, 140, 1, 180)
    visitor = (scene(poster, (sitter("Eileen"), x, 300, 1, 0)) for x in range(520, 420, -5))
    assert turns(Orientation(finder, None), [*hold(scene(poster), 5), *visitor])[6 * RATE] == 0


def test_an_empty_room_costs_one_look_and_a_recognised_face_none(finder, looks):
    turns(Orientation(finder, None), hold(scene(), 60))
    assert looks.call_count == 1

    pixels, orientation = seated(sitter("Eileen")), Orientation(finder, None)
    (face,) = finder.find(pixels)
    looks.reset_mock()
    for index, each in enumerate(10 * swaying(pixels, 2)):
        orientation.upright(Frame(each, index / RATE))
        orientation.confirm(face)
    assert not looks.called
