"""Who is here: the one object that a loop feeds with faces."""

import math
from collections.abc import Callable, Sequence

from occcam.core.events import Update
from occcam.core.records import WATCHING, Period, Person
from occcam.core.results import Subject
from occcam.presence.owner import Owner
from occcam.presence.stay import BREAK, Clock
from occcam.presence.visits import Visits

# All in seconds.
_LONGEST_STEP = 2.0  # of a longer wait for a frame, the rest was not watched
_SLEEP = 30.0  # so long without a frame or a reason, the machine was asleep
_LONGEST_PERIOD = 3600.0  # so that pruning can take them away piece by piece
_SAVE_VISITS, _SAVE_PERIOD = 2.0, 30.0  # the most that a crash takes off their ends


class Presence:
    """Turns each frame's faces into events and changes to the log. It has no clock of its own.

        with LogWriter(store) as log:
            presence = Presence(store.people(), log.next_visit, owner="Ada")
            update = presence.observe(frame.time, faces)    # for each analysed frame
            log.write(update.changes)                       # and publish update.events

    Call `blind` in place of `observe` while there is no picture, `know` whenever the gallery has
    changed, and `close` at the end. Times may repeat, leap or step back.
    """

    def __init__(
        self,
        people: list[Person],
        next_visit: Callable[[], int],
        *,
        owner: str | None = None,
        away_after: float = 20,
        leave_after: float = 20,
    ) -> None:
        self._away_after, self._leave_after = away_after, leave_after
        self._clock = Clock()
        self._visits = Visits(self._clock, next_visit)
        self._owner = Owner(owner, self._clock, self._visits)
        self._period: Period | None = None
        self._saved_at = -math.inf
        self._watching_since = 0.0
        self.know(people)

    @property
    def present(self) -> list[str]:
        """The names of the known people whose visits are going on, in order of arrival."""
        return [stay.person.name for stay in self._visits.stays if stay.person]

    @property
    def strangers(self) -> int:
        return sum(1 for stay in self._visits.stays if stay.number and not stay.person)

    def know(self, people: list[Person]) -> None:
        """Take the gallery as it is now. A renamed visit goes on; a removed one vanishes."""
        self._people = {person.name: person for person in people}
        by_id = {person.id: person for person in people}
        for stay in list(self._visits.stays):
            if stay.person and stay.person.id in by_id:
                stay.person = by_id[stay.person.id]
            elif stay.person:
                self._visits.drop(stay)
        self._owner.find_among(people)

    def observe(self, time: float, subjects: Sequence[Subject]) -> Update:
        faces = [subject.face for subject in subjects if subject.face]
        clock, visits = self._clock, self._visits
        self._advance(time, WATCHING)
        # A name that `know` has not brought yet, or has taken away, waits for the next frame.
        visits.see(
            [
                (face, self._people[face.name] if face.name else None)
                for face in faces
                if face.name is None or face.name in self._people
            ]
        )
        visits.settle()
        # A camera that has just come back needs a moment to find everybody again.
        warm = clock.watched - self._watching_since >= min(BREAK, self._leave_after)
        for stay in list(visits.stays):
            if warm and stay.number and stay.unseen(clock) >= self._leave_after:
                visits.end(stay)
        self._owner.look(self._away_after if warm else math.inf)
        return self._update()

    def blind(self, time: float, state: str) -> Update:
        """There is no picture, because of `state`, such as `paused` or `camera-busy`.

        Call it when that begins and then every few seconds. Nobody leaves meanwhile.
        """
        self._advance(time, state)
        return self._update()

    def close(self, time: float) -> Update:
        """End every visit at its last sighting, each with a `left` but never with `away`."""
        if self._period:
            self._advance(time, self._period.state)
        self._visits.settle(final=True)
        for stay in list(self._visits.stays):
            self._visits.end(stay)
        self._saved_at = -math.inf
        return self._update()

    def _advance(self, time: float, state: str) -> None:
        clock, period = self._clock, self._period
        elapsed, clock.time = time - clock.time, time
        watched = period is not None and period.state == WATCHING
        leapt = elapsed < -_LONGEST_STEP or (watched and elapsed > _SLEEP)
        clock.step = min(max(elapsed, 0), _LONGEST_STEP) if watched and state == WATCHING else 0
        # Even frames that share a time are told apart by `watched`.
        clock.watched += clock.step or 1e-6
        if period and not leapt:
            self._period = period = period._replace(end=max(period.end, time))
            if period.state == state and time - period.start < _LONGEST_PERIOD:
                return
        if period:
            self._visits.update.changes.append(period)
        if leapt or not watched:
            self._watching_since = clock.watched
        self._period, self._saved_at = Period(state, time, time), -math.inf

    def _update(self) -> Update:
        visits = self._visits
        unsaved = [stay for stay in visits.stays if stay.number and stay.end > stay.saved_end]
        due = self._clock.time - self._saved_at >= (_SAVE_VISITS if unsaved else _SAVE_PERIOD)
        if self._period and (due or visits.update.changes):
            for stay in unsaved:
                visits.save(stay)
            visits.update.changes.append(self._period)
            self._saved_at = self._clock.time
        update, visits.update = visits.update, Update()
        return update
