"""A video's frames as its decoder leaves them: brightness and colour in planes of their own."""

from functools import cache, cached_property
from typing import Any

import cv2
import numpy as np
from av import VideoFrame
from av.video.reformatter import ColorRange, VideoReformatter

from occcam.core.results import Array, Box, Frame, Pixels, resized

_FORMATS = {f"yuv{jpeg}{sampling}p" for jpeg in ("", "j") for sampling in (420, 422, 444)}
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

    def resized(self, box: Box, size_wh: tuple[int, int]) -> Pixels:
        picture = self._picture
        if picture.format.name not in _FORMATS or self._width != picture.width:
            return super().resized(box, size_wh)
        brightness, *colours = self._planes
        # A colour plane has a value for every pixel or for every second one, across and down.
        down, across = (
            1 + (a > b) for a, b in zip(brightness.shape, colours[0].shape, strict=True)
        )
        x, y, width, height = box
        part = np.s_[y // down : -(-(y + height) // down), x // across : -(-(x + width) // across)]
        planes = [brightness[y : y + height, x : x + width], *(each[part] for each in colours)]
        small = cv2.merge([resized(each, size_wh) for each in planes])
        return cv2.transform(small, _to_bgr(picture.colorspace, picture.color_range))

    @cached_property
    def _planes(self) -> list[Array]:
        planes: Any = self._picture.planes  # their stubs lack the buffer protocol
        return [
            self._upright(np.ndarray((it.height, it.width), np.uint8, it, 0, (it.line_size, 1)))
            for it in planes
        ]

    def _upright(self, values: Array) -> Array:
        return cv2.rotate(values, _ROTATIONS[self._turns]) if self._turns else values


@cache
def _to_bgr(matrix_number: int, colour_range: int) -> Array:
    red, blue = _SHARES[matrix_number]
    brightness = np.array([blue, 1 - red - blue, red])
    differences = (np.eye(3)[::2] - brightness) / [[2 - 2 * blue], [2 - 2 * red]]
    black, spans = (0, [255] * 3) if colour_range == ColorRange.JPEG else (16, [219, 224, 224])
    matrix = np.linalg.inv(np.vstack([brightness, differences])) * 255 / spans
    return np.column_stack([matrix, -matrix @ (black, 128, 128)])
