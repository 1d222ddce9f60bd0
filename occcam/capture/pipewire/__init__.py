"""Cameras that come through PipeWire, such as those that only libcamera can drive."""

from occcam.capture.pipewire import graph
from occcam.core.errors import OcccamError


def describe() -> str:
    """PipeWire's version and how many cameras it offers. Raises OcccamError if it is absent."""
    objects = graph.snapshot()
    if not objects:
        raise OcccamError(
            f"PipeWire {graph.absence()}; without it, cameras that need libcamera are not found, "
            "and calls through a Bluetooth headset are not heard"
        )
    count = len(graph.cameras(objects))
    return f"PipeWire {graph.version(objects)}, {count} camera{'' if count == 1 else 's'}"
