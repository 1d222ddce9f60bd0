"""The demo's film, made from two public-domain portraits: one by NASA, one by the US Navy."""

import math
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np
from matplotlib.cbook import get_sample_data

from occcam.capture.pictures import read_picture
from occcam.core.results import Frame, Pixels
from occcam.training.occluders import dress

NAME = "Eileen Collins"
RATE, SCENE_FRAMES, SCENES = 15, 40, 4
SECONDS = SCENES * SCENE_FRAMES / RATE
_WIDTH, _HEIGHT = 720, 480


def portrait() -> Pixels:
    """The picture that is enrolled."""
    return read_picture(Path(__file__).with_name("eileen_collins.jpg"))


def film(start: float) -> Iterator[tuple[str, Frame]]:
    """Each frame with the caption of its scene."""
    bare = portrait()
    stranger = read_picture(Path(str(get_sample_data("grace_hopper.jpg", asfileobj=False))))
    sunglasses, scarf = (dress(bare, kind, seed=6) for kind in ("sunglasses", "scarf"))
    scenes = [
        ("Enrolled from one picture, now moved and relit", bare, None),
        ("A drawn scarf: the shaded rows are left out", scarf, None),
        ("Drawn sunglasses: matched on what is left", sunglasses, None),
        ("Named in drawn sunglasses; a stranger stays unknown", sunglasses, stranger),
    ]
    for index in range(SCENES * SCENE_FRAMES):
        caption, sitter, visitor = scenes[index // SCENE_FRAMES]
        now = index / RATE
        pixels = np.full((_HEIGHT, _WIDTH, 3), (70, 58, 50), np.uint8)
        entered = 0.0 if visitor is None else min(index % SCENE_FRAMES / 10, 1)
        _pose(pixels, sitter, 360 - 185 * entered, 1.25, now)
        if visitor is not None:
            _pose(pixels, visitor, 940 - 370 * entered, 0.85, now + 2)
        yield caption, Frame(_relit(pixels, now), start + now)


def _pose(stage: Pixels, picture: Pixels, x: float, scale: float, now: float) -> None:
    """Lay a portrait on the stage, swaying as a person does."""
    centre = (picture.shape[1] / 2, picture.shape[0] / 2)
    degrees, scale = 5 * math.sin(now), scale + 0.04 * math.sin(0.7 * now)
    matrix = np.asarray(cv2.getRotationMatrix2D(centre, degrees, scale), float)
    matrix[:, 2] += np.subtract((x + 16 * math.sin(1.3 * now), _HEIGHT / 2), centre)
    cv2.warpAffine(picture, matrix, (_WIDTH, _HEIGHT), stage, borderMode=cv2.BORDER_TRANSPARENT)


def _relit(pixels: Pixels, now: float) -> Pixels:
    """Under a lamp that swings from side to side, and from warm to cool."""
    across = np.linspace(-1, 1, _WIDTH)[:, None] * 0.4 * math.sin(0.9 * now)
    tint = np.array([-0.06, 0, 0.06]) * math.cos(0.6 * now)
    gain = (0.9 + across + tint).astype(np.float32)
    return np.asarray(cv2.convertScaleAbs(pixels * gain))
