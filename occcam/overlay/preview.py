"""What a person sees while being enrolled: a mirror, a ring that fills, and what to do."""

from collections.abc import Sequence

import cv2
import numpy as np

from occcam.core.results import Face, Pixels
from occcam.overlay import paint
from occcam.overlay.canvas import place, stage_size, write_caption
from occcam.overlay.marks import shade_rows


def draw_preview(
    pixels: Pixels, faces: Sequence[Face], advice: str, progress: float, *, good: bool
) -> Pixels:
    """The mirrored frame, with the largest face's ring filled to `progress`, from 0 to 1."""
    width, height = stage_size(pixels)
    stage = np.zeros((height, width, 3), np.uint8)
    scale = place(pixels, stage)
    for face in faces:
        shade_rows(stage, face.mask_strings, face.grid * scale, oval=True)
    cv2.flip(stage, 1, dst=stage)
    colour, weight = paint.KNOWN if good else paint.UNKNOWN, height // 240
    for index, face in enumerate(sorted(faces, key=lambda face: -face.box.width)):
        x, y, across, down = (value * scale for value in face.box)
        centre = (round(width - x - across / 2), round(y + down * 0.45))
        axes = (round(across * 0.72), round(down * 0.78))
        cv2.ellipse(stage, centre, axes, 0, 0, 360, colour, weight // 2, cv2.LINE_AA)
        if progress and not index:
            end = 360 * progress - 90
            cv2.ellipse(stage, centre, axes, 0, -90, end, paint.KNOWN, 3 * weight, cv2.LINE_AA)
    write_caption(stage, advice, colour)
    return stage


def draw_portrait(portrait: Pixels, caption: str, like: Pixels) -> Pixels:
    """The picture that was kept, in the middle of a preview as large as `like`."""
    stage = np.full_like(like, paint.PANEL)
    height, width = stage.shape[:2]
    side = min(height * 4 // 5, width)
    paint.paste(stage, cv2.resize(portrait, (side, side)), (width - side) // 2, height // 25)
    write_caption(stage, caption, paint.KNOWN)
    return stage
