"""Deciding whose visit each face belongs to, and when a visit begins and ends."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from occcam.core.events import Event, Update
from occcam.core.records import Person, Withdrawal
from occcam.core.results import Face
from occcam.core.times import iso
from occcam.presence.stay import BREAK, Clock, Stay

# All in seconds. An unnamed face is a stranger's after this long facing the camera, or in view.
_FACING, _IN_VIEW = 1.2, 5.0
_GLIMPSE = 0.5  # less than this is a false detection
_VOUCH, _VOUCH_AFTER_GAP = 300.0, 40.0  # how long a turned head stands in for a named one


class Visits:
    """The stays in progress. What happens to them is added to `update`."""

    def __init__(self, clock: Clock, next_visit: Callable[[], int]) -> None:
        self.stays: list[Stay] = []
        self.update = Update()
        self._clock = clock
        self._next_visit = next_visit

    def see(self, faces: Sequence[tuple[Face, Person | None]]) -> None:
        tracks = {face.track for face, _ in faces}
        for face, person in sorted(faces, key=lambda pair: pair[1] is None):
            stay = next((stay for stay in self.stays if stay.face.track == face.track), None)
            if stay and stay.person not in (None, person):
                stay = None
            if stay is None or stay.person != person:
                # Only a stay whose own track has ended can go on under another.
                vacated = [other for other in self.stays if other.face.track not in tracks]
                if person:
                    self._see_newly_named(face, person, stay, vacated)
                    continue
                stay = self._place(face, vacated)
            self._see(stay, face)

    def settle(self, *, final: bool = False) -> None:
        """Decide about the unnamed faces that have been seen enough, or have gone."""
        for stay in [stay for stay in self.stays if not stay.number]:
            if stay.follows and stay.follows.seen_at == stay.seen_at == self._clock.watched:
                stay.follows = None  # both are in view, so they are two people
            known = stay.follows is not None and stay.follows.person is not None
            gone = final or stay.unseen(self._clock) > BREAK
            evidence = stay.unknown_for if known else stay.in_view
            if (
                stay.unknown_for >= _FACING
                or (not known and stay.in_view >= _IN_VIEW)
                or (gone and evidence >= (2 * _GLIMPSE if known else _GLIMPSE))
            ):
                self._admit_stranger(stay)
            elif gone:
                self.drop(stay)
            elif stay.follows:
                stay.follows.vouched_at = min(stay.seen_at, stay.vouch_until)

    def end(self, stay: Stay) -> None:
        self.save(stay)
        self.announce("left", stay, start=iso(stay.start), end=iso(stay.end))
        self.drop(stay)

    def drop(self, stay: Stay) -> None:
        self.stays.remove(stay)
        for other in self.stays:
            if other.follows is stay:
                other.follows = None

    def save(self, stay: Stay) -> None:
        self.update.changes.append(stay.save())

    def announce(self, kind: str, stay: Stay, **details: Any) -> None:
        name = stay.person.name if stay.person else None
        details = {"visit": stay.number, "name": name, **details}
        self.update.events.append(Event(kind, self._clock.time, details))

    def _see(self, stay: Stay, face: Face) -> None:
        if stay.is_stale(self._clock):
            self._renew(stay, face)
            return
        covered = stay.sightings[-1].covered if stay.sightings else face.covered
        if stay.see(face, self._clock) and stay.number:
            self.save(stay)
            if face.covered != covered:
                self.announce(
                    "occlusion", stay, covered=list(face.covered), mask=list(face.mask_strings)
                )

    def _renew(self, stay: Stay, face: Face) -> None:
        """End the row at its last sighting and begin another. Nobody was seen to leave."""
        if stay.number:
            self.save(stay)
        stay.start = stay.end = self._clock.time
        stay.sightings.clear()
        stay.see(face, self._clock)
        if stay.number:
            self._arrive(stay)

    def _begin(self, face: Face) -> Stay:
        self.stays.append(Stay(face, self._clock.time, self._clock.time, self._clock.watched))
        return self.stays[-1]

    def _predecessor(self, face: Face, vacated: list[Stay]) -> Stay | None:
        """Whoever was last seen where this face is, preferring a box that it overlaps."""
        followed = [stay.follows for stay in self.stays]
        near = [s for s in vacated if s not in followed and s.within_reach(face.box, self._clock)]
        return max(near, key=lambda s: (s.face.box.overlap(face.box) > 0, s.seen_at), default=None)

    def _place(self, face: Face, vacated: list[Stay]) -> Stay:
        """The stay for a new, unnamed track."""
        before = self._predecessor(face, vacated)
        if before and not before.number:
            return before
        stay = self._begin(face)
        if before:
            stay.follows, stay.vouch_until = before, before.seen_at + _VOUCH
            if before.unseen(self._clock) > BREAK:
                stay.vouch_until = min(stay.vouch_until, stay.seen_at + _VOUCH_AFTER_GAP)
        return stay

    def _see_newly_named(
        self, face: Face, person: Person, unnamed: Stay | None, vacated: list[Stay]
    ) -> None:
        own = next((stay for stay in self.stays if stay.person == person), None)
        if unnamed is None:
            before = self._predecessor(face, vacated)
            just_now = before and not before.person and before.unseen(self._clock) <= BREAK
            if before and just_now and before.unknown_for < _FACING:
                unnamed = before
        if unnamed and (unnamed.interrupted or unnamed.is_stale(self._clock)):
            # Its earlier part may be someone else's, so it stays a stranger's.
            unnamed.face = replace(unnamed.face, track=-1)
            unnamed = None

        if own:
            if unnamed:
                self.drop(unnamed)
            if own in vacated:  # else the person is in view twice, as with a mirror
                self._see(own, face)
            if unnamed and unnamed.number:
                self.update.changes.append(Withdrawal(unnamed.number))
                self.announce("identified", own, replaces=unnamed.number)
            return

        stay = unnamed or self._begin(face)
        if stay.follows:
            stay.follows.vouched_at = stay.follows.seen_at
        stay.person, stay.follows = person, None
        stay.sightings.clear()  # the name comes with a sighting of its own
        stay.see(face, self._clock)
        if stay.number:
            self.save(stay)
            self.announce("identified", stay)
        else:
            self._arrive(stay)

    def _admit_stranger(self, stay: Stay) -> None:
        before, stay.follows = stay.follows, None
        if before and not before.person and not before.is_stale(self._clock):
            before.absorb(stay)
            self.drop(stay)
            return
        if before and before.person:
            before.vouched_at = before.seen_at
        elif before:
            self.save(before)
            self.drop(before)
        self._arrive(stay)

    def _arrive(self, stay: Stay) -> None:
        stay.number = self._next_visit()
        self.save(stay)
        self.announce("arrived", stay, covered=list(stay.sightings[-1].covered))
