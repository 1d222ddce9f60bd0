from functools import cache

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from recognizer.acting import filmed, seated, sitter, turned
from support import scene

from occcam.core.results import Frame
from occcam.faces.alignment import apply_delta, delta_between, displacement_px, moved_with
from occcam.faces.finder import Finder
from occcam.faces.lucas_kanade import LucasKanadeAligner
from occcam.recognition.extraction import FeatureExtractor
from occcam.recognition.features import HOG_SHAPE
from occcam.recognition.model import built_in

NAMES = st.sampled_from(["Grace", "Eileen", "Al"])


@cache
def extractor():
    return FeatureExtractor(built_in()[0])


@cache
def aligner():
    return LucasKanadeAligner(extractor().aligner, *HOG_SHAPE)


@cache
def anchor(name, wearing=None):
    pixels = seated(sitter(name, wearing))
    (face,) = Finder().find(pixels)
    return face, extractor().align(pixels, face)


def follow(start, pixels, camera, steps=3):
    for _ in range(steps):
        now = extractor().resample(Frame(pixels, 0), camera)
        step = aligner().step(start.hog, now.hog, camera)
        camera = apply_delta(camera, step.delta)
    return camera, step.unchanged


@settings(max_examples=40)
@given(
    name=NAMES,
    wearing=st.sampled_from([None, "sunglasses", "mask"]),
    x=st.integers(-8, 8),
    y=st.integers(-8, 8),
    percent=st.integers(94, 106),
    degrees=st.integers(-6, 6),
)
def test_a_face_is_followed_through_a_shift_a_lean_and_a_tilt(
    name, wearing, x, y, percent, degrees
):
    face, start = anchor(name, wearing)
    pixels = scene((sitter(name, wearing), 320 + x, 240 + y, percent / 100, degrees)) // 2
    camera, alike = follow(start, pixels, start.camera)
    turn = percent / 100 * np.exp(-1j * np.radians(degrees))
    true = (face.points[:, :2] @ (1, 1j) - (320 + 240j)) * turn + complex(320 + x, 240 + y)
    followed = moved_with(face, start.camera, camera)
    assert np.abs(followed.points[:, :2] @ (1, 1j) - true).mean() < 1.5
    assert followed.pose == pytest.approx(face.pose, abs=4)
    assert alike > 0.7


@settings(max_examples=30)
@given(name=NAMES, wearing=st.sampled_from(["hand", "mask", "sunglasses"]), seed=st.integers(0, 5))
def test_an_occluder_does_not_drag_the_alignment(name, wearing, seed):
    _, start = anchor(name)
    camera, alike = follow(start, seated(sitter(name, wearing, seed)), start.camera)
    assert displacement_px(delta_between(camera, start.camera)) < 1
    assert 0.15 < alike < 0.95


@pytest.mark.parametrize("name", ["Grace", "Eileen", "Al"])
@pytest.mark.parametrize("side", [-1, 1])
def test_a_turn_is_followed_and_measured(name, side):
    pixels = seated(turned(name, 0))
    (face,) = Finder().find(pixels)
    start = extractor().align(pixels, face)
    camera = start.camera
    for yaw in (5, 10, 15, 20):
        camera, _ = follow(start, filmed(seated(turned(name, side * yaw))), camera)
    yaw, pitch = np.subtract(moved_with(face, start.camera, camera).pose, face.pose)
    assert (yaw, pitch) == pytest.approx((20 * side, 0), abs=6)


@pytest.mark.parametrize("grey", [0, 255])
def test_a_blank_frame_is_not_alike(grey):
    _, start = anchor("Grace")
    camera, alike = follow(start, np.full((480, 640, 3), grey, np.uint8), start.camera)
    assert np.isfinite(camera).all() and alike == 0
