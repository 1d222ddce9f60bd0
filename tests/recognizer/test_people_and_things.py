"""A person stays while their body does, and a picture is nobody."""

from functools import cache

import cv2
import numpy as np
import pytest
from recognizer.acting import RATE, Camera, always, hold, names, sitter, tracks
from support import scene

from occcam import Recognizer
from occcam.core.results import Frame

NAVY, RED, BROWN, BLOND = (90, 50, 30), (40, 40, 190), (30, 45, 70), (110, 190, 220)


@cache
def room():
    """A wall with shelves of books, so that a shaking camera shows."""
    rng, pixels = np.random.default_rng(0), np.full((480, 640, 3), (190, 200, 205), np.uint8)
    for x in range(0, 640, 16):
        for shelf in (50, 270, 400):
            colour = rng.integers(120, 230, 3).tolist()
            cv2.rectangle(
                pixels, (x, shelf - int(rng.integers(15, 45))), (x + 12, shelf), colour, -1
            )
    return pixels


def hung(pixels, name, x, y, side=120):
    pixels = pixels.copy()
    pixels[y : y + side, x : x + side] = cv2.resize(sitter(name), (side, side), None, 0, 0, 3)
    return pixels


def person(pixels, x=320, **looks):
    figure, shape = _figure(round(x), **looks)
    return cv2.copyTo(figure, shape, pixels.copy())


@cache
def _figure(x, face=None, hair=BROWN, clothes=NAVY, bowed=0):
    """Shoulders and a head of hair, with that sitter's face on it or seen from behind."""
    layer = np.zeros((480, 640, 3), np.uint8)
    cv2.ellipse(layer, (x, 500), (190, 150), 0, 0, 360, clothes, -1)
    if hair:
        cv2.ellipse(layer, (x, 245 + bowed), (92, 125), 0, 0, 360, hair, -1)
    shape = cv2.cvtColor(layer, cv2.COLOR_BGR2GRAY)
    strands = cv2.blur(1 + _noise(0) / 4, (2, 25))
    layer = cv2.multiply(layer, np.roll(strands, x, 1), dtype=cv2.CV_8U)
    if face:
        oval = cv2.ellipse(np.zeros((480, 640), np.uint8), (x, 260), (72, 92), 0, 0, 360, 1, -1)
        cv2.copyTo(scene((sitter(face), x, 260, 1, 0)), oval, layer)
    return layer, shape


@cache
def _noise(seed):
    return np.random.default_rng(seed).normal(0, 2.5, (480, 640, 1)).astype("f4").repeat(3, axis=2)


def swaying(seconds, pixels=None, **looks):
    pixels = room() if pixels is None else pixels
    return [person(pixels, 320 + 6 * np.sin(i / 3), **looks) for i in range(round(seconds * RATE))]


def on_a_tripod(pixels, index):
    noisy = cv2.add(pixels, _noise(index % 7), dtype=cv2.CV_8U)
    return cv2.imdecode(cv2.imencode(".jpg", noisy)[1], 1)


@pytest.fixture
def camera():
    recognizer = Recognizer(verifier=False)
    recognizer.enroll("Eileen", sitter("Eileen"))
    return Camera(recognizer, film=on_a_tripod)


@pytest.fixture
def seated(camera):
    camera.show(swaying(1.5, face="Eileen"))
    assert always(camera.subjects[RATE:], "Eileen")
    return camera


def test_she_stays_with_her_back_turned_and_gets_her_face_back(seated):
    before = tracks(seated.subjects[-1:])
    assert always(seated.show(swaying(12, bowed=30))[3 * RATE :])
    assert always(seated.subjects, "Eileen") and tracks(seated.subjects) == before
    assert always(seated.show(swaying(2, face="Eileen"))[RATE:], "Eileen")
    assert tracks(seated.subjects) == before


def test_she_stays_with_her_back_turned_when_a_lamp_goes_off(seated):
    seated.show(swaying(3))
    seated.show([pixels // 2 for pixels in swaying(4)])
    assert always(seated.subjects, "Eileen")


@pytest.mark.parametrize("turned_s", [0, 3])
@pytest.mark.parametrize(
    "after",
    [
        pytest.param(lambda: hold(room(), 5), id="an empty chair"),
        pytest.param(lambda: hold(person(room(), hair=None), 5), id="her coat"),
        pytest.param(lambda: hold(person(room(), hair=NAVY), 5), id="her coat, with its hood"),
        pytest.param(lambda: swaying(5, hair=BLOND, clothes=RED), id="somebody else"),
        pytest.param(lambda: hold(room(), 2.5) + swaying(2.5), id="somebody like her, later"),
    ],
)
def test_nothing_else_inherits_her_name(seated, after, turned_s):
    seated.show(swaying(turned_s))
    seated.show(after())
    assert names(seated.subjects[round(2.5 * RATE) :]) == set()


def with_pictures():
    return hung(hung(room(), "Eileen", 20, 70), "Grace", 500, 70)


def test_pictures_on_the_wall_are_scenery_and_she_is_not(camera):
    frames = camera.show(hold(with_pictures(), 2))
    assert always(camera.subjects) and [face.verdict for face in frames[-1]] == ["scenery"] * 2
    camera.show(swaying(3, with_pictures(), face="Eileen"))
    assert always(camera.subjects[RATE // 2 :], "Eileen")
    assert names(camera.show(hold(with_pictures(), 3))) == set() and always(camera.subjects[RATE:])


def test_pictures_stay_scenery_when_relit(camera):
    lamp = np.linspace(0.3, 1.3, 640)[:, None]
    lights = [1, 0.25, lamp, 1, lamp[::-1], *np.linspace(1, 0.4, 10)]
    camera.show(each for light in lights for each in hold(with_pictures() * light, 0.7))
    assert always(camera.subjects)


def test_pictures_stay_scenery_when_the_camera_is_knocked(camera):
    for seed in range(8):
        matrix = np.eye(2, 3) + np.random.default_rng(seed).normal(0, (0.002, 0.002, 4), (2, 3))
        knocked = cv2.warpAffine(with_pictures(), matrix, (640, 480), borderMode=1)
        camera.show(hold(knocked, 1.2))
        assert always(camera.subjects)


@pytest.mark.parametrize("side", [120, 240])
@pytest.mark.parametrize("step", [8, 30])
def test_her_picture_does_not_take_over_when_she_walks_away_past_it(camera, side, step):
    wall = hung(room(), "Eileen", 520 - side // 2, 260 - side // 2, side)
    camera.show(swaying(2, wall, face="Eileen"))
    camera.show(person(wall, x, face="Eileen") for x in range(320, 860, step))
    camera.show(hold(wall, 4))
    assert always(camera.subjects[2 * RATE :])


@pytest.mark.parametrize(("side", "seconds"), [(160, 4), (200, 4), (225, 33)])
def test_her_picture_behind_her_head_does_not_take_over(camera, side, seconds):
    """One of nearly her own size is given the time that a very still person needs."""
    wall = hung(room(), "Eileen", 320 - side // 2, 260 - side // 2, side)
    camera.show(swaying(2, wall, face="Eileen") + hold(wall, seconds))
    assert always(camera.subjects[-2 * RATE :])


def test_a_distant_person_who_barely_moves_is_no_scenery(seated):
    sway = np.sin(np.arange(3 * RATE) / 5)
    card = cv2.resize(sitter("Grace"), (120, 120), interpolation=cv2.INTER_AREA)
    frames = swaying(3, face="Eileen")
    for pixels, shift in zip(frames, sway, strict=True):
        matrix = np.array([(1, 0, 30 + shift), (0, 1, 70)])
        cv2.warpAffine(card, matrix, (640, 480), pixels, borderMode=cv2.BORDER_TRANSPARENT)
    seated.show(frames)
    assert always(seated.subjects[-RATE:], None, "Eileen")


@pytest.mark.parametrize("scale", [0.45, 1, 2])
def test_a_recording_of_one_portrait_is_a_person(camera, scale):
    video, pixels = (
        camera.recognizer.video(recording=True),
        scene((sitter("Eileen"), 320, 240, scale, 0)),
    )
    subjects = [video.analyse(Frame(pixels, tick / 2)).subjects for tick in range(200)]
    assert always(subjects[1:], "Eileen")


def test_a_portrait_before_a_live_camera_does_not_hold_the_desk_for_ever(camera):
    video, pixels = camera.video, scene((sitter("Eileen"), 320, 240, 1, 0))
    subjects = [video.analyse(Frame(pixels, tick)).subjects for tick in range(70)]
    assert always(subjects[1:50], "Eileen") and always(subjects[-5:])


def test_she_is_never_the_one_dropped_from_a_crowd():
    recognizer = Recognizer(verifier=False)
    recognizer.enroll("Eileen", sitter("Eileen"))
    camera, her = Camera(recognizer), (sitter("Eileen"), 320, 390, 0.6, 0)
    others = [
        (sitter(n), 85 + 155 * i, 130, 0.7, 0) for i, n in enumerate(["Al", "Bob", "Carl", "Dan"])
    ]
    camera.show(hold(scene(*others), 1))
    frames = camera.show(hold(scene(*others, her), 5))
    assert len(frames[-1]) == 5 and names(frames[-1:]) == {"Eileen"}
