"""What covers a face for good, as opposed to a hand or a cup that passes."""

from collections import Counter

from occcam.core.records import Sighting
from occcam.core.results import Face
from occcam.presence.config import CONFIG


def faces_camera(face: Face) -> bool:
    lowest, highest = CONFIG.facing_pitch_deg
    return abs(face.yaw) <= CONFIG.facing_yaw_deg and lowest <= face.pitch <= highest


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
        self._adopt(face, time)

    def update(self, face: Face, time: float, step: float) -> bool:
        """Take in one frame. True if there is a new `sighting`."""
        if not faces_camera(face):
            return False
        self._age_s += step
        changed = face.covered != self.sighting.covered
        changed |= bool((face.mask != self._mask).mean() >= CONFIG.new_mask_share)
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
        return bool(was - now or (now - was and on_both_sides))

    def _adopt(self, face: Face, time: float) -> None:
        self.sighting = Sighting(time, float(face.score), face.covered, face.mask_strings)
        self._mask = face.mask.copy()
        self._changed, self._dressed = _LeakyTimer(), _LeakyTimer()
