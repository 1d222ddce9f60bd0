"""The whole picture that `watch` shows: the marked frame, and the panel beside it."""

import textwrap
from collections.abc import Callable, Sequence

import cv2
import numpy as np

from occcam.core.results import Face, Pixels
from occcam.overlay import paint
from occcam.overlay.marks import mark_faces
from occcam.overlay.panel import Panel

MIN_HEIGHT, MAX_HEIGHT, MAX_WIDTH = 480, 1080, 1920


class Overlay:
    """Draws pictures of one size, which the first frame sets, however later frames change."""

    def __init__(self, first: Pixels, enrolled: Callable[[str], Pixels | None]) -> None:
        self._width, height = stage_size(first)
        self._panel = Panel(height, enrolled)
        self._blank = np.full((height, self._width + self._panel.width, 3), paint.PANEL, np.uint8)

    def draw(self, pixels: Pixels, faces: Sequence[Face], caption: str = "") -> Pixels:
        canvas = self._blank.copy()
        stage = canvas[:, : self._width]
        mark_faces(stage, faces, place(pixels, stage))
        write_caption(stage, caption, paint.BRIGHT)
        self._panel.draw(canvas[:, self._width :], faces)
        return canvas


def stage_size(pixels: Pixels) -> tuple[int, int]:
    """A width and height to show the frame at: fit for a screen, and even, as video must be."""
    height, width = pixels.shape[:2]
    shown_height = min(max(height, MIN_HEIGHT), MAX_HEIGHT)
    shown_width = min(max(width * shown_height / height, 2), MAX_WIDTH)
    return round(shown_width / 2) * 2, round(shown_height / 2) * 2


def place(pixels: Pixels, stage: Pixels) -> float:
    """Fit the frame into the stage's top left corner, and return the scale that took."""
    scale = float(min(np.divide(stage.shape[:2], pixels.shape[:2])))
    height, width = (max(round(side * scale), 1) for side in pixels.shape[:2])
    cv2.resize(pixels, (width, height), dst=stage[:height, :width])
    return scale


def write_caption(stage: Pixels, caption: str, ink: paint.Colour) -> None:
    """Centred at the bottom, in as many lines as it needs."""
    height, width = stage.shape[:2]
    size = height // 28
    lines = textwrap.wrap(caption, max(round(1.7 * width / size), 1))
    for number, line in enumerate(reversed(lines), start=1):
        words = paint.text(line, size, ink, paint.PANEL, width)
        paint.paste(
            stage, words, (width - words.shape[1]) // 2, height - size - number * len(words)
        )
