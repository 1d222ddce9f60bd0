"""Asking a V4L2 camera what it offers, and streaming from it.

The requests and their layouts are those of the kernel's linux/videodev2.h on 64-bit machines.
OpenCV's capture is no substitute, as it cannot let go of a camera while it waits for a frame.
"""

import errno
import fcntl
import itertools
import mmap
import os
import select
import struct
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np

from occcam.capture import frames
from occcam.capture.camera import WANTED_SIZE, Camera, Mode
from occcam.capture.faults import Busy, Lost
from occcam.capture.receiver import clock
from occcam.core.results import Frame

BUFFERS = 2
"""A driver drops the frames for which it has no buffer, so with few, skipped frames cost little."""
STALE_S = 0.05
"""After a longer rest, the frames that are waiting are passed over for the next."""
IO_MC = 0x20000000
"""The capability of a node that is one part of a pipeline, as on Intel's IPU6, and no camera."""

_BUFFER = "4I44x2I4xI12x"  # index, type, bytes used, flags, memory, offset, length
_QUERYCAP = (0x80685600, "16x32s32x8xI12x")  # name, this node's capabilities
_ENUM_FMT = (0xC0405602, "2I4x32x4s16x")  # index, type, format
_ENUM_FRAMESIZES = (0xC02C564A, "I4s7I8x")  # index, format, kind, a size or a range
_ENUM_FRAMEINTERVALS = (0xC034564B, "I4s2I4x2I24x")  # index, format, size, seconds, frames
_S_FMT = (0xC0D05605, "I4x2I4s4xI180x")  # type, size, format, stride
_S_PARM = (0xC0CC5616, "I8x2I184x")  # type, seconds, frames
_REQBUFS = (0xC0145608, "3I8x")  # count, type, memory
_QUERYBUF, _QBUF, _DQBUF = ((number, _BUFFER) for number in (0xC0585609, 0xC058560F, 0xC0585611))
_STREAMON, _STREAMOFF = (0x40045612, "I"), (0x40045613, "I")
_CAPTURE = _DISCRETE = _MMAP = 1
_DAMAGED = 0x40


def describe(path: Path) -> Camera:
    """Raises Lost with the cause and the fix, unless `path` is a camera that can be read."""
    with _queried(path) as device:
        name, capabilities = _capabilities(device)
        modes = tuple(_modes(device)) if capabilities & (_CAPTURE | IO_MC) == _CAPTURE else None
    if not modes:
        cause = "is not a camera" if modes is None else "offers no usable format"
        raise Lost(f"{path} {cause}; choose one from `occcam cameras`")
    node = path.resolve()
    # The links by id would mix up a camera's colour and infrared sensors.
    links = (link for link in sorted(node.parent.glob("v4l/by-path/*")) if link.resolve() == node)
    return Camera(node, name, str(next(links, node)), modes)


def needs_libcamera(path: Path) -> bool:
    with _queried(path) as device:
        return bool(_capabilities(device)[1] & IO_MC)


class Capture:
    """An open camera. One thread reads and closes it, and any thread may `stop` it."""

    def __init__(self, path: Path) -> None:
        self._path, self._lock = path, threading.Lock()
        self._buffers: list[mmap.mmap] = []
        self.stopped, self._read_at = False, 0.0
        with _explained(path):
            self._device = _open(path, os.O_RDWR)  # or its buffers could not be mapped
        self._poll = select.poll()
        self._poll.register(self._device, select.POLLIN)

    def start(self, wanted: Mode) -> Mode:
        """Claim the camera, and return the mode that its driver chose. Raises Busy or Lost."""
        with self._lock, _explained(self._path):
            if self.stopped:
                return wanted
            request = _CAPTURE, wanted.width, wanted.height, wanted.format.encode(), 0
            _, width, height, code, self._stride = _ask(self._device, _S_FMT, *request)
            seconds, count = 1000, round(1000 * (wanted.rate or 30))
            rate = _try(self._device, _S_PARM, _CAPTURE, seconds, count)
            format = code.decode(errors="replace")
            self._mode = Mode(format, width, height, rate[2] / rate[1] if rate and rate[1] else 0)
            if format not in frames.FORMATS:
                raise Lost(
                    f"{self._path} offers no usable format; choose one from `occcam cameras`"
                )
            for index in range(_ask(self._device, _REQBUFS, BUFFERS, _CAPTURE, _MMAP)[0]):
                *_, offset, length = self._buffer(_QUERYBUF, index)
                self._buffers.append(
                    mmap.mmap(self._device, length, prot=mmap.PROT_READ, offset=offset)
                )
                self._buffer(_QBUF, index)
            _ask(self._device, _STREAMON, _CAPTURE)
            return self._mode

    def read(self, timeout: float) -> Frame | None:
        """A fresh frame, or None if none comes in time, it is damaged or the camera is stopped."""
        if clock() > self._read_at + STALE_S:
            for _ in range(len(self._buffers)):
                self._dequeue(wanted=False)
        frame = self._dequeue(wanted=True) if self._poll.poll(1000 * timeout) else None
        self._read_at = clock()
        return frame

    def stop(self) -> None:
        """Free the camera for other programs at once, even while a read is waiting."""
        with self._lock, suppress(OSError):  # unplugged
            claimed, self.stopped = bool(self._buffers), True
            while self._buffers:
                self._buffers.pop().close()
            if claimed:
                _ask(self._device, _STREAMOFF, _CAPTURE)
                _ask(self._device, _REQBUFS, 0, _CAPTURE, _MMAP)

    def close(self) -> None:
        self.stop()
        os.close(self._device)

    def _dequeue(self, *, wanted: bool) -> Frame | None:
        with self._lock, _explained(self._path), suppress(BlockingIOError):
            if not self.stopped:
                index, _, used, flags, *_ = self._buffer(_DQBUF)
                frame = self._frame(index, used) if wanted and not flags & _DAMAGED else None
                self._buffer(_QBUF, index)
                return frame
        return None

    def _frame(self, index: int, used: int) -> Frame | None:
        data, mode = np.frombuffer(self._buffers[index], np.uint8)[:used], self._mode
        return frames.from_buffer(data, mode.format, mode[1:3], self._stride, clock())

    def _buffer(self, request: tuple[int, str], index: int = 0) -> tuple[Any, ...]:
        return _ask(self._device, request, index, _CAPTURE, 0, 0, _MMAP, 0, 0)


def _open(path: Path, access: int) -> int:
    return os.open(path, access | os.O_NONBLOCK | os.O_NOCTTY)


@contextmanager
def _queried(path: Path) -> Iterator[int]:
    with _explained(path):
        device = _open(path, os.O_RDONLY)  # which tells a running daemon that this is no call
        try:
            yield device
        finally:
            os.close(device)


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    try:
        yield
    except PermissionError:
        raise Lost(
            f"no permission to open {path}; run `sudo usermod -aG video $USER` and log in again"
        ) from None
    except OSError as error:
        if error.errno == errno.EBUSY:
            raise Busy(f"{path} is in use by another program; close that program") from None
        if error.errno in (errno.ENOENT, errno.ENODEV, errno.ENXIO):
            cause = f"there is no camera at {path}; plug it in"
        else:
            cause = f"{path} fails ({error.strerror}); plug it in again"
        raise Lost(f"{cause}, or choose one from `occcam cameras`") from None


def _ask(device: int, request: tuple[int, str], *fields: Any) -> tuple[Any, ...]:
    """The structure's fields, as the driver filled them in."""
    number, layout = request
    return struct.unpack(layout, fcntl.ioctl(device, number, struct.pack(layout, *fields)))


def _try(device: int, request: tuple[int, str], *fields: Any) -> tuple[Any, ...] | None:
    """None if the driver has no answer."""
    try:
        return _ask(device, request, *fields)
    except OSError as error:
        if error.errno in (errno.EINVAL, errno.ENOTTY):
            return None
        raise


def _enumerate(device: int, request: tuple[int, str], *fields: Any) -> list[Any]:
    return list(itertools.takewhile(bool, (_try(device, request, n, *fields) for n in range(256))))


def _capabilities(device: int) -> tuple[str, int]:
    name, capabilities = _try(device, _QUERYCAP, b"", 0) or (b"", 0)
    return name.partition(b"\0")[0].decode(errors="replace"), capabilities


def _modes(device: int) -> Iterator[Mode]:
    for *_, code in _enumerate(device, _ENUM_FMT, _CAPTURE, b""):
        if (format := code.decode(errors="replace")) not in frames.FORMATS:
            continue
        sizes = [
            tuple(size[:2]) if kind == _DISCRETE else _nearest_in_range(*size)
            for _, _, kind, *size in _enumerate(device, _ENUM_FRAMESIZES, code, *[0] * 7)
        ]
        for width, height in sizes or [WANTED_SIZE]:  # a driver that lists none takes any request
            intervals = _enumerate(device, _ENUM_FRAMEINTERVALS, code, width, height, 0, 0)
            for rate in [count / max(seconds, 1) for *_, seconds, count in intervals] or [0]:
                yield Mode(format, width, height, rate)


def _nearest_in_range(*limits: int) -> tuple[int, int]:
    narrowest, widest, _, lowest, highest, _ = limits
    width, height = WANTED_SIZE
    return min(max(width, narrowest), widest), min(max(height, lowest), highest)
