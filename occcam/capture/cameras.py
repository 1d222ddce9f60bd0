"""Finding V4L2 cameras and what they offer, without streaming from them.

The requests and their layouts are those of the kernel's linux/videodev2.h.
"""

import errno
import fcntl
import itertools
import os
import struct
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from occcam.capture.faults import Busy, Fault, Lost

DEVICES = Path("/dev")
WANTED_SIZE = (640, 480)
SMOOTH_RATE = 24
# Cheapest to turn into pixels first; infrared cameras offer only grey.
FORMATS = ("YUYV", "UYVY", "NV12", "YU12", "MJPG", "JPEG", "RGB3", "BGR3", "GREY", "Y16 ")

_QUERYCAP = (0x80685600, "16s32s32s3I12x")
_ENUM_FMT = (0xC0405602, "3I32sI16x")
_REQBUFS = (0xC0145608, "3I8x")
_ENUM_FRAMESIZES = (0xC02C564A, "9I8x")
_ENUM_FRAMEINTERVALS = (0xC034564B, "7I24x")
_CAPTURE = _DISCRETE = _MMAP = 1


class Mode(NamedTuple):
    format: str
    width: int
    height: int
    rate: float

    def __str__(self) -> str:
        return f"{self.width}x{self.height} {self.format.strip()} at {self.rate:.3g} fps"


@dataclass(frozen=True)
class Camera:
    device: Path
    name: str
    bus: str
    modes: tuple[Mode, ...]

    @property
    def stable_path(self) -> Path:
        """A link that outlives renumbering. Those by id mix up a colour and an infrared sensor."""
        links = sorted(DEVICES.glob("v4l/by-path/*"))
        return next((link for link in links if link.resolve() == self.device), self.device)

    @property
    def is_grey(self) -> bool:
        return all(mode.format in ("GREY", "Y16 ") for mode in self.modes)

    def best_mode(self, size_wh: tuple[int, int] = WANTED_SIZE) -> Mode | None:
        """A smooth mode near the given size, in the format that costs least."""
        return min(
            (mode for mode in self.modes if mode.format in FORMATS),
            key=lambda mode: (
                mode.height < size_wh[1] * 0.7,
                -min(mode.rate, SMOOTH_RATE),
                abs(mode.width - size_wh[0]) + abs(mode.height - size_wh[1]),
                FORMATS.index(mode.format),
                abs(mode.rate - 30),
            ),
            default=None,
        )


def list_cameras() -> list[Camera]:
    """The cameras that may be opened, without nodes that carry only metadata; colour first."""
    cameras = []
    for node in _nodes():
        with suppress(Fault):
            cameras.append(describe(node))
    return sorted(cameras, key=lambda camera: camera.is_grey)


def find_camera(source: str | None) -> Camera:
    """The camera with that index or path, else the first. Raises Lost with the cause and fix."""
    if source is not None:
        return describe(DEVICES / f"video{source}" if source.isdecimal() else Path(source))
    if cameras := list_cameras():
        return cameras[0]
    for node in _nodes():
        with _opened(node):  # says why, if it is closed to this user
            pass
    raise Lost("no camera was found; plug one in, or give --source a video file or URL")


def describe(path: Path) -> Camera:
    with _opened(path) as device:
        found = _ask(device, _QUERYCAP, b"", b"", b"", 0, 0, 0)
        if not found or not found[5] & _CAPTURE:
            raise Lost(f"{path} is not a camera; choose one from `occcam cameras`")
        name, bus = (text.partition(b"\0")[0].decode(errors="replace") for text in found[1:3])
        return Camera(path.resolve(), name, bus, tuple(_modes(device)))


def check_free(camera: Camera) -> None:
    """Raise Busy if another program streams from the camera. Asking for no buffers claims none."""
    with _opened(camera.device) as device:
        _ask(device, _REQBUFS, 0, _CAPTURE, _MMAP)


def _nodes() -> list[Path]:
    return sorted(DEVICES.glob("video[0-9]*"), key=lambda path: (len(path.name), path.name))


@contextmanager
def _opened(path: Path) -> Iterator[int]:
    try:
        # Read-only, which tells a running daemon that this is a mere query.
        device = os.open(path, os.O_RDONLY | os.O_NONBLOCK | os.O_NOCTTY)
        try:
            yield device
        finally:
            os.close(device)
    except PermissionError:
        raise Lost(
            f"no permission to open {path}; run `sudo usermod -aG video $USER` and log in again"
        ) from None
    except OSError as error:
        if error.errno == errno.EBUSY:
            raise Busy(f"{path} is in use by another program; close that program") from None
        raise Lost(
            f"there is no camera at {path}; plug it in, or choose one from `occcam cameras`"
        ) from None


def _ask(device: int, request: tuple[int, str], *fields: Any) -> tuple[Any, ...] | None:
    """The structure as the driver filled it in, or None if it has no answer."""
    number, layout = request
    try:
        return struct.unpack(layout, fcntl.ioctl(device, number, struct.pack(layout, *fields)))
    except OSError as error:
        if error.errno in (errno.EINVAL, errno.ENOTTY):
            return None
        raise


def _enumerate(device: int, request: tuple[int, str], *fields: Any) -> Iterator[Any]:
    return itertools.takewhile(bool, (_ask(device, request, n, *fields) for n in range(256)))


def _modes(device: int) -> Iterator[Mode]:
    for *_, code in _enumerate(device, _ENUM_FMT, _CAPTURE, 0, b"", 0):
        name = code.to_bytes(4, "little").decode(errors="replace")
        for _, _, kind, *size in _enumerate(device, _ENUM_FRAMESIZES, code, *[0] * 7):
            width, height = size[:2] if kind == _DISCRETE else _nearest_in_range(*size)
            intervals = _enumerate(device, _ENUM_FRAMEINTERVALS, code, width, height, 0, 0, 0)
            for rate in [frames / max(seconds, 1) for *_, seconds, frames in intervals] or [0]:
                yield Mode(name, width, height, rate)


def _nearest_in_range(*limits: int) -> tuple[int, int]:
    narrowest, widest, _, lowest, highest, _ = limits
    width, height = WANTED_SIZE
    return min(max(width, narrowest), widest), min(max(height, lowest), highest)
