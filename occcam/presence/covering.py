"""What covers a face for good, as opposed to a hand or a cup that passes."""

from occcam.core.records import Sighting
from occcam.core.results import Face
from occcam.presence.config import CONFIG


def faces_camera(face: Face) -> bool:
    lowest, highest = CONFIG.facing_pitch_deg
    return abs(face.yaw) <= CONFIG.facing_yaw_deg and lowest <= face.pitch <= highest


class CoveringFilter:
    """Debounces one face's occlusion into the sightings of its visit.

    A leaky counter rises while the face differs from the last sighting, and falls while it agrees.
    Turned faces are left out, because their far side looks occluded.
    """

    def __init__(self, face: Face, time: float) -> None:
        self._age_s = 0.0
        self._changed_at, self._changed_s = time, 0.0
        self._votes: dict[tuple[str, ...], float] = {}
        self._adopt(face, time)

    def update(self, face: Face, time: float, step: float) -> bool:
        """Take in one frame. True if there is a new `sighting`."""
        if not faces_camera(face):
            return False
        self._age_s += step
        if face.covered == self.sighting.covered and (
            (face.mask != self._face.mask).mean() < CONFIG.new_mask_share
        ):
            self._changed_s = max(self._changed_s - 2 * step, 0)
            if not self._changed_s:
                self._votes.clear()
            return False

        if self._votes:
            self._changed_s += step
        else:
            self._changed_at = max(time, self.sighting.time)
        # Older frames fade, so that the hands that put on a mask do not describe it.
        self._votes = {parts: votes / 2**step for parts, votes in self._votes.items()}
        self._votes[face.covered] = self._votes.get(face.covered, 0) + 1
        typical = self._votes[face.covered] == max(self._votes.values())
        if not typical or self._changed_s < self._wait_s(face):
            return False
        self._adopt(face, self._changed_at)
        return True

    def _wait_s(self, face: Face) -> float:
        was, now = set(self.sighting.covered), set(face.covered)
        put_on, taken_off = now > was and _is_worn(face), bool(was) and not now
        wait = CONFIG.worn_s if put_on or taken_off else CONFIG.held_s
        return min(wait, max(CONFIG.young_visit_share * self._age_s, CONFIG.shortest_wait_s))

    def _adopt(self, face: Face, time: float) -> None:
        self._face = face
        self.sighting = Sighting(time, float(face.score), face.covered, face.mask_strings)
        self._changed_s, self._votes = 0.0, {}


def _is_worn(face: Face) -> bool:
    return bool(face.mask.mean(axis=0).min() >= CONFIG.worn_strip_share)
