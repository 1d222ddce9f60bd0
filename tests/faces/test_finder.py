import random
from itertools import product
from pathlib import Path

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from matplotlib.font_manager import findfont
from PIL import Image, ImageDraw, ImageFont
from recognizer.acting import MEN, WIDTH, filmed, sitter
from skimage import data
from support import scene

from occcam.faces.finder import Finder, roll, turned

LETTERING = Path(__file__).parents[3] / "shared/data/cases/lettering.jpg"


@pytest.fixture(scope="module")
def finder():
    return Finder()


def centre(face):
    x, y, width, height = face.box
    return x + width / 2, y + height / 2


@settings(max_examples=40)
@given(
    name=st.sampled_from(["Grace", "Eileen", "Al"]),
    wearing=st.sampled_from([None, "sunglasses", "mask", "scarf"]),
    x=st.integers(140, 500),
    y=st.integers(150, 330),
    width=st.integers(90, 240),
    degrees=st.integers(-25, 25),
)
def test_one_face_is_found_where_it_is(finder, name, wearing, x, y, width, degrees):
    (face,) = finder.find(scene((sitter(name, wearing), x, y, width / WIDTH, degrees)))
    assert centre(face) == pytest.approx((x, y), abs=0.15 * width)
    assert face.box.width == pytest.approx(width, rel=0.25)


@pytest.mark.parametrize("name", ["Grace", "Eileen", "Al"])
def test_a_60_pixel_face_is_found_all_over_1080p(finder, name):
    small = cv2.resize(
        sitter(name), None, fx=60 / WIDTH, fy=60 / WIDTH, interpolation=cv2.INTER_AREA
    )
    missed = []
    for place in product((60, 500, 864, 960, 1056, 1860), (60, 540, 1020)):
        faces = finder.find(scene((small, *place, 1, 0), size_wh=(1920, 1080)))
        if [centre(face) for face in faces] != [pytest.approx(place, abs=10)]:
            missed.append(place)
    assert len(missed) <= 2


def test_a_small_face_beside_a_large_one_in_grey(finder):
    pixels = scene((sitter("Eileen"), 220, 250, 1.2, 0), (sitter("Grace"), 520, 160, 0.48, 0))
    grey = cv2.cvtColor(cv2.cvtColor(filmed(pixels), cv2.COLOR_BGR2GRAY), cv2.COLOR_GRAY2BGR)
    large, small = finder.find(grey)
    assert (*centre(large), *centre(small)) == pytest.approx((220, 250, 520, 160), abs=15)


def test_a_face_that_fills_a_large_photograph_is_found_once(finder):
    assert len(finder.find(cv2.resize(sitter("Grace"), (2400, 2400)))) == 1


@pytest.mark.parametrize("name", ["brick", "clock", "coffee", "coins", "chelsea", "moon", "rocket"])
def test_things_and_a_cat_are_no_faces(finder, name):
    pixels = np.atleast_3d(getattr(data, name)())[..., ::-1]
    assert finder.find(np.broadcast_to(pixels, (*pixels.shape[:2], 3)).copy()) == []


@pytest.mark.parametrize("shape", [(1, 1), (1, 3000), (3000, 2), (7, 9), (480, 640)], ids=str)
def test_noise_and_blanks_of_any_shape_hold_no_face(finder, shape):
    noise = np.random.default_rng(0).integers(0, 256, (*shape, 3), np.uint8)
    for pixels in (noise, np.zeros_like(noise), np.full_like(noise, 255)):
        assert finder.find(pixels) == []


@pytest.mark.skipif(not LETTERING.exists(), reason="shared/data is absent")
def test_the_reported_lettering_is_no_face(finder):
    assert finder.find(cv2.imread(str(LETTERING))) == []


def test_round_letters_in_any_colour_are_no_faces(finder):
    chance, words = random.Random(0), ["good", "coffee", "8086", "GOALS", "@home", "zoo", "CO2"]
    for _ in range(20):
        paper, ink = (tuple(chance.randbytes(3)) for _ in range(2))
        poster = Image.new("RGB", (640, 480), paper)
        font = ImageFont.truetype(findfont("DejaVu Sans:bold"), chance.randint(50, 130))
        lines = (" ".join(chance.sample(words, 3)) for _ in range(4))
        ImageDraw.Draw(poster).text((20, 20), "\n".join(lines), ink, font, spacing=40)
        assert finder.find(np.array(poster)) == []


@pytest.mark.parametrize("cell", [80, 110, 200])
def test_all_of_a_group_of_sixty_are_found(finder, cell):
    names = random.Random(cell).choices(["Grace", "Eileen", *MEN], k=60)
    cards = [cv2.resize(sitter(name), (cell, cell), interpolation=cv2.INTER_AREA) for name in names]
    group = np.vstack([np.hstack(cards[start : start + 10]) for start in range(0, 60, 10)])
    cells = sorted((x // cell, y // cell) for x, y in map(centre, finder.find(group)))
    assert cells == list(product(range(10), range(6)))


@pytest.mark.parametrize("degrees", [90, 180, 270])
@pytest.mark.parametrize("width", [60, 200])
def test_a_picture_any_way_up_gives_the_same_landmarks(finder, degrees, width):
    pixels = scene((sitter("Eileen"), 250, 200, width / WIDTH, 0))
    (upright,), (face,) = finder.find(pixels), finder.find(turned(pixels, degrees))
    marked = np.zeros(pixels.shape[:2], np.uint8)
    marked[tuple(upright.eyes[0].astype(int)[::-1])] = 1
    eye = np.argwhere(turned(marked, degrees))[0, ::-1]
    assert face.eyes[0] == pytest.approx(eye, abs=width / 20)
    assert (roll(face) - roll(upright)) % 360 == pytest.approx(degrees, abs=5)


@pytest.mark.parametrize("name", ["Grace", "Eileen", *MEN])
def test_a_face_in_a_dark_room_is_found(finder, name):
    pixels = scene((sitter(name), 320, 240, 1, 0))
    noise = np.random.default_rng(0).normal(0, 1, pixels.shape)
    (face,) = finder.find((0.04 * pixels + noise).clip(0).astype(np.uint8))
    assert centre(face) == pytest.approx((320, 240), abs=15)
