"""How good a view of a face is: good enough to name it, and to rule everybody out?"""

from bisect import bisect_left
from dataclasses import dataclass
from enum import IntEnum

import cv2
import numpy as np

from occcam.core.results import Array, Pixels


class Grade(IntEnum):
    """The worse the view, the lower an enrolled person may score in it."""

    CLEAR = 0
    PARTIAL = 1
    """Covered or turned. Only a very low score makes a stranger."""
    POOR = 2
    """A high score still gives a name, but a low one says nothing."""
    USELESS = 3


@dataclass(frozen=True)
class Quality:
    visible_fraction: float
    """The share of what tells people apart that is neither occluded nor out of the picture."""
    turn_deg: float
    grade: Grade = Grade.CLEAR
    flaw: str | None = None
    """What is most wrong with the view, in a few plain words."""

    @property
    def problem(self) -> str | None:
        """Why no name may be given from this view at all."""
        return self.flaw if self.grade == Grade.USELESS else None


def assess(
    aligned: Pixels,
    *,
    width_px: int,
    turn_deg: float,
    visible_fraction: float,
    brow_only: bool,
    cut_off: bool,
) -> Quality:
    """Grade a view by its worst flaw. `brow_only` is when both eyes and mouth are hidden."""
    green = cv2.extractChannel(aligned[24:96, 20:76], 1)
    levels = np.sort(green[::4, ::4], axis=None)
    shadows, highlights = levels[[len(levels) // 20, -len(levels) // 20]].tolist()
    burnt = 1 - levels.searchsorted(250) / len(levels)
    hidden = "partly out of the picture" if cut_off else "too much is covered"
    # Each flaw's size, and the sizes beyond which it makes a view partial, poor and useless.
    flaws = (
        ("too dark", -highlights, (-60, -40, -10)),
        ("burnt out by the light", burnt, (0.1, 0.25, 0.75)),
        ("too small", -width_px, (-70, -45, -45)),
        (hidden, 1 if brow_only else 1 - visible_fraction, (0.12, 0.72, 0.8)),
        ("turned too far", turn_deg, (28, 45, 68)),
        ("too little contrast", shadows - highlights, (-35, -22, -4)),
        ("blurred", -_sharpness(green), (-0.262, -0.246, 0)),
    )
    grades = [bisect_left(limits, size) for _, size, limits in flaws]
    worst = max(grades)
    flaw = flaws[grades.index(worst)][0] if worst else None
    return Quality(visible_fraction, turn_deg, Grade(worst), flaw)


def _sharpness(grey: Array) -> float:
    """The change over one pixel against that over five, downward. A smooth slope gives 0.2."""
    near, far = (cv2.norm(grey[step:], grey[:-step], cv2.NORM_L1) for step in (1, 5))
    return near / (far + 1)
