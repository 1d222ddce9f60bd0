"""A video's frames as its decoder leaves them: brightness and colour in planes of their own."""

from functools import cache, cached_property

import cv2
import numpy as np
from av import VideoFrame
from av.video.reformatter import ColorRange, VideoReformatter

from occcam.core.results import Array, Frame, Pixels, Resampler

_FORMATS = {f"yuv{jpeg}{sampling}p" for jpeg in ("", "j") for sampling in (420, 422, 444)}
_SMALL = 300_000  # pixels that are quicker to convert whole than to resample plane by plane
_BT601 = 6
# The shares of red and blue in brightness, by ITU-T H.273's number for a matrix.
_SHARES = {1: (0.2126, 0.0722), _BT601: (0.299, 0.114), 9: (0.2627, 0.0593)}
_ROTATIONS = {1: cv2.ROTATE_90_COUNTERCLOCKWISE, 2: cv2.ROTATE_180, 3: cv2.ROTATE_90_CLOCKWISE}


class PlanarFrame(Frame):
    """Converting all of a large frame would cost half as much again as following a face in it."""

    def __init__(
        self, picture: VideoFrame, time: float, converter: VideoReformatter, stretch: float
    ) -> None:
        """`stretch` is a pixel's width over its height. The frame's own pixels are square."""
        self._picture, self.time, self._converter = picture, time, converter
        self._width = max(round(picture.width * stretch), 1)
        self._turns = round(picture.rotation / 90) % 4
        if picture.colorspace not in _SHARES:  # FFmpeg refuses to convert some that are rare
            picture.colorspace = _BT601

    @cached_property
    def pixels(self) -> Pixels:  # type: ignore[override]
        converted = self._converter.reformat(self._picture, self._width, format="bgr24", threads=1)
        return self._upright(converted.to_ndarray())

    @property
    def size_wh(self) -> tuple[int, int]:
        width, height = self._width, self._picture.height
        return (height, width) if self._turns % 2 else (width, height)

    def resampled(self, resample: Resampler) -> Pixels:
        picture, (width, height) = self._picture, self.size_wh
        if width * height <= _SMALL or picture.format.name not in _FORMATS:
            return super().resampled(resample)
        small = [
            resample(each, (each.shape[1] / width, len(each) / height)) for each in self._planes
        ]
        full_range = picture.color_range == ColorRange.JPEG
        return cv2.transform(cv2.merge(small), _to_bgr(picture.colorspace, full_range))

    @cached_property
    def _planes(self) -> list[Array]:
        return [self._upright(np.from_dlpack(plane)) for plane in self._picture.planes]

    def _upright(self, values: Array) -> Array:
        return cv2.rotate(values, _ROTATIONS[self._turns]) if self._turns else values


@cache
def _to_bgr(matrix_number: int, full_range: bool) -> Array:
    red, blue = _SHARES[matrix_number]
    brightness = np.array([blue, 1 - red - blue, red])
    differences = (np.eye(3)[::2] - brightness) / [[2 - 2 * blue], [2 - 2 * red]]
    black, spans = (0, [255] * 3) if full_range else (16, [219, 224, 224])
    matrix = np.linalg.inv(np.vstack([brightness, differences])) * 255 / spans
    return np.column_stack([matrix, -matrix @ (black, 128, 128)])
