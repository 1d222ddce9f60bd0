"""The panel beside the picture: the frame rate, and a card for each face."""

import textwrap
import time
from collections import deque
from collections.abc import Callable, Sequence

import cv2
import numpy as np

from occcam.core.results import Box, Face, Pixels
from occcam.overlay import paint
from occcam.overlay.marks import colour_of, score_of, shade_rows, title_of

# The layout's lengths are for a panel of this size, and scale with it.
_WIDTH, _HEIGHT = 256, 480
_TRACE_FRAMES = 120


class Panel:
    """`enrolled` gives a person's aligned, enrolled face."""

    def __init__(self, height: int, enrolled: Callable[[str], Pixels | None]) -> None:
        self._scale = height / _HEIGHT
        self.width = 2 * self._px(_WIDTH / 2)
        self._enrolled = enrolled
        self._times: deque[float] = deque(maxlen=30)
        self._scores: dict[int, deque[float]] = {}

    def draw(self, panel: Pixels, faces: Sequence[Face]) -> None:
        """Cards for the four largest faces, each of which keeps its place while it is followed."""
        px, faces = self._px, faces[:4]
        self._write(panel, "occcam", 18, (8, 5), paint.BRIGHT, paint.PANEL)
        rate = paint.text(self._rate(), px(13), paint.DIM, paint.PANEL)
        paint.paste(panel, rate, self.width - px(10) - rate.shape[1], px(10))
        self._scores = {
            face.track: self._scores.get(face.track, deque(maxlen=_TRACE_FRAMES)) for face in faces
        }
        roomy = len(faces) <= 2
        for index, face in enumerate(sorted(faces, key=lambda face: face.track)):
            self._scores[face.track].append(face.score)
            top, height = (38 + index * 220, 214) if roomy else (38 + index * 110, 104)
            self._draw_card(self._card(panel, top, height), face, roomy)
        if len(faces) == 1:
            self._draw_trace(self._card(panel, 258, 214), faces[0])
        elif not faces:
            self._write(panel, "Nobody in view", 14, (70, 225), paint.DIM, paint.PANEL)

    def _rate(self) -> str:
        self._times.append(time.perf_counter())
        span = self._times[-1] - self._times[0]
        return f"{(len(self._times) - 1) / span:.0f} fps" if span else ""

    def _draw_card(self, card: Pixels, face: Face, roomy: bool) -> None:
        px = self._px
        paint.fill(card, Box(0, 0, px(3), len(card)), colour_of(face))
        score = paint.text(score_of(face), px(13), paint.BRIGHT, paint.CARD)
        name = paint.text(title_of(face), px(15), colour_of(face), paint.CARD, px(145))
        paint.paste(card, name, px(7), px(3))
        paint.paste(card, score, card.shape[1] - px(5) - score.shape[1], px(5))

        width, height = (108, 126) if roomy else (60, 70)
        now, enrolled = self._tiles(face, (px(width), px(height)))
        labels = ("now", "enrolled" if face.name else "no name")
        for label, tile, x in zip(labels, (now, enrolled), (12, 16 + width), strict=True):
            self._write(tile, label, 10 if roomy else 8, (0, height), paint.BRIGHT, paint.PANEL)
            paint.paste(card, tile, px(x), px(28))

        ink = paint.HIDDEN if face.covered else paint.DIM
        if roomy:
            visible = 1 - face.occluded
            self._write(card, f"{', '.join(face.covered) or 'nothing'} covered", 13, (8, 162), ink)
            self._write(card, f"matched on {visible:.0%} of the face", 13, (8, 184), paint.DIM)
        else:
            for index, line in enumerate([*(face.covered or ["nothing"]), "covered"]):
                self._write(card, line, 12, (142, 26 + 18 * index), ink)

    def _tiles(self, face: Face, size_wh: tuple[int, int]) -> tuple[Pixels, Pixels]:
        """The aligned face with its hidden rows, and the enrolled face or why there is none."""
        width, height = size_wh
        now = cv2.resize(face.aligned, size_wh)
        shade_rows(now, face.mask_strings, np.array([[(0, 0), (width, 0)], [(0, height), size_wh]]))
        if face.name and (enrolled := self._enrolled(face.name)) is not None:
            return now, cv2.resize(enrolled, size_wh)
        nobody = np.empty_like(now)
        paint.fill(nobody, Box(0, 0, width, height), paint.PANEL)
        lines, size = textwrap.wrap(face.reason or "", 14, max_lines=5) or ["?"], width // 9
        for index, line in enumerate(lines):
            words = paint.text(line, size, paint.BRIGHT, paint.PANEL, width)
            y = round(0.45 * height + (index - len(lines) / 2) * len(words))
            paint.paste(nobody, words, (width - words.shape[1]) // 2, y)
        return now, nobody

    def _draw_trace(self, card: Pixels, face: Face) -> None:
        """The score of the last frames, against the threshold for a name."""
        px, scores = self._px, np.array(self._scores[face.track])
        levels = (min(scores.min(), 0), max(scores.max(), 2 * face.threshold, 1))
        bar, *y = np.interp([face.threshold, *scores], levels, (194, 34))
        x = np.linspace(12, 228, _TRACE_FRAMES)[-len(scores) :]
        self._write(card, "score, frame by frame", 13, (8, 5), paint.DIM)
        self._write(card, "threshold for a name", 10, (9, bar + 1), paint.DIM)
        cv2.line(card, (px(12), px(bar)), (px(228), px(bar)), paint.DIM)
        line = (np.column_stack([x, y]) * self._scale * 16).astype(np.int32)
        cv2.polylines(card, [line], False, colour_of(face), px(1.5), cv2.LINE_AA, shift=4)

    def _card(self, panel: Pixels, top: int, height: int) -> Pixels:
        card = panel[self._px(top) : self._px(top + height), self._px(8) : -self._px(8)]
        paint.fill(card, Box(0, 0, card.shape[1], len(card)), paint.CARD)
        return card

    def _write(
        self,
        canvas: Pixels,
        words: str,
        size: int,
        xy: tuple[float, float],
        ink: paint.Colour,
        paper: paint.Colour = paint.CARD,
    ) -> None:
        paint.paste(canvas, paint.text(words, self._px(size), ink, paper), *map(self._px, xy))

    def _px(self, length: float) -> int:
        return round(length * self._scale)
