"""What covers a face for good, as opposed to a hand or a cup that passes."""

import math
from collections import Counter

import numpy as np

from occcam.core.records import Sighting
from occcam.core.results import Face
from occcam.presence.config import CONFIG


def faces_camera(face: Face) -> bool:
    lowest, highest = CONFIG.facing_pitch_deg
    return abs(face.yaw) <= CONFIG.facing_yaw_deg and lowest <= face.pitch <= highest


def _hidden_by_skin(face: Face, before: Face) -> bool:
    """Whether the middle strips' occluded rows have the colour that they had before.

    Then it is a hand, or the face's own shadow. A grey picture never passes, having no colour.
    """
    height, width, _ = face.aligned.shape
    rows, strips = face.mask.shape
    hidden = face.mask.copy()
    hidden[:, [0, -1]] = False
    hidden = hidden[np.arange(height) * rows // height][:, np.arange(width) * strips // width]
    now, skin = (each.aligned[hidden].mean(axis=0) + 1 for each in (face, before))
    shift = math.dist(now / now.sum(), skin / skin.sum())
    saturation = math.dist(skin / skin.sum(), (1 / 3,) * 3)
    brighter = max(now.sum() / skin.sum(), skin.sum() / now.sum())
    return bool(shift < CONFIG.skin_shift_share * saturation and brighter < CONFIG.skin_contrast)


class _LeakyTimer:
    """Times a condition that may flicker: it runs back, twice as fast, while that is false."""

    def __init__(self) -> None:
        self.seconds = self.began_at = 0.0

    def update(self, condition: bool, time: float, step: float) -> None:
        if not self.seconds:
            self.began_at = time
        self.seconds = max(self.seconds + (step if condition else -2 * step), 0)


class CoveringFilter:
    """Debounces one face's occlusion into the sightings of its visit.

    Turned faces are left out, because their far side looks occluded.
    """

    def __init__(self, face: Face, time: float) -> None:
        self._age_s = 0.0
        self._recent: list[tuple[str, ...]] = []
        self._unchanged: list[Face]
        self._kept_at: float
        self._adopt(face, time)

    def update(self, face: Face, time: float, step: float) -> bool:
        """Take in one frame. True if there is a new `sighting`."""
        if not faces_camera(face):
            return False
        self._age_s += step
        changed = face.covered != self.sighting.covered
        changed |= bool((face.mask != self._mask).mean() >= CONFIG.new_mask_share)
        if not changed and self._age_s >= self._kept_at + CONFIG.shortest_wait_s:
            # The older serves, since the mask lags and the newer may be covered already.
            self._unchanged, self._kept_at = [self._unchanged[-1], face], self._age_s
        dressed = changed and self._is_dressed_anew(face)
        self._changed.update(changed, time, step)
        self._dressed.update(dressed, time, step)

        # The sighting is of a typical frame, not of the hands that put on a mask.
        self._recent = [*self._recent[-6:], face.covered]
        if not changed or face.covered != Counter(self._recent).most_common(1)[0][0]:
            return False
        early_s = max(CONFIG.young_visit_share * self._age_s, CONFIG.shortest_wait_s)
        if dressed and self._dressed.seconds >= min(CONFIG.worn_s, early_s):
            self._adopt(face, self._dressed.began_at)
        elif self._changed.seconds >= CONFIG.held_s:
            self._adopt(face, self._changed.began_at)
        else:
            return False
        return True

    def _is_dressed_anew(self, face: Face) -> bool:
        """Whether something has been put on or taken off the eyes or the mouth.

        The nose decides nothing, since it depends on how high a mask sits.
        """
        was, now = (set(each.covered) - {"nose"} for each in (self.sighting, face))
        on_both_sides = face.mask[:, 1:-1].mean(axis=0).min() >= CONFIG.worn_strip_share
        put_on = bool(now - was) and on_both_sides and not _hidden_by_skin(face, self._unchanged[0])
        return bool(was - now) or put_on

    def _adopt(self, face: Face, time: float) -> None:
        self.sighting = Sighting(time, float(face.score), face.covered, face.mask_strings)
        self._mask, self._unchanged, self._kept_at = face.mask.copy(), [face], self._age_s
        self._changed, self._dressed = _LeakyTimer(), _LeakyTimer()
