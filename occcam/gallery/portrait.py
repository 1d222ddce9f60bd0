"""The one picture that is kept of a person."""

from collections.abc import Sequence

import cv2
import numpy as np

from occcam.core.errors import OcccamError
from occcam.core.results import Box, Pixels
from occcam.faces.landmarks import Landmarks
from occcam.faces.resampling import cut

MARGIN = 2.0
"""A portrait is so many faces wide, upright, and centred on the face. Stored ones rely on it."""
PASSER_BY_SHARE = 0.6
"""A face narrower than this share of the largest is in the background."""

_SIDES_PX = 256, 512
_LEAST_WIDTH_PX = 24


def portrait_of(pixels: Pixels, faces: Sequence[Landmarks]) -> tuple[Pixels, Landmarks]:
    """A generous crop of the one face that is meant, and that face in it."""
    if not faces:
        raise OcccamError("no face was found; use a sharp, well-lit picture of one person")
    face, *others = faces
    box = face.box
    if crowd := sum(other.box.width > PASSER_BY_SHARE * box.width for other in others):
        raise OcccamError(f"{crowd + 1} faces were found; crop the picture to one person")
    if box.width < _LEAST_WIDTH_PX:
        raise OcccamError(f"the face is under {_LEAST_WIDTH_PX} pixels wide; use a larger picture")
    pixels = without_others(pixels, box, [each.box for each in faces])
    side = int(np.clip(round(MARGIN * max(box.width, box.height)), *_SIDES_PX))
    region = face.region(side, MARGIN)
    return cut(pixels, region, (side, side)), face.moved(cv2.invertAffineTransform(region))


def without_others(pixels: Pixels, subject: Box, everyone: Sequence[Box]) -> Pixels:
    """The picture with the other faces greyed out, so that none is kept or taken for this one."""
    if len(everyone) == 1:
        return pixels
    alone = pixels.copy()
    for box in everyone:
        alone[box.slices()] = 128
    alone[subject.slices()] = pixels[subject.slices()]
    return alone


def encoded(portrait: Pixels) -> bytes:
    return cv2.imencode(".jpg", portrait, [cv2.IMWRITE_JPEG_QUALITY, 95])[1].tobytes()


def decoded(jpeg: bytes) -> Pixels:
    pixels = cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_COLOR) if jpeg else None
    if pixels is None:
        raise OcccamError("a stored picture is damaged")
    return pixels
