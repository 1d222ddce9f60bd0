"""Following a face by optical flow, at a tenth of the mesh's cost."""

import cv2
import numpy as np

from occcam.faces.landmarks import Landmarks
from occcam.faces.resampling import chain, cut
from occcam.results import Array, Pixels

_SIDE = 56
_ALIKE = 12  # grey levels, where the mean detail is 20
_POINTS = np.mgrid[14:43:7, 12:45:8].reshape(2, -1).T.astype(np.float32)
_FLOW = {
    "winSize": (11, 11),
    "maxLevel": 1,
    "criteria": (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 6, 0.03),
}


class Follower:
    """Measures every frame against the one that the mesh saw, so errors do not add up."""

    def __init__(self, pixels: Pixels, face: Landmarks) -> None:
        self._region = face.region(_SIDE, 1.1)
        self._from_start = cv2.invertAffineTransform(self._region)
        self._start = self._view(pixels)

    def follow(self, pixels: Pixels) -> tuple[Array, float]:
        """The face's movement since the start, and the share of it that moved as one."""
        found, _, change = cv2.calcOpticalFlowPyrLK(
            self._start, self._view(pixels), _POINTS, None, **_FLOW
        )  # type: ignore[call-overload]
        step, agree = cv2.estimateAffinePartial2D(
            _POINTS, found, ransacReprojThreshold=0.6, maxIters=20, refineIters=2
        )
        share = 0.0
        if step is not None:
            self._region = chain(self._region, step)
            share = np.count_nonzero(agree & (change < _ALIKE)) / len(_POINTS)
        return chain(self._region, self._from_start), share

    def _view(self, pixels: Pixels) -> Array:
        view = cut(pixels, self._region, (_SIDE, _SIDE), rough=True)
        grey = cv2.cvtColor(view, cv2.COLOR_BGR2GRAY)
        # Fine detail at one contrast: neither exposure nor the colour of skin then matters.
        detail = cv2.subtract(grey, cv2.blur(grey, (11, 11)), dtype=cv2.CV_16S)
        spread = cv2.norm(detail[12:44, 12:44], cv2.NORM_L1) / 32**2
        return cv2.convertScaleAbs(detail, alpha=20 / (spread + 0.5), beta=128)
