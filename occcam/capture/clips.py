"""Video files, frame by frame, on their own timeline."""

import logging
import time
from collections.abc import Iterator
from pathlib import Path

import cv2

from occcam.capture import native
from occcam.errors import OcccamError
from occcam.results import Frame, Pixels

USUAL_RATE = 25.0
MAX_DAMAGED_FRAMES = 100
"""In a row. OpenCV reports a damaged frame just as it does the end."""

logger = logging.getLogger(__name__)


class Clip:
    """A video file whose first frame is taken to be now. Iterate over it once."""

    def __init__(self, path: Path) -> None:
        try:
            if not path.is_fifo():  # a pipe can be opened only once
                path.open("rb").close()
        except OSError as error:
            raise OcccamError(
                f"cannot read {path} ({error.strerror}); give a video file, a camera or a URL"
            ) from None
        self._capture = native.open_with_ffmpeg(f"file:{path}")
        native.check_size(native.size_of(self._capture), str(path), OcccamError)
        self._first = self._read()
        # FFmpeg would play a text file as a terminal.
        codec = self._capture.get(cv2.CAP_PROP_FOURCC)
        if self._first is None or codec == int.from_bytes(b"ansi", "little"):
            raise OcccamError(f"{path} is not a video, or is damaged; give one that plays")
        rate, count = map(self._capture.get, (cv2.CAP_PROP_FPS, cv2.CAP_PROP_FRAME_COUNT))
        self.rate = rate if 0 < rate < 1000 else USUAL_RATE
        self.count = int(count) if count > 0 else None
        """As the file claims; one that was cut off has fewer."""

    def __iter__(self) -> Iterator[Frame]:
        pixels, last_stamp = self._first, self._stamp()
        start = now = time.time()
        origin = start - last_stamp
        while pixels is not None:
            yield Frame(pixels, now)
            pixels, stamp = self._read(), self._stamp()
            if stamp and not -1 < stamp - last_stamp < 86_400:  # where files were joined
                origin = now + 1 / self.rate - stamp
            # Stamps may also be missing, or repeat.
            now = max(now, origin + stamp) if stamp else now + 1 / self.rate
            last_stamp = stamp or last_stamp
        if self.count and now - start < 0.9 * self.count / self.rate - 1:
            logger.warning("the video ends early, after %.0f s; it may be cut off", now - start)

    def close(self) -> None:
        self._capture.release()

    def _read(self) -> Pixels | None:
        for _ in range(MAX_DAMAGED_FRAMES):
            found, pixels = self._capture.read()
            if found:
                return pixels
        return None

    def _stamp(self) -> float:
        return self._capture.get(cv2.CAP_PROP_POS_MSEC) / 1000
