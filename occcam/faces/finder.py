"""From a picture to the landmarks of the faces in it."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from occcam.core.results import Array, Box, Pixels
from occcam.faces.landmarks import Landmarks, square
from occcam.faces.networks import MESH_SIDE, Detection, Detector, Mesh
from occcam.faces.resampling import cut

SAME_PLACE = 0.5
"""Boxes that overlap by more than this hold one face."""
GONE = 0.0
"""At this presence or less, the mesh sees no face."""
SURE = 20.0
"""Covered faces, and printed skulls too, have a presence between `GONE` and this."""

_MARGIN = 1.5  # the mesh expects a quarter of a face's width on each side of it
_WHOLE = 1000  # pixels across: a larger picture is also searched in tiles
_ONE_ROW = 800  # and one whose short side is longer than this, in two rows of them
_MOST_ACROSS = 3.5
_BELIEVED = 1.05


class Finder:
    def __init__(self) -> None:
        self._near, self._far, self._mesh = Detector(near=True), Detector(near=False), Mesh()

    def find(self, pixels: Pixels) -> list[Landmarks]:
        """Every face in a still, the largest first."""
        whole, *tiles = windows(pixels)
        found = self.detect(pixels, whole, near=True)
        for window in (whole, *tiles):
            found += self.detect(pixels, window, near=False)
        faces, _ = self.examine(pixels, found, [])
        return sorted(faces, key=lambda face: -face.box.area)

    def detect(self, pixels: Pixels, window: Box, *, near: bool) -> list[Detection]:
        x, y, width, height = window
        found = (self._near if near else self._far)(pixels[y : y + height, x : x + width])
        return [
            replace(each, centre=each.centre + (x, y), eyes=each.eyes + (x, y)) for each in found
        ]

    def examine(
        self, pixels: Pixels, found: Iterable[Detection], known: Sequence[Box]
    ) -> tuple[list[Landmarks], list[Box]]:
        """Sort the detections outside `known` into faces and lookalikes."""
        faces: list[Landmarks] = []
        lookalikes: list[Box] = []
        for detection in sorted(found, key=lambda each: -each.score):
            taken = [*known, *(face.box for face in faces)]
            if among(detection.box, taken + lookalikes):
                continue
            region = square(detection.centre, _MARGIN * detection.side, detection.eyes, MESH_SIDE)
            face = self.fit(pixels, region)
            if face.presence > GONE - 4:  # a second fit, better framed, is worth its cost
                closer = self.refit(pixels, face)
                face = closer if closer.presence > GONE else face
            if not self.is_face(pixels, face):
                lookalikes.append(detection.box)
            elif not among(face.box, taken):
                faces.append(face)
        return faces, lookalikes

    def fit(self, pixels: Pixels, region: Array) -> Landmarks:
        points, presence = self._mesh(cut(pixels, region, (MESH_SIDE, MESH_SIDE)))
        return Landmarks(points - np.array([0.5, 0.5, 0], np.float32), presence).moved(region)

    def refit(self, pixels: Pixels, face: Landmarks) -> Landmarks:
        """The mesh, where a face was last seen."""
        return self.fit(pixels, face.region(MESH_SIDE, _MARGIN))

    def in_middle(self, portrait: Pixels, margin: float) -> Landmarks:
        """The upright face in the middle of a square that is `margin` faces wide."""
        side = len(portrait)
        region = square(
            np.full(2, side / 2), _MARGIN * side / margin, np.array([(0, 0), (1, 0)]), MESH_SIDE
        )
        return self.refit(portrait, self.fit(portrait, region))

    def is_face(self, pixels: Pixels, face: Landmarks) -> bool:
        """Where the mesh is in doubt, both detectors take a second look, upright and centred."""
        if not GONE < face.presence < SURE:
            return face.presence >= SURE
        belief = face.presence / (2 * SURE)
        looks = (self._near, 1.7, 1.0), *((self._far, margin, 1 / 3) for margin in (3.5, 5, 2.5))
        for detector, margin, weight in looks:
            side = detector.side
            found = detector(cut(pixels, face.region(side, margin), (side, side)))
            central = (
                each for each in found if np.abs(each.centre - side / 2).max() < side / margin / 2
            )
            belief += weight * max((each.score for each in central), default=0)
            if belief > _BELIEVED:
                return True
        return False


def windows(pixels: Pixels) -> list[Box]:
    """The whole picture and, if small faces would vanish in that, overlapping tiles of it."""
    height, width = pixels.shape[:2]
    whole = Box(0, 0, width, height)
    if max(width, height) <= _WHOLE:
        return [whole]
    short, long = sorted((width, height))
    side = math.ceil(max(short if short <= _ONE_ROW else short / 1.89, long / _MOST_ACROSS))
    return [whole] + [
        Box(x, y, across, down)
        for y, down in _spans(height, side)
        for x, across in _spans(width, side)
    ]


def _spans(length: int, side: int) -> list[tuple[int, int]]:
    """Starts and lengths of tiles that cover a length, and overlap by a small face or more."""
    if length < 1.1 * side:
        return [(0, length)]
    count = 1 + math.ceil((length - side) / (0.9 * side))
    return [(int(start), side) for start in np.linspace(0, length - side, count)]


def among(box: Box, others: Iterable[Box]) -> bool:
    return any(box.overlap(other) > SAME_PLACE for other in others)
