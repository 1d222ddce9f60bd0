"""Video files, frame by frame, on their own timeline."""

import itertools
import logging
import time
from collections.abc import Iterator
from pathlib import Path

import av
from av.video.reformatter import VideoReformatter

from occcam.capture import native
from occcam.capture.planar import PlanarFrame
from occcam.core.errors import OcccamError
from occcam.core.results import Frame

USUAL_RATE = 25.0
MAX_DAMAGED_FRAMES = 100
"""In a row."""
_OPTIONS = {
    "protocol_whitelist": "file",  # a playlist must not reach the network
    "fflags": "-genpts",  # made-up stamps come out of order in an AVI file
}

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
        unplayable = OcccamError(f"{path} is not a video, or is damaged; give one that plays")
        try:
            self._file = av.open(f"file:{path}", options=_OPTIONS, metadata_errors="ignore")
        except av.FFmpegError:
            raise unplayable from None
        stream = self._file.streams.best("video")  # not the cover picture
        if not isinstance(stream, av.VideoStream) or (decoder := stream.codec_context) is None:
            raise unplayable
        if decoder.name == "ansi":  # FFmpeg would play a text file as a terminal
            raise unplayable
        native.check_size((stream.width, stream.height), str(path), OcccamError)
        decoder.options["max_pixels"] = str(native.MAX_PIXELS)  # should frames grow later
        decoder.thread_count = 1  # more would cost more CPU in all
        pictures = self._decoded(stream)
        if (first := next(pictures, None)) is None:
            raise unplayable
        self._pictures = itertools.chain([first], pictures)
        rate = float(stream.guessed_rate or 0)
        self.rate = rate if 0 < rate < 1000 else USUAL_RATE
        seconds = (self._file.duration or 0) / av.time_base
        self.count = stream.frames or round(seconds * self.rate) or None
        """As the file claims; one that was cut off has fewer."""

    def __iter__(self) -> Iterator[Frame]:
        start, converter = time.time(), VideoReformatter()
        now, origin, last_stamp = start - 1 / self.rate, 0.0, None
        for picture in self._pictures:
            ticks = picture.dts if picture.pts is None else picture.pts
            if ticks is None or picture.time_base is None:
                now += 1 / self.rate
            else:
                stamp = ticks * float(picture.time_base)
                if last_stamp is None or not -1 < stamp - last_stamp < 86_400:  # files were joined
                    origin = now + 1 / self.rate - stamp
                now, last_stamp = max(now, origin + stamp), stamp  # stamps may repeat
            yield PlanarFrame(picture, now, converter)
        if self.count and now - start < 0.9 * self.count / self.rate - 1:
            logger.warning("the video ends early, after %.0f s; it may be cut off", now - start)

    def close(self) -> None:
        self._file.close()

    def _decoded(self, stream: av.VideoStream) -> Iterator[av.VideoFrame]:
        failures = 0
        while failures < MAX_DAMAGED_FRAMES:
            try:
                for picture in self._file.decode(stream):
                    failures = 0
                    yield picture
                return
            except (av.FFmpegError, IndexError):  # PyAV trips on a stream that begins midway
                failures += 1
