"""Drawn pictures and video, as files that only their owner can read."""

from collections.abc import Iterable, Iterator
from pathlib import Path

import cv2

from occcam.core.errors import OcccamError
from occcam.core.files import private_file, write_private
from occcam.core.quiet import native_log_hidden
from occcam.core.results import Frame, Pixels

PICTURE_SUFFIXES = (".jpg", ".jpeg", ".png", ".webp", ".bmp", ".tif", ".tiff")
CODECS = {".mp4": "mp4v", ".mov": "mp4v", ".mkv": "mp4v", ".avi": "MJPG", ".webm": "VP80"}
_LONGEST_STILL_S = 2.0


def save_picture(path: Path, pixels: Pixels) -> None:
    """In the format that the name ends in, which is one of `PICTURE_SUFFIXES`."""
    write_private(path, cv2.imencode(path.suffix, pixels)[1].tobytes())


def save_video(path: Path, pictures: Iterable[Pixels], fps: float) -> None:
    """Write pictures of one size. If they end in an error or Ctrl-C, keep those that came."""
    if path.suffix.lower() not in CODECS:
        raise OcccamError(f"cannot write {path}: a video's name must end in {', '.join(CODECS)}")
    codec = cv2.VideoWriter.fourcc(*CODECS[path.suffix.lower()])
    writer, count, cut_short = cv2.VideoWriter(), 0, None
    with private_file(path) as draft:
        try:
            for pixels in pictures:
                if not count:
                    with native_log_hidden():
                        writer.open(str(draft), cv2.CAP_FFMPEG, codec, fps, pixels.shape[1::-1])
                writer.write(pixels)
                count += 1
        except (OcccamError, KeyboardInterrupt) as error:
            if not count:
                raise
            cut_short = error
        finally:
            writer.release()
        # OpenCV reports no failure to write.
        with native_log_hidden():
            written = cv2.VideoCapture(str(draft), cv2.CAP_FFMPEG).get(cv2.CAP_PROP_FRAME_COUNT)
        if written < max(count - 1, 1):
            raise OcccamError(f"cannot write {path}: the video came out short; is the disk full?")
    if cut_short:
        raise cut_short


def at_steady_rate(frames: Iterable[Frame], fps: float) -> Iterator[Pixels]:
    """Repeat or drop live frames, so that a video of them plays at the speed of life."""
    due = float("-inf")
    for frame in frames:
        if frame.time - due > _LONGEST_STILL_S:
            due = frame.time
        while due <= frame.time + 0.5 / fps:
            yield frame.pixels
            due += 1 / fps
