"""The default model's settings."""

from dataclasses import dataclass

from occcam.recognition.paper.presets import bounded


@dataclass(frozen=True)
class Recipe:
    seed: int = bounded(0, 0, 2**32 - 1)
    rooms: int = bounded(1700, 10, 20_000)
    """Staged sessions, of up to 20 people each."""
    axes: int = bounded(40, 20, 48)
    """2DPCA's components, of a row's 48 gradients."""
    colour_axes: int = bounded(6, 1, 18)
    refinements: int = bounded(2, 0, 5)
    units: int = bounded(256, 1, 2048)
    """The occlusion network's hidden layer."""
    epochs: int = bounded(45, 1, 200)
    values: int = bounded(56, 1, 80)
    """Linear discriminants in each cell."""
    factors: int = bounded(40, 1, 100)
    """Nuisance factors."""
