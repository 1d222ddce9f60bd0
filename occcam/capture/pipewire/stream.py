"""Streaming from a PipeWire camera through libpipewire, for which PyPI has no binding.

The structures are those of pipewire/stream.h and spa/buffer/buffer.h, as far as they are read.
"""

import ctypes
import json
import mmap
import queue
import threading
from contextlib import suppress
from ctypes import CFUNCTYPE, POINTER, c_char_p, c_int, c_int32, c_int64, c_uint32, c_void_p
from functools import cache
from typing import Any

import numpy as np

from occcam.capture import frames
from occcam.capture.camera import Mode
from occcam.capture.faults import Busy, Fault, Lost
from occcam.capture.pipewire import pods
from occcam.capture.receiver import clock
from occcam.capture.sources import PIPEWIRE
from occcam.core.results import Array, Frame

_INPUT, _ANY_ID = 0, 0xFFFFFFFF
_AUTOCONNECT, _MAP_BUFFERS, _DONT_RECONNECT = 1, 1 << 2, 1 << 7
_UNCONNECTED = 0  # a state; below it is only the error
_CORRUPTED = 1


def _structure(**fields: Any) -> Any:
    return type("Structure", (ctypes.Structure,), {"_fields_": list(fields.items())})


_Chunk = _structure(offset=c_uint32, size=c_uint32, stride=c_int32, flags=c_int32)
_Data = _structure(
    type=c_uint32,
    flags=c_uint32,
    fd=c_int64,
    mapoffset=c_uint32,
    maxsize=c_uint32,
    data=c_void_p,
    chunk=POINTER(_Chunk),
)
_Buffer = _structure(n_metas=c_uint32, n_datas=c_uint32, metas=c_void_p, datas=POINTER(_Data))
_StateChanged = CFUNCTYPE(None, c_void_p, c_int, c_int, c_char_p)
_ParamChanged = CFUNCTYPE(None, c_void_p, c_uint32, c_void_p)
_Process = CFUNCTYPE(None, c_void_p)
_Events = _structure(
    version=c_uint32,
    destroy=c_void_p,
    state_changed=_StateChanged,
    control_info=c_void_p,
    io_changed=c_void_p,
    param_changed=_ParamChanged,
    add_buffer=c_void_p,
    remove_buffer=c_void_p,
    process=_Process,
    unused=c_void_p * 3,
)


@cache
def _library() -> ctypes.CDLL:
    library, pointer = ctypes.CDLL("libpipewire-0.3.so.0"), c_void_p
    for name, (result, *arguments) in {
        "init": (None, pointer, pointer),
        "log_set_level": (None, c_int),
        "properties_new_string": (pointer, c_char_p),
        "main_loop_new": (pointer, pointer),
        "main_loop_get_loop": (pointer, pointer),
        "main_loop_run": (c_int, pointer),
        "main_loop_quit": (c_int, pointer),
        "main_loop_destroy": (None, pointer),
        "stream_new_simple": (pointer, pointer, c_char_p, pointer, pointer, pointer),
        "stream_connect": (c_int, pointer, c_int, c_uint32, c_int, pointer, c_uint32),
        "stream_update_params": (c_int, pointer, pointer, c_uint32),
        "stream_dequeue_buffer": (pointer, pointer),
        "stream_queue_buffer": (c_int, pointer, pointer),
        "stream_destroy": (None, pointer),
    }.items():
        function = getattr(library, f"pw_{name}")
        function.restype, function.argtypes = result, arguments
    library.pw_init(None, None)
    library.pw_log_set_level(0)
    return library


class Capture:
    """A stream from one node, with PipeWire's loop on a thread of its own.

    Every buffer is handed back at once, since a call may be sharing them. Only a frame that
    `read` is waiting for is looked at. Any thread may `stop` it.
    """

    def __init__(self, address: str, wanted: Mode, height: int) -> None:
        """Frames are halved in size for as long as they keep this height."""
        try:
            self._pw = _library()
        except OSError:
            raise Lost(f"{address} needs PipeWire's library; install libpipewire") from None
        self.mode: Mode | None = None
        self.stopped = False
        self._address, self._wanted, self._height = address, wanted, height
        self._waiting = False
        self._results: queue.SimpleQueue[Frame | Fault | None] = queue.SimpleQueue()
        self._lock = threading.Lock()
        self._loop = self._pw.pw_main_loop_new(None)
        if not self._loop:
            raise Lost(f"{address} needs PipeWire's plugins; install PipeWire again")
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()

    def read(self, timeout: float) -> Frame | None:
        """The next frame, or None if none comes in time, it is damaged or the stream is stopped."""
        self._waiting = self._results.empty()
        try:
            result = self._results.get(timeout=timeout)
        except queue.Empty:
            return None
        if isinstance(result, Fault):
            raise result
        return result

    def stop(self) -> None:
        with self._lock:
            if not self.stopped:
                self.stopped = True
                self._pw.pw_main_loop_quit(self._loop)

    def close(self) -> None:
        self.stop()
        self._thread.join(0.05)
        while self._thread.is_alive():  # a loop that had not yet started has missed the request
            self._pw.pw_main_loop_quit(self._loop)
            self._thread.join(0.05)
        self._pw.pw_main_loop_destroy(self._loop)

    def _run(self) -> None:
        pw = self._pw
        properties = {
            "media.type": "Video",
            "media.category": "Capture",
            "media.role": "Camera",
            "node.name": "occcam",
            "target.object": self._address.removeprefix(PIPEWIRE),
            # Without these, WirePlumber would link another camera when this one is missing.
            "node.dont-fallback": True,
            "node.dont-reconnect": True,
            "node.dont-move": True,
        }
        events = _Events(
            state_changed=_StateChanged(self._state_changed),
            param_changed=_ParamChanged(self._param_changed),
            process=_Process(self._process),
        )
        self._stream = pw.pw_stream_new_simple(
            pw.pw_main_loop_get_loop(self._loop),
            b"occcam",
            pw.pw_properties_new_string(json.dumps(properties, ensure_ascii=False).encode()),
            ctypes.byref(events),
            None,
        )
        flags, offers = _AUTOCONNECT | _MAP_BUFFERS | _DONT_RECONNECT, pods.offers(self._wanted)
        if not self._stream or pw.pw_stream_connect(
            self._stream, _INPUT, _ANY_ID, flags, *_array(offers)
        ):
            self._fail("PipeWire does not answer")
        elif not self.stopped:
            pw.pw_main_loop_run(self._loop)
        if self._stream:
            pw.pw_stream_destroy(self._stream)

    def _state_changed(self, _: int, before: int, state: int, error: bytes | None) -> None:
        if state <= _UNCONNECTED:
            self._fail((error or b"it has gone").decode(errors="replace"))

    def _fail(self, reason: str) -> None:
        if self.stopped:
            return
        if "busy" in reason.lower():
            fault: Fault = Busy(f"{self._address} is in use by another program; close that program")
        else:
            fault = Lost(f"{self._address} fails ({reason}); check it with `occcam cameras`")
        self._results.put(fault)

    def _param_changed(self, _: int, kind: int, pod: int | None) -> None:
        if kind == pods.FORMAT and pod:
            body = ctypes.string_at(pod + 8, c_uint32.from_address(pod).value)
            try:
                self.mode = pods.agreed_mode(body)
            except KeyError:
                self._fail("its format is unknown")
            self._pw.pw_stream_update_params(self._stream, *_array(pods.metadata()))

    def _process(self, _: int) -> None:
        while buffer := self._pw.pw_stream_dequeue_buffer(self._stream):
            try:
                if self._waiting and self.mode:
                    self._waiting = False
                    contents = POINTER(_Buffer).from_address(buffer).contents
                    self._results.put(self._frame(contents.datas[: contents.n_datas], self.mode))
            finally:
                self._pw.pw_stream_queue_buffer(self._stream, buffer)

    def _frame(self, planes: list[Any], mode: Mode) -> Frame | None:
        with suppress(OSError, ValueError, IndexError):
            chunk = planes[0].chunk.contents
            data = np.concatenate([*map(_bytes, planes)]) if planes[1:] else _bytes(planes[0])
            if not chunk.flags & _CORRUPTED:
                size_wh, stride = (mode.width, mode.height), max(chunk.stride, 0)
                shrink = max(n for n in (1, 2, 4, 8) if n == 1 or mode.height >= n * self._height)
                return frames.from_buffer(data, mode.format, size_wh, stride, clock(), shrink)
        return None


def _bytes(plane: Any) -> Array:
    chunk = plane.chunk.contents
    if plane.data:
        memory = (ctypes.c_char * plane.maxsize).from_address(plane.data)
        return np.frombuffer(memory, np.uint8)[chunk.offset :][: chunk.size]
    # libcamera gives DMA buffers, which PipeWire does not map.
    mapped = mmap.mmap(plane.fd, plane.mapoffset + plane.maxsize, prot=mmap.PROT_READ)
    return np.frombuffer(mapped, np.uint8)[plane.mapoffset + chunk.offset :][: chunk.size]


def _array(parameters: list[bytes]) -> tuple[Any, int]:
    return (c_char_p * len(parameters))(*parameters), len(parameters)
