"""The default model's settings."""

from dataclasses import dataclass

from occcam.recognition.paper import bounded


@dataclass(frozen=True)
class Recipe:
    seed: int = bounded(0, 0, 2**32 - 1)
    rooms: int = bounded(3500, 100, 20_000)
    """Each stages eight scenes."""
    axes: int = bounded(40, 20, 48)
    colour_axes: int = bounded(6, 1, 18)
    refinements: int = bounded(2, 0, 5)
    units: int = bounded(192, 1, 2048)
    epochs: int = bounded(20, 1, 200)
    values: int = bounded(48, 1, 80)
    factors: int = bounded(32, 1, 100)
    room_values: int = bounded(32, 1, 40)
