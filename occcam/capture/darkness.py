"""Telling a dark picture that still shows the room from one that shows nothing."""

from collections import deque
from enum import Enum, auto

import cv2
import numpy as np

from occcam.core.results import Array, Frame

DARK_S = 2.0
"""How long darkness must last before it is judged."""
DARK_LEVEL, LIT_LEVEL = 24, 30
"""Of 255. A picture turns dark below the first and lit above the second, so dusk does not flap."""
BRIGHT_SHARE = 0.02
"""Fewer bright pixels than this are noise, or a caption that the camera adds."""
SAME_LEVEL = 2
"""The most by which noise moves the mean of a patch."""
SHUTTER_DROP = 8
"""The least by which a shutter dims a background that is too plain to be recognised."""


class Light(Enum):
    LIT = auto()
    FADED = auto()
    """Dark, but not for long enough to judge: an infrared camera lights every other frame only."""
    DIM = auto()
    """Dark, but still the room as it was."""
    DARK = auto()


class LightMeter:
    """Judges the light in each frame of one live source, in order."""

    def __init__(self) -> None:
        self.light = Light.LIT
        self.dark_frames = 0
        """How many have come in a row."""
        self._dark_since = 0.0
        self._lit: deque[tuple[float, Array]] = deque(maxlen=2)
        """The times and thumbnails of the last two lit frames that are DARK_S apart."""

    def update(self, frame: Frame) -> Light:
        thumbnail = frame.thumbnail()
        level = LIT_LEVEL if self.light is Light.DARK else DARK_LEVEL
        if np.count_nonzero(thumbnail > level) > BRIGHT_SHARE * thumbnail.size:
            self.restart()
            if not self._lit or frame.time > self._lit[-1][0] + DARK_S:
                self._lit.append((frame.time, thumbnail))
            return self.light
        if not self.dark_frames:
            self._dark_since = frame.time
        self.dark_frames += 1
        if frame.time <= self._dark_since + DARK_S:
            self.light = Light.FADED
        # The older lit frame, since the newer may show a shutter that is half closed.
        elif self._lit and shows_same_room(thumbnail, self._lit[0][1]):
            self.light = Light.DIM
        else:
            self.light = Light.DARK
        return self.light

    def restart(self) -> None:
        """Time darkness afresh, as a camera that has just been opened starts with dark frames."""
        self.light, self.dark_frames = Light.LIT, 0


def shows_same_room(dark: Array, lit: Array) -> bool:
    """Whether a dark thumbnail is an earlier, lit one with only its bright part gone.

    That is a dim room after a screen-lit face has left it. A shutter, a hand or a light switch
    changes the background as well, unless that was black already.
    """
    dark, lit = (cv2.resize(each, (32, 24), interpolation=cv2.INTER_AREA) for each in (dark, lit))
    background = lit <= DARK_LEVEL
    if background.mean() < 0.3:
        return False
    now, before = dark[background].astype(float), lit[background].astype(float)
    drop = np.median(before - now)
    if np.median(abs(before - np.median(before))) < SAME_LEVEL:
        return bool(drop < SHUTTER_DROP)
    # The camera may have raised its gain since, which keeps the background's pattern.
    alike = np.mean((now - now.mean()) * (before - before.mean())) > 0.5 * now.std() * before.std()
    return bool(np.median(abs(before - now)) < SAME_LEVEL or (alike and drop < SAME_LEVEL))
