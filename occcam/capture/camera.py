"""A local camera and the modes that it offers, whether it comes through V4L2 or PipeWire."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from occcam.capture.frames import FORMATS, GREY_FORMATS, JPEG_FORMATS
from occcam.capture.sources import PIPEWIRE

WANTED_SIZE = (640, 480)
SMOOTH_FPS = 24
CALL_SIZE, CALL_FPS = (1920, 1080), 30
"""The most that a video call asks for."""


class Mode(NamedTuple):
    format: str
    """One of `frames.FORMATS`."""
    width: int
    height: int
    rate: float
    """Frames a second, or 0 if the driver does not say."""

    def __str__(self) -> str:
        rate = f" at {self.rate:.3g} fps" if self.rate else ""
        return f"{self.width}x{self.height} {self.format.strip()}{rate}"


@dataclass(frozen=True)
class Camera:
    device: Path | None
    """Its V4L2 node, which a PipeWire camera may lack."""
    name: str
    address: str
    """The source that finds it again: a path that outlives renumbering, or `pipewire:NODE`."""
    modes: tuple[Mode, ...]

    @property
    def is_pipewire(self) -> bool:
        return self.address.startswith(PIPEWIRE)

    @property
    def is_infrared(self) -> bool:
        """No driver says so, and some pass grey off as colour, so this goes by their habits."""
        return bool(self.modes) and (
            all(mode.format in GREY_FORMATS for mode in self.modes)
            or all(mode.width < 1.15 * mode.height < 600 for mode in self.modes)  # small and square
            or (
                bool(re.search(r"(?<![A-Z])IR(?![A-Z])|(?i:infrared)", self.name)) and self.is_plain
            )
        )

    @property
    def is_plain(self) -> bool:
        """Whether it lacks both JPEG and a choice of sizes, one of which a colour webcam has."""
        sizes = {(mode.width, mode.height) for mode in self.modes}
        return len(sizes) <= 2 and not any(mode.format in JPEG_FORMATS for mode in self.modes)

    def best_mode(self, size_wh: tuple[int, int] = WANTED_SIZE) -> Mode | None:
        """A smooth mode near the given size, in the format that costs least.

        PipeWire gives later readers the mode of the first, so there it is one that suits any call.
        """
        (width, height), smooth = size_wh, SMOOTH_FPS
        if self.is_pipewire:
            (width, height), smooth = max(size_wh, CALL_SIZE), CALL_FPS - 1
        return min(
            (mode for mode in self.modes if mode.format in FORMATS),
            key=lambda mode: (
                mode.height < size_wh[1] * 0.7,
                -min(mode.rate, smooth),
                self.is_pipewire and mode.height < height,
                abs(mode.width - width) + abs(mode.height - height),
                FORMATS.index(mode.format),
                abs(mode.rate - CALL_FPS),
            ),
            default=None,
        )
