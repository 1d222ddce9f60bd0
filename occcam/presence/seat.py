"""Telling somebody at the desk from somebody in the background."""

from collections.abc import Sequence

from occcam.core.results import Box, Subject
from occcam.presence.config import CONFIG


class Seat:
    """Where the user's head usually is."""

    def __init__(self, box: Box | None = None) -> None:
        self._mean = [float(number) for number in box or ()]
        self._known_s = CONFIG.seat_memory_s if box else 0.0
        self._companions: set[int] = set()

    @property
    def box(self) -> Box | None:
        return Box(*map(round, self._mean)) if self._mean else None

    def learn(self, user: Subject, subjects: Sequence[Subject], step: float) -> None:
        """Keep a running mean of the user's box, and note who else is in view."""
        self._known_s = min(self._known_s + step, CONFIG.seat_memory_s)
        weight = step / self._known_s if self._known_s else 1
        pairs = zip(self._mean or user.box, user.box, strict=True)
        self._mean = [old + weight * (new - old) for old, new in pairs]
        self._companions = {subject.track for subject in subjects}

    def at_desk(self, subjects: Sequence[Subject], size_wh: tuple[int, int]) -> list[Subject]:
        """Those who are about as close as the user sits or within reach, the closest first."""
        least = CONFIG.at_desk_width_share * self._mean[2] if self._mean else 0
        least = min(least, CONFIG.within_reach_frame_share * min(size_wh))
        near = (subject for subject in subjects if subject.box.width >= least)
        return sorted(near, key=lambda subject: -subject.box.width)

    def taken_by(self, subject: Subject) -> bool:
        """Somebody who was there with the user takes the seat only by moving into it."""
        return subject.track not in self._companions or self.holds(subject)

    def holds(self, subject: Subject) -> bool:
        box = self.box
        return box is not None and box.overlap(subject.box) > 0.5
