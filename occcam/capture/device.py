"""Streaming from a V4L2 camera."""

import os
from contextlib import suppress
from pathlib import Path

import cv2

from occcam.capture import cameras, native
from occcam.capture.cameras import Camera, Mode
from occcam.capture.faults import Busy, Lost
from occcam.capture.receiver import Connection
from occcam.capture.rivals import Rivals
from occcam.core.results import Pixels

MAX_FAILED_READS = 5
"""In a row. Each takes a second on a stalled camera, and no time on an unplugged one."""


class Device:
    """One camera, followed when it comes back under another number."""

    def __init__(self, source: str | None, size_wh: tuple[int, int], *, share: bool) -> None:
        self.address, self.name = source or "", source or "the camera"
        self.mode: Mode | None = None
        self._source, self._size_wh = source, size_wh
        self._stable_path: Path | None = None
        self._rivals, self._share = Rivals(), share

    def connect(self) -> Connection:
        self._give_way()
        capture = cv2.VideoCapture()
        try:
            mode = self.mode = self._open(capture)
        finally:
            self._rivals.overlook_opening()
        try:
            failures = 0
            while failures < MAX_FAILED_READS:
                failures = 0 if capture.grab() else failures + 1
                self._give_way()
                yield None if failures else lambda: _retrieve(capture, mode)
            raise Lost(f"{self.name} stopped sending pictures; plug it in again")
        finally:
            capture.release()
            self._rivals.overlook_closing()

    def _open(self, capture: cv2.VideoCapture) -> Mode:
        camera = self._find()
        self.address = self.name = str(camera.device)
        if self._share:
            self._rivals.watch(camera.device)
        cameras.check_free(camera)
        # A stalled read would otherwise hold the camera for 10 s.
        os.environ["OPENCV_VIDEOIO_V4L_SELECT_TIMEOUT"] = "1"
        if not capture.open(self.name, cv2.CAP_V4L2):
            cameras.check_free(camera)
            raise Lost(f"{self.name} offers no usable format; choose one from `occcam cameras`")
        if wanted := camera.best_mode(self._size_wh):
            capture.set(cv2.CAP_PROP_FOURCC, int.from_bytes(wanted.format.encode(), "little"))
            capture.set(cv2.CAP_PROP_FRAME_WIDTH, wanted.width)
            capture.set(cv2.CAP_PROP_FRAME_HEIGHT, wanted.height)
            capture.set(cv2.CAP_PROP_FPS, wanted.rate or 30)
        code = int(capture.get(cv2.CAP_PROP_FOURCC)).to_bytes(4, "little", signed=True)
        rate = max(capture.get(cv2.CAP_PROP_FPS), 0)
        mode = Mode(code.decode(errors="replace"), *native.size_of(capture), rate)
        if _is_jpeg(mode):
            capture.set(cv2.CAP_PROP_CONVERT_RGB, 0)
        return mode

    def _find(self) -> Camera:
        if self._stable_path:
            with suppress(Lost):
                return cameras.describe(self._stable_path)
        camera = cameras.find_camera(self._source)
        self._stable_path = self._stable_path or camera.stable_path
        return camera

    def _give_way(self) -> None:
        if self._rivals.want_it():
            raise Busy(f"another program wants {self.name}; watching goes on when it is done")


def _is_jpeg(mode: Mode) -> bool:
    return mode.format in ("MJPG", "JPEG")


def _retrieve(capture: cv2.VideoCapture, mode: Mode) -> "bytes | Pixels | None":
    with suppress(cv2.error, ValueError):  # a frame that was cut short
        found, content = capture.retrieve()
        if found and _is_jpeg(mode):
            return content.tobytes()
        if found:  # BGR3 comes as one long row
            pixels = content.reshape(mode.height, mode.width, -1)
            return pixels if pixels.shape[2] == 3 else cv2.cvtColor(pixels, cv2.COLOR_GRAY2BGR)
    return None
