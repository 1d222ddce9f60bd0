"""Who has unlocked the screen, and so must not be locked out, recognised or not."""

import math
from collections.abc import Sequence

from occcam.core.results import Subject
from occcam.presence.clock import Clock
from occcam.presence.config import CONFIG


class Trust:
    """Offered after an unlock, taken by whoever is at the desk, and kept while their track lasts.

    Not every desktop tells of an unlock. So after each lock the next one at the desk is presumed
    to unlock it, which is harmless if they cannot. The same goes for a first start, after a login.
    """

    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self._track: int | None = None
        self._offered_until = math.inf  # in watched seconds
        self.is_presumed = True
        self.is_relied_on = False
        """Whether the latest user was the trusted one rather than the owner."""

    def offer(self, *, presumed: bool) -> None:
        """Begin anew, after a lock (`presumed`) or an unlock."""
        self._track, self._offered_until = None, math.inf
        self.is_presumed, self.is_relied_on = presumed, False
        if not presumed:
            self.limit_offer()

    def limit_offer(self) -> None:
        """Somebody is at the desk now, so a later arrival has unlocked nothing."""
        self._offered_until = min(self._offered_until, self._clock.watched + CONFIG.warm_up_s)

    def restore(self, *, relied_on: bool) -> None:
        """A restart ends the trusted track, so trust whoever is found just after it."""
        self.is_relied_on = relied_on
        self._offered_until = self._clock.watched + CONFIG.warm_up_s if relied_on else 0

    def user(
        self, subjects: Sequence[Subject], owner: Subject | None, sitter: Subject | None
    ) -> Subject | None:
        """Who holds the screen open. `sitter` is the closest one at the desk."""
        if owner and self.is_presumed:
            self._track = None
        user = owner or next((each for each in subjects if each.track == self._track), None)
        if not user and sitter and self._clock.watched < self._offered_until:
            user, self._track = sitter, sitter.track
        if user:
            self._offered_until, self.is_relied_on = 0, user is not owner
        return user
