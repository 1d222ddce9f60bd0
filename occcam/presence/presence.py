"""Who is here: the one object that a loop feeds with what it sees."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace

from occcam.core import names
from occcam.core.events import Event, Kind, Update
from occcam.core.records import WATCHING, Alert, Person
from occcam.core.results import Subject, Verdict
from occcam.presence.clock import Clock
from occcam.presence.config import CONFIG
from occcam.presence.lock import Checkpoint, Lock, Notice
from occcam.presence.visits import Visits


class Presence:
    """Turns each frame's subjects into events and changes to the log. It reads no clock itself.

        with LogWriter(store) as log:
            presence = Presence(store.people(), log.next_visit, owner="Ada")
            update = presence.observe(frame.time, subjects)  # for each analysed frame
            log.write(update.changes)                        # and publish update.events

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
        checkpoint: Checkpoint | None = None,
    ) -> None:
        self._clock = Clock()
        self._visits = Visits(self._clock, next_visit, leave_after)
        self._away_after = away_after
        self._lock = Lock(self._clock, away_after)
        self._owner_key: str | None = None
        self._owner: Person | None = None
        self._owner_visit: int | None = None
        self._saved_at = -math.inf
        self.checkpoint: Checkpoint | None = None
        """Save this whenever it changes, and give it to the next `Presence` after a restart."""
        self.know(people, owner)
        valid = isinstance(checkpoint, dict) and checkpoint.keys() == Checkpoint.__required_keys__
        if valid and checkpoint and self._owner and checkpoint["owner"] == self._owner.id:
            self.checkpoint = checkpoint

    @property
    def present(self) -> list[str]:
        """The names of the known people whose visits are going on, in order of arrival."""
        return [visit.person.name for visit in self._visits.open if visit.person]

    @property
    def strangers(self) -> int:
        return sum(visit.stranger and not visit.person for visit in self._visits.open)

    @property
    def covered(self) -> list[str]:
        """The parts of a face that anybody present has covered."""
        looks = (visit.covering.sighting for visit in self._visits.open)
        return sorted({part for look in looks for part in look.covered})

    @property
    def unsettled(self) -> bool:
        """Whether a brief look must go on, because a lock, a `left` or an onlooker may be near."""
        return self._lock.doubtful or self._visits.unsettled

    def know(self, people: list[Person], owner: str | None = None) -> None:
        """Take the gallery as it is now. A renamed visit goes on; a removed one vanishes.

        `owner` is the setting as it is now, which counts if the owner has left the gallery.
        """
        self._owner_key = names.key(owner) if owner else self._owner_key
        self._people = {person.name: person for person in people}
        by_id = {person.id: person for person in people}
        for visit in list(self._visits.open):
            if visit.person and visit.person.id in by_id:
                visit.person = by_id[visit.person.id]
            elif visit.person:
                self._visits.drop(visit)

        if self._owner and self._owner.id in by_id:  # the owner stays so under a new name
            self._owner = by_id[self._owner.id]
            self._owner_key = names.key(self._owner.name)
            return
        if self._owner:
            locked, self._lock = self._lock.screen_locked, Lock(self._clock, self._away_after)
            self._lock.screen(locked=locked)
        named = (p for p in people if self._owner_key and names.key(p.name) == self._owner_key)
        self._owner, self._owner_visit, self.checkpoint = next(named, None), None, None

    def observe(
        self, time: float, subjects: Sequence[Subject], size_wh: tuple[int, int] = (640, 480)
    ) -> Update:
        """Take in one analysed frame, of this size."""
        gap = time - self._clock.time > CONFIG.longest_step_s
        self._advance(time, WATCHING)
        if not self._people:
            subjects = [replace(subject, verdict=Verdict.STRANGER) for subject in subjects]
        # A name that `know` has not brought yet, or has taken away, waits for the next frame.
        subjects = [each for each in subjects if each.name is None or each.name in self._people]
        owner = next((s for s in subjects if self._owner and s.name == self._owner.name), None)

        people = [(each, self._people[each.name] if each.name else None) for each in subjects]
        self._visits.observe(people, self._owner if owner else None)
        if self._owner:
            visits = (visit.number for visit in self._visits.open if visit.person == self._owner)
            self._owner_visit = next(visits, self._owner_visit)
            if gap:
                self._announce(self._lock.blind(Kind.CAMERA_LOST))
            self._announce(self._lock.observe(subjects, owner, size_wh))
        return self._update()

    def blind(self, time: float, state: str) -> Update:
        """There is no picture, because of `state`, such as `paused`, `camera-busy` or `in-use`.

        Call it when that begins and then at least every second. Nobody leaves meanwhile, but a
        countdown to the lock goes on.
        """
        self._advance(time, state)
        if self._owner:
            self._announce(self._lock.blind(state))
        return self._update()

    def input(self, time: float) -> None:
        """The keyboard or mouse was last used at `time`."""
        if self._owner and self._clock.period:
            self._lock.input(ago=self._clock.time - time)

    def screen(self, *, locked: bool) -> None:
        """The desktop says whether the session is locked now. Repeats are harmless."""
        self._lock.screen(locked=locked)

    def close(self, time: float) -> Update:
        """End every visit at its last sighting, each with a `left` but never with `away`."""
        if self._clock.period:
            self._advance(time, self._clock.period.state)
        for visit in list(self._visits.open):
            self._visits.end(visit)
        self._saved_at = -math.inf
        return self._update()

    def _advance(self, time: float, state: str) -> None:
        first = self._clock.period is None
        if ended := self._clock.advance(time, state):
            self._visits.update.changes.append(ended)
        if first and self.checkpoint:
            self._lock.restore(self.checkpoint)

    def _announce(self, notices: list[Notice]) -> None:
        update, time = self._visits.update, self._clock.time
        for kind, reason in notices:
            details = {"visit": self._owner_visit, "name": self._owner and self._owner.name}
            why = {"reason": reason.value} if reason else {}
            update.events.append(Event(kind, time, details | why))
            if kind is Kind.AWAY and not self._lock.screen_locked:
                update.changes.append(Alert(kind, time, self._owner_visit, why["reason"]))

    def _update(self) -> Update:
        clock, visits = self._clock, self._visits
        if self._owner and clock.period:
            latest = self._lock.checkpoint(self._owner.id)
            # The seat moves a little on every frame, which is not worth a write.
            if not self.checkpoint or latest | {"seat": self.checkpoint["seat"]} != self.checkpoint:
                self.checkpoint = latest

        unsaved = [visit for visit in visits.open if visit.end > visit.saved_end]
        interval = CONFIG.save_visits_s if unsaved else CONFIG.save_period_s
        if clock.period and (clock.elapsed - self._saved_at >= interval or visits.update.changes):
            for visit in unsaved:
                visits.save(visit)
            visits.update.changes.append(clock.period)
            self._saved_at = clock.elapsed
        update, visits.update = visits.update, Update()
        return update
