"""The events that concern the owner: away, back and onlooker."""

from occcam.core import names
from occcam.core.records import Person
from occcam.presence.stay import Clock, Stay, faces_camera
from occcam.presence.visits import Visits

_GAZE = 2.0  # seconds of looking toward the screen that make an onlooker
_BLINK = 1.0  # the owner counts as in view across a gap this short


class Owner:
    def __init__(self, name: str | None, clock: Clock, visits: Visits) -> None:
        self._key = names.key(name) if name else None
        self._clock = clock
        self._visits = visits
        self._person: int | None = None
        self._stay: Stay | None = None  # the latest visit, also after it has ended
        self._away = False

    def find_among(self, people: list[Person]) -> None:
        """The owner stays the owner under a new name. One who is removed is not missed."""
        if owner := next((person for person in people if person.id == self._person), None):
            self._key = names.key(owner.name)
            if self._stay:
                self._stay.person = owner
            return
        named = (p.id for p in people if self._key and names.key(p.name) == self._key)
        self._person, self._stay, self._away = next(named, None), None, False

    def look(self, away_after: float) -> None:
        for stay in self._visits.stays:
            if stay.person and stay.person.id == self._person:
                self._stay = stay
        if self._stay is None:
            return
        # An unnamed head in the owner's place keeps the visit open, but never the screen.
        unnamed_for = self._clock.watched - self._stay.seen_at
        if self._away and not unnamed_for:
            self._away = False
            self._visits.announce("back", self._stay)
        elif not self._away and unnamed_for >= away_after:
            self._away = True
            self._visits.announce("away", self._stay)
        self._look_for_onlookers(self._stay)

    def _look_for_onlookers(self, owner: Stay) -> None:
        clock = self._clock
        for stay in self._visits.stays:
            if stay is owner or stay.follows is owner or stay.reported_onlooker:
                continue
            looking = stay.seen_at == clock.watched and faces_camera(stay.face)
            if looking and owner.unseen(clock) <= _BLINK:
                stay.gaze += min(clock.step, stay.in_view)
            else:
                stay.gaze = max(stay.gaze - 2 * clock.step, 0)
            if stay.gaze >= _GAZE and stay.number:
                stay.reported_onlooker = True
                self._visits.announce("onlooker", stay)
