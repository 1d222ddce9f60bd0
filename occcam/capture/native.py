"""OpenCV's capture, set up to be quiet and thrifty."""

import ctypes
import os
from functools import cache

import cv2

from occcam.core.errors import OcccamError

MAX_PIXELS = 36_000_000
"""A little above 8K video."""


@cache
def prepare() -> None:
    cv2.setNumThreads(1)  # its pool spins between frames
    # The decoders' complaints about a damaged frame tell a user nothing.
    os.environ["OPENCV_FFMPEG_LOGLEVEL"] = "-8"
    cv2.setLogLevel(0)
    # libjpeg has no switch, and warns of every frame from some webcams. It writes to C's
    # `stderr` stream, so replacing that spares Python's own and that of child processes.
    libc = ctypes.CDLL(None)
    libc.fopen.restype = ctypes.c_void_p
    ctypes.c_void_p.in_dll(libc, "stderr").value = libc.fopen(os.devnull.encode(), b"we")


def open_with_ffmpeg(location: str, *, timeout: float = 0) -> cv2.VideoCapture:
    """A `pipe:`, from which a playlist can reach nothing else, or an RTSP URL."""
    prepare()
    protocol = location.partition(":")[0]
    os.environ["OPENCV_FFMPEG_CAPTURE_OPTIONS"] = (
        "rtsp_transport;tcp" if protocol.startswith("rtsp") else f"protocol_whitelist;{protocol}"
    )
    # More decoder threads would cost more CPU in all, and hold frames back.
    options = [cv2.CAP_PROP_N_THREADS, 1]
    for limit in (cv2.CAP_PROP_OPEN_TIMEOUT_MSEC, cv2.CAP_PROP_READ_TIMEOUT_MSEC):
        options += [limit, round(timeout * 1000)]
    capture = cv2.VideoCapture(location, cv2.CAP_FFMPEG, options)
    capture.set(cv2.CAP_PROP_ORIENTATION_AUTO, 1)
    return capture


def size_of(capture: cv2.VideoCapture) -> tuple[int, int]:
    return int(capture.get(cv2.CAP_PROP_FRAME_WIDTH)), int(capture.get(cv2.CAP_PROP_FRAME_HEIGHT))


def check_size(size_wh: tuple[int, int], name: str, refusal: type[OcccamError]) -> None:
    if size_wh[0] * size_wh[1] > MAX_PIXELS:
        raise refusal(
            f"{name} has frames of over {MAX_PIXELS // 10**6} megapixels; use a smaller size"
        )
