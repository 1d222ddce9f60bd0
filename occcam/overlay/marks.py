"""What is drawn on the picture itself: boxes, names, and the rows that are hidden."""

from collections.abc import Sequence
from functools import lru_cache

import cv2
import numpy as np

from occcam.core.names import shown
from occcam.core.results import Array, Box, Face, Mask, Pixels, Verdict
from occcam.overlay import paint

_POINTS_A_ROW = 4
_SUBPIXEL_BITS = 4
_NAMELESS = {Verdict.STRANGER: paint.UNKNOWN, Verdict.SCENERY: paint.SCENERY}


def mark_faces(canvas: Pixels, faces: Sequence[Face], scale: float = 1.0) -> None:
    """Draw on a canvas that shows the faces' frame at the given scale."""
    size = max(min(canvas.shape[:2]) // 32, 11)
    boxes = [Box(*(round(value * scale) for value in face.box)) for face in faces]
    for face, box in zip(faces, boxes, strict=True):
        shade_rows(canvas, face.mask_strings, face.grid * scale, oval=True)
        paint.brackets(canvas, box, colour_of(face), weight=size // 5)
    for face, box in zip(faces, boxes, strict=True):
        widest = max(box.width - 3 * size, 9 * size) // size * size
        name = paint.text(title_of(face), size, paint.PANEL, colour_of(face), widest)
        label = np.hstack([name, paint.text(score_of(face), size, paint.BRIGHT, paint.PANEL)])
        above, below = box.y - len(label) - size // 3, box.y + box.height + size // 3
        if above < 0:
            above, below = below, below + len(label)
        paint.paste(canvas, label, box.x + (box.width - label.shape[1]) // 2, above)
        if face.reason:
            why = paint.text(face.reason, size * 5 // 6, paint.BRIGHT, paint.PANEL, len(canvas[0]))
            paint.paste(canvas, why, box.x + (box.width - why.shape[1]) // 2, below)


def colour_of(face: Face) -> paint.Colour:
    return paint.KNOWN if face.name else _NAMELESS.get(face.verdict, paint.UNCLEAR)


def title_of(face: Face) -> str:
    return shown(face.name) if face.name else face.verdict.value


def score_of(face: Face) -> str:
    """The score against the threshold for a name, such as `6.1 ≥ 3.2`."""
    if not face.threshold:  # it has not been matched yet
        return "…"
    score, threshold = round(face.score, 1), round(face.threshold, 1)
    return f"{score:z.1f} {'≥' if score >= threshold else '<'} {threshold:.1f}"


def shade_rows(canvas: Pixels, mask: Mask, grid: Array, *, oval: bool = False) -> None:
    """Tint the occluded rows, where `grid` says that the aligned face lies on the canvas."""
    hidden = np.array([cell == "1" for cell in "".join(mask)])
    if not hidden.any():
        return
    weights = _outline_weights(len(mask), len(mask[0]), grid.shape[:2], oval)
    outlines = weights[hidden] @ grid.reshape(-1, 2)
    corner = np.maximum(outlines.min(axis=(0, 1)), 0).astype(int)
    right, bottom = np.maximum(outlines.max(axis=(0, 1)) + 2, 0).astype(int)
    region = canvas[corner[1] : bottom, corner[0] : right]
    if region.size:
        tinted = region.copy()
        for outline in ((outlines - corner) * 2**_SUBPIXEL_BITS).astype(np.int32):
            cv2.fillConvexPoly(tinted, outline, paint.SHADE, cv2.LINE_AA, _SUBPIXEL_BITS)
        cv2.addWeighted(tinted, 0.55, region, 0.45, 0, dst=region)


@lru_cache(maxsize=8)
def _outline_weights(strips: int, rows: int, grid_shape: tuple[int, int], oval: bool) -> Array:
    """Each mask cell's outline as weights on the grid's points: cells x outline x points."""
    along = np.linspace(0, 1, _POINTS_A_ROW)
    strip, row = np.indices((strips, rows)).reshape(2, -1, 1)
    x = (strip + np.concatenate([along, along[::-1]])) / strips
    y = (row + np.repeat([0.28, 0.72], _POINTS_A_ROW)) / rows
    if oval:  # the aligned picture's corners lie beside the temples and the chin
        reach = np.sqrt(1 - np.abs((y - 0.42) / 0.62) ** 3) / 2
        x = x.clip(0.5 - reach, 0.5 + reach)
    down, across = (
        np.maximum(1 - np.abs(share[..., None] * (count - 1) - np.arange(count)), 0)
        for share, count in zip((y, x), grid_shape, strict=True)
    )
    weights: Array = down[..., :, None] * across[..., None, :]
    return weights.reshape(*x.shape, -1)
