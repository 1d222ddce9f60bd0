"""A camera or stream that is opened again whenever it fails, and that says what is wrong."""

import io
import time
from functools import lru_cache

import cv2
import numpy as np
from PIL import JpegImagePlugin

from occcam.capture import cameras, native, sources
from occcam.capture.device import Device
from occcam.capture.faults import Dark, Fault, Lost
from occcam.capture.receiver import Receiver, Shot, clock
from occcam.capture.streams import Stream
from occcam.core.results import Frame, Pixels

# Seconds.
START_TIME = 8.0
STALL_TIME = 5.0
FREEZE_TIME = 3.0
DARK_TIME = 2.0
RETRY_TIME = 1.0
RELEASE_TIME = 1.1

DARK_LEVEL, LIT_LEVEL = 24, 30
"""Of 255. Two levels, so that dusk does not flap."""
MAX_STUCK_READERS = 3


class Live:
    """Nothing is opened until the first read, and a read after `close` opens it again."""

    def __init__(
        self,
        source: str | None,
        size_wh: tuple[int, int] = cameras.WANTED_SIZE,
        *,
        share: bool = False,
    ) -> None:
        """With `share`, a camera is given up whenever another program opens it."""
        native.prepare()
        self.origin = (
            Stream(source)
            if source and sources.is_url(source)
            else Device(source, size_wh, share=share)
        )
        self.fault: Fault | None = None
        """Why there is nothing to see. It lasts until a good frame comes."""
        self._receiver: Receiver | None = None
        self._stopped: list[Receiver] = []
        self._retry_at = self._stalled_at = self._taken_at = 0.0
        self._dark_frames, self._dark_since = 0, 0.0
        self._previous: Pixels | None = None
        self._unchanged_for = 0.0

    def first(self) -> Frame:
        """Wait for a good frame, or raise the fault that stands in its way."""
        while not (frame := self.read()):
            if self.fault:
                raise self.fault
        return frame

    def read(self, interval: float = 0, timeout: float = 0.3) -> Frame | None:
        """The newest good frame at least `interval` after the last, if one comes in time."""
        receiver = self._receiver or self._reconnect(timeout)
        if receiver is None:
            return None
        if self._dark_frames:  # an infrared camera lights only every other frame
            interval = 0.5 if self._dark_frames % 3 == 0 and self.fault else 0
        try:
            shot = receiver.take(self._taken_at + interval, timeout)
            frame = shot and self._examine(shot)
            if not frame and clock() > self._stalled_at:
                cause = "is frozen" if self._unchanged_for > FREEZE_TIME else "sends no pictures"
                raise Lost(f"{self.origin.name} {cause}; check the camera and its connection")
        except Fault as fault:
            self.close(patience=0)
            # Its traceback would keep the connection's buffers.
            self.fault = fault.with_traceback(None)
            self._retry_at = clock() + RETRY_TIME
            return None
        return frame

    def close(self, patience: float = RELEASE_TIME) -> None:
        if self._receiver:
            self._receiver.stop(patience)
            self._stopped.append(self._receiver)
        self._receiver = self.fault = None
        self._dark_frames = 0

    def _reconnect(self, timeout: float) -> Receiver | None:
        self._stopped = [receiver for receiver in self._stopped if receiver.alive]
        wait = self._retry_at - clock()
        if len(self._stopped) >= MAX_STUCK_READERS:
            wait = timeout
        if wait > 0:
            time.sleep(min(wait, timeout))
            return None
        self._receiver = Receiver(self.origin.connect())
        self._stalled_at = clock() + START_TIME
        return self._receiver

    def _examine(self, shot: Shot) -> Frame | None:
        elapsed, self._taken_at = shot.time - self._taken_at, shot.time
        content = shot.content
        pixels = decode(content, self.origin.name) if isinstance(content, bytes) else content
        if pixels is None:
            return None
        dark = self._is_dark(pixels)
        if not dark and self._is_frozen(pixels, elapsed):
            return None
        self._stalled_at = clock() + STALL_TIME
        if dark:
            return None
        self.fault = None
        return Frame(pixels, shot.time)

    def _is_dark(self, pixels: Pixels) -> bool:
        sample = pixels[:: len(pixels) // 32 + 1, :: pixels.shape[1] // 32 + 1]
        level = LIT_LEVEL if isinstance(self.fault, Dark) else DARK_LEVEL
        # A few bright pixels are noise, or a caption that the camera adds.
        if np.count_nonzero(sample > level) > 0.02 * sample.size:
            self._dark_frames = 0
            return False
        if not self._dark_frames:
            self._dark_since = self._taken_at
        self._dark_frames += 1
        if self._taken_at - self._dark_since > DARK_TIME:
            self.fault = Dark(f"{self.origin.name} is dark; open its shutter, or turn on a light")
        return True

    def _is_frozen(self, pixels: Pixels, elapsed: float) -> bool:
        """A sensor's noise makes every real frame differ from the last."""
        previous, self._previous = self._previous, pixels
        middle = len(pixels) // 2
        same = (
            previous is not None
            and np.array_equal(previous[middle : middle + 1], pixels[middle : middle + 1])
            and np.array_equal(previous, pixels)
        )
        self._unchanged_for = self._unchanged_for + min(elapsed, 1) if same else 0
        return self._unchanged_for > FREEZE_TIME


def decode(jpeg: bytes, name: str) -> Pixels | None:
    """None for a damaged frame, of which OpenCV would return a part."""
    scan = jpeg.rfind(b"\xff\xda")
    if jpeg.rfind(b"\xff\xd9") <= scan:  # no end after the last scan
        return None
    try:
        size_wh = _size_in(jpeg[: scan + 2 + int.from_bytes(jpeg[scan + 2 : scan + 4])])
    except (SyntaxError, OSError, ValueError):
        return None
    native.check_size(size_wh, name, Lost)
    return cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_COLOR)


@lru_cache(maxsize=1)
def _size_in(header: bytes) -> tuple[int, int]:
    """Most cameras give every frame the same header, which costs half as much as the rest."""
    return JpegImagePlugin.JpegImageFile(io.BytesIO(header)).size
