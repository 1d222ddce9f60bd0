"""Finding the local cameras, of both kinds, without streaming from them."""

from contextlib import suppress
from pathlib import Path

from occcam.capture import v4l2
from occcam.capture.camera import Camera
from occcam.capture.faults import Fault, Lost
from occcam.capture.pipewire import graph
from occcam.capture.sources import PIPEWIRE

DEVICES = Path("/dev")


def list_cameras() -> list[Camera]:
    """The cameras that can be read, the likeliest choice first."""
    return sorted(_v4l2_cameras() + graph.cameras(graph.snapshot()), key=_preference)


def find_camera(source: str | None) -> Camera:
    """The camera with that number, path or PipeWire name, else the likeliest one.

    Raises Lost with the cause and the fix.
    """
    if source is None:
        return _likeliest()
    if not source.startswith(PIPEWIRE):
        return v4l2.describe(DEVICES / f"video{source}" if source.isdecimal() else Path(source))
    objects = graph.snapshot()
    for camera in graph.cameras(objects):
        if camera.address == source:
            return camera
    if not objects:
        raise Lost(f"{source} needs PipeWire, which {graph.absence()}")
    raise Lost(f"there is no camera {source}; plug it in, or choose one from `occcam cameras`")


def _likeliest() -> Camera:
    cameras = _v4l2_cameras()
    if all(camera.is_infrared for camera in cameras):
        cameras += graph.cameras(graph.snapshot())
    if cameras:
        return min(cameras, key=_preference)
    for node in _nodes():
        if v4l2.needs_libcamera(node):  # also says why, if the node is closed to this user
            raise Lost(
                "the camera works only through libcamera, and PipeWire does not offer it; "
                "install PipeWire's libcamera plugin, and log in again"
            )
    raise Lost("no camera was found; plug one in, or give a video file or URL as the source")


def _preference(camera: Camera) -> tuple[bool, ...]:
    return camera.is_infrared, camera.is_pipewire, camera.is_plain


def _v4l2_cameras() -> list[Camera]:
    cameras = []
    for node in _nodes():
        with suppress(Fault):
            cameras.append(v4l2.describe(node))
    return cameras


def _nodes() -> list[Path]:
    return sorted(DEVICES.glob("video[0-9]*"), key=lambda path: (len(path.name), path.name))
