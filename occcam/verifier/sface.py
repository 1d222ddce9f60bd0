"""The optional second opinion: SFace, a deep network, run through OpenCV."""

from pathlib import Path

import cv2
import numpy as np

from occcam.core.errors import OcccamError
from occcam.core.results import Array, Pixels

SIDE = 112
EMBEDDING = 128
# Where SFace was trained to find the eyes, the tip of the nose and the corners of the mouth.
POINTS = np.array([(38.29, 51.70), (73.53, 51.50), (56.03, 71.74), (41.55, 92.37), (70.73, 92.20)])


class Verifier:
    def __init__(self, path: Path) -> None:
        try:
            self._net = cv2.FaceRecognizerSF.create(str(path), "")
        except cv2.error:
            raise OcccamError(
                f"{path} is missing or damaged; run `occcam verifier install`"
            ) from None

    def __call__(self, crop: Pixels) -> Array:
        """A unit vector for a face that is aligned to `POINTS`."""
        embedding = self._net.feature(crop).ravel()
        unit: Array = embedding / np.linalg.norm(embedding)
        return unit
