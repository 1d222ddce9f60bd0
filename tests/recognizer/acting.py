"""Sitters whose faces all have one size and place, and clips of them before a noisy camera."""

from functools import cache

import cv2
import numpy as np
from faces import orl
from support import portrait, scene

from occcam.core.results import Frame
from occcam.faces.finder import Finder
from occcam.training.occluders import dress
from occcam.training.scenes import Bust

RATE = 10
WIDTH = 140
"""Of a sitter's face, in pixels, at scale 1."""
MEN = {"Al": 0, "Bob": 10, "Carl": 13, "Dan": 16, "Ed": 23}  # one camera, one wall, one lamp
_CARD = 260


@cache
def sitter(name, wearing=None, seed=0):
    if wearing:
        return dress(sitter(name), wearing, seed)
    pixels = orl.portrait(MEN[name]) if name in MEN else portrait(name.lower())
    x, y, width, height = Finder().find(pixels)[0].box
    scale = WIDTH / width
    left, top = _CARD / 2 - scale * np.array([x + width / 2, y + height / 2])
    matrix = np.array([(scale, 0, left), (0, scale, top)])
    return cv2.warpAffine(pixels, matrix, (_CARD, _CARD), borderMode=cv2.BORDER_REPLICATE)


@cache
def turned(name, yaw):
    """The sitter's head, turned by so many degrees."""
    bust = Bust.of(sitter(name), Finder().find(sitter(name))[0]).turned(yaw, 0)
    return bust.pixels.clip(0, 255).astype(np.uint8)


def seated(pixels, x=320):
    return scene((pixels, x, 240, 1, 0))


def hold(pixels, seconds):
    return [pixels] * round(seconds * RATE)


def fade(before, after, seconds):
    shares = np.linspace(0, 1, round(seconds * RATE))
    return [cv2.addWeighted(before, 1 - share, after, share, 0) for share in shares]


def filmed(pixels, index=0):
    """Never the enrolled pixels: swayed, dimmed, softened and with a sensor's noise."""
    height, width = pixels.shape[:2]
    matrix = cv2.getRotationMatrix2D((width / 2, height / 2), 2 * np.cos(index / 9), 1)
    matrix[:, 2] += 5 * np.sin(index / 6), 2 * np.sin(index / 4)
    moved = cv2.warpAffine(pixels, matrix, (width, height), borderMode=cv2.BORDER_REPLICATE)
    return cv2.addWeighted(cv2.blur(moved, (2, 2)), 0.85, _noise(moved.shape, index % 5), 1, 0)


class Camera:
    """Shows a recogniser one scene after another, on one timeline."""

    def __init__(self, recognizer, rate=RATE, film=filmed):
        self.recognizer, self.video = recognizer, recognizer.video(recording=False)
        self._rate, self._film, self._shown, self.time = rate, film, 0, 1.7e9
        self.subjects = []
        """Those in each frame of the last showing."""

    def show(self, pictures):
        """The faces in each frame."""
        analyses = [self._show(pixels) for pixels in pictures]
        self.subjects = [each.subjects for each in analyses]
        return [each.faces for each in analyses]

    def _show(self, pixels):
        self._shown += 1
        self.time += 1 / self._rate
        return self.video.analyse(Frame(self._film(pixels, self._shown), self.time))


def names(frames):
    return {face.name for faces in frames for face in faces} - {None}


def tracks(frames):
    return {face.track for faces in frames for face in faces}


def always(frames, *expected):
    """Whether every frame has just those names, from left to right."""
    return bool(frames) and all(from_left(faces) == list(expected) for faces in frames)


def from_left(faces):
    return [face.name for face in sorted(faces, key=lambda face: face.box.x)]


@cache
def _noise(shape, seed):
    return np.random.default_rng(seed).integers(0, 9, shape, np.uint8)
