"""Video files, frame by frame, on their own timeline."""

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
        # An absolute path, since FFmpeg takes what precedes a colon for a protocol.
        self._capture = native.open_with_ffmpeg(str(path.absolute()))
        native.check_size(native.size_of(self._capture), str(path), OcccamError)
        self._first = self._read()
        if self._first is None:
            raise OcccamError(f"{path} is not a video, or is damaged; give one that plays")
        rate, count = map(self._capture.get, (cv2.CAP_PROP_FPS, cv2.CAP_PROP_FRAME_COUNT))
        self.rate = rate if 0 < rate < 1000 else USUAL_RATE
        self.count = int(count) if count > 0 else None
        """As the file claims; one that was cut off has fewer."""

    def __iter__(self) -> Iterator[Frame]:
        pixels, now, stamp = self._first, time.time(), self._stamp()
        while pixels is not None:
            yield Frame(pixels, now)
            pixels, before, stamp = self._read(), stamp, self._stamp()
            # Stamps may be missing, repeat, or start again where files were joined.
            now += stamp - before if 0 < stamp - before < 86_400 else 1 / self.rate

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
