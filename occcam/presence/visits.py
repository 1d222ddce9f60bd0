"""Which visit each track belongs to, and when a visit begins and ends."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any

from occcam.core.events import Event, Kind, Update
from occcam.core.records import Alert, Person, Sighting, Visit, Withdrawal
from occcam.core.results import Box, Face, Subject, Verdict
from occcam.core.times import iso
from occcam.presence.clock import Clock
from occcam.presence.config import CONFIG
from occcam.presence.covering import CoveringFilter, faces_camera


@dataclass(slots=True, eq=False)
class OpenVisit:
    """A visit that is going on."""

    number: int
    person: Person | None
    start: float
    end: float
    seen_at: float
    """`end` on the clock of watched seconds."""
    track: int
    box: Box
    covering: CoveringFilter
    unsaved: list[Sighting] = field(default_factory=list)
    saved_end: float = -math.inf
    stranger: bool = False
    """Surely not enrolled. An unclear onlooker has a visit too, but is no stranger."""
    one_track: bool = True
    """An unnamed visit of several tracks may be several people's."""
    onlooker: bool = False

    def is_near(self, box: Box) -> bool:
        small, large = sorted((self.box.width, box.width))
        distance = math.dist(self.box[:2], box[:2])
        return large <= 2 * small and distance <= CONFIG.same_place_heads * large


@dataclass(slots=True)
class _TrackRecord:
    start: float
    seen_at: float
    face: Face
    """The latest."""
    in_view_s: float = 0.0
    gaze_s: float = 0.0
    visit: OpenVisit | None = None


class Visits:
    """The open visits. What happens to them is added to `update`.

    A track gets a visit once it is named, is surely a stranger's, or is an onlooker's. Until then
    it may be the owner in a poor light, and is not logged.
    """

    def __init__(self, clock: Clock, next_visit: Callable[[], int], leave_after: float) -> None:
        self.open: list[OpenVisit] = []
        self.update = Update()
        self._clock, self._next_visit, self._leave_after = clock, next_visit, leave_after
        self._tracks: dict[int, _TrackRecord] = {}
        self._in_view: set[int] = set()
        self._unwatched_s = math.nan

    @property
    def unsettled(self) -> bool:
        """Whether somebody may be leaving, or becoming an onlooker."""
        return any(visit.track not in self._in_view for visit in self.open) or any(
            track.gaze_s and not (track.visit and track.visit.onlooker)
            for track in self._tracks.values()
        )

    def observe(self, subjects: list[tuple[Subject, Person | None]], owner: Person | None) -> None:
        """Take in one frame. `owner` is given if they are in it."""
        clock = self._clock
        self._forget_tracks()
        before, self._in_view = self._in_view, {subject.track for subject, _ in subjects}
        for subject, person in subjects:
            face, track = subject.face, self._tracks.get(subject.track)
            if track is None:
                if face is None:
                    continue
                track = self._tracks[subject.track] = _TrackRecord(clock.time, clock.watched, face)
            step = clock.step if subject.track in before else 0
            track.seen_at, track.face = clock.watched, face or track.face
            track.in_view_s += step
            if owner and person != owner and face and faces_camera(face):
                track.gaze_s = min(track.gaze_s + step, CONFIG.gaze_s)
            else:
                track.gaze_s = max(track.gaze_s - step, 0)
            self._observe(subject, person, track, step)

        for visit in list(self.open):
            unseen_s = clock.watched - visit.seen_at
            if unseen_s >= self._leave_after and clock.warm:
                self.end(visit)

    def end(self, visit: OpenVisit) -> None:
        self.save(visit)
        self.announce(Kind.LEFT, visit, start=iso(visit.start), end=iso(visit.end))
        self.drop(visit)

    def drop(self, visit: OpenVisit) -> None:
        self.open.remove(visit)
        self._tracks = {n: track for n, track in self._tracks.items() if track.visit is not visit}

    def save(self, visit: OpenVisit) -> None:
        # The latest again, in case the stored ones have been pruned meanwhile.
        sightings = tuple(visit.unsaved) or (visit.covering.sighting,)
        row = Visit(visit.number, visit.person, visit.start, visit.end, sightings)
        self.update.changes.append(row)
        visit.unsaved, visit.saved_end = [], visit.end

    def announce(self, kind: Kind, visit: OpenVisit, **details: Any) -> None:
        name = visit.person.name if visit.person else None
        details = {"visit": visit.number, "name": name, **details}
        self.update.events.append(Event(kind, self._clock.time, details))

    def _observe(
        self, subject: Subject, person: Person | None, track: _TrackRecord, step: float
    ) -> None:
        clock = self._clock
        stranger = subject.verdict is Verdict.STRANGER and track.in_view_s >= CONFIG.glimpse_s
        onlooker = track.gaze_s >= CONFIG.gaze_s
        if person and not (track.visit and track.visit.person == person):
            track.visit = self._named_visit(subject, person, track)
        elif (stranger or onlooker) and not track.visit:
            track.visit = self._unnamed_visit(subject, track)
        if (visit := track.visit) is None:
            return
        if visit.track != subject.track and visit.track in self._in_view:
            return  # in view twice, as in a mirror

        visit.end, visit.seen_at = max(visit.end, clock.time), clock.watched
        visit.track, visit.box = subject.track, subject.box
        visit.stranger |= stranger
        covered = visit.covering.sighting.covered
        if subject.face and visit.covering.update(subject.face, visit.end, step):
            look = visit.covering.sighting
            visit.unsaved.append(look)
            self.save(visit)
            if look.covered != covered:
                self.announce(
                    Kind.OCCLUSION, visit, covered=list(look.covered), mask=list(look.mask)
                )
        if onlooker and not visit.onlooker:
            visit.onlooker = True
            self.announce(Kind.ONLOOKER, visit)
            self.update.changes.append(Alert(Kind.ONLOOKER, clock.time, visit.number))

    def _named_visit(self, subject: Subject, person: Person, track: _TrackRecord) -> OpenVisit:
        """The visit of a track that has just been named."""
        unnamed = track.visit
        if unnamed and (unnamed.person or not unnamed.one_track):
            # Its earlier part may be somebody else's, so it does not take the name.
            unnamed.track, track.start, unnamed = -1, self._clock.time, None
        own = self._continued(visit for visit in self.open if visit.person == person)
        if own and unnamed:
            self.open.remove(unnamed)
            own.onlooker |= unnamed.onlooker
            self.update.changes.append(Withdrawal(unnamed.number))
            self.announce(Kind.IDENTIFIED, own, replaces=unnamed.number)
        elif unnamed:
            unnamed.person = person
            unnamed.covering = CoveringFilter(track.face, max(unnamed.end, self._clock.time))
            unnamed.end = unnamed.covering.sighting.time
            unnamed.unsaved.append(unnamed.covering.sighting)
            self.save(unnamed)
            self.announce(Kind.IDENTIFIED, unnamed)
        return own or unnamed or self._begin(subject, person, track)

    def _unnamed_visit(self, subject: Subject, track: _TrackRecord) -> OpenVisit:
        """Strangers are not recognised, so one who reappears is known only by the place."""
        visit = self._continued(
            visit
            for visit in self.open
            if not visit.person and visit.is_near(subject.box)
            if visit.track not in self._in_view or visit.track == subject.track
            if not visit.onlooker or track.start - visit.end <= CONFIG.onlooker_break_s
        )
        if visit is None:
            return self._begin(subject, None, track)
        self._tracks.pop(visit.track, None)
        visit.one_track = False
        return visit

    def _continued(self, candidates: Iterable[OpenVisit]) -> OpenVisit | None:
        """The first of these visits, unless a long pause, sleep or step of the clock has cut it."""
        visit, clock = next(iter(candidates), None), self._clock
        if visit and _is_long((clock.time - visit.end) - (clock.watched - visit.seen_at)):
            self.save(visit)
            self.drop(visit)  # with no `left`, since nobody was seen to leave
            return None
        return visit

    def _begin(self, subject: Subject, person: Person | None, track: _TrackRecord) -> OpenVisit:
        clock = self._clock
        covering = CoveringFilter(track.face, clock.time)
        start = min(track.start, clock.time)
        visit = OpenVisit(
            *(self._next_visit(), person, start, clock.time, clock.watched),
            *(subject.track, subject.box, covering, [covering.sighting]),
        )
        self.open.append(visit)
        self.save(visit)
        self.announce(Kind.ARRIVED, visit, covered=list(track.face.covered))
        return visit

    def _forget_tracks(self) -> None:
        """Drop the records of tracks that have ended, and all of them after a long gap."""
        clock = self._clock
        before, self._unwatched_s = self._unwatched_s, clock.time - clock.watched
        if _is_long(self._unwatched_s - before):
            self._tracks, self._in_view = {}, set()
        self._tracks = {
            number: track
            for number, track in self._tracks.items()
            if track.visit or clock.watched - track.seen_at <= 2 * CONFIG.longest_step_s
            if not track.visit or track.visit.track == number or number in self._in_view
        }


def _is_long(unwatched_s: float) -> bool:
    return abs(unwatched_s) > CONFIG.longest_gap_s
