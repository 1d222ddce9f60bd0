"""One face through time: its steady mask, its evidence and its name."""

import itertools
import math
from concurrent.futures import Future

from occcam.gallery import Gallery
from occcam.pipeline.faces import as_face
from occcam.pipeline.opinions import Opinions
from occcam.pipeline.position import Position
from occcam.reader import Reading
from occcam.recognition.calibration import chosen
from occcam.recognition.evidence import Appearance, Evidence
from occcam.recognition.occlusion import SteadyMask
from occcam.recognition.scoring import Match, Probe, match
from occcam.records import Person
from occcam.results import Array, Face, Frame

# The likeness to the last moments below which a face is another: a name needs the more.
_SAME_NAMED, _SAME_UNNAMED = 0.42, 0.25
_STEP = 0.02, 0.2  # the seconds that one frame may stand for
_TURNED = 0.35  # past this turn, 2DPCA's doubts do not count against a name
_UNDECIDED = 2.0
_FIRST_WAIT, _NAMED_WAIT, _CHANGE_WAIT, _LONGEST_WAIT = 0.25, 8.0, 4.0, 15.0  # between opinions
_BETTER_VIEW = 0.2

_numbers = itertools.count(1)


class Track:
    def __init__(
        self, gallery: Gallery, position: Position, time: float, error_rate: float
    ) -> None:
        self.position, self.last_seen = position, time
        self._gallery, self._error_rate = gallery, error_rate
        self._mask = SteadyMask()
        self._appearance: Appearance | None = None
        self._start_afresh()

    @property
    def settled(self) -> bool:
        return self._person is not None or self.last_seen - self._began > _UNDECIDED

    def forget(self) -> None:
        """The gallery or the verifier has changed. A name stays if its person has."""
        if self._person and self._person not in self._gallery.people:
            self._start_afresh()
        self._entry = self._gallery.people.index(self._person) if self._person else None
        self._evidence = Evidence(self._gallery.model, len(self._gallery.people))
        self._asking: Future[Array] | None = None
        self._asked, self._wait, self._asked_view = -math.inf, _FIRST_WAIT, 0.0
        self._asked_covered: tuple[str, ...] = ()

    def observe(self, frame: Frame, opinions: Opinions | None, *, interrupted: bool) -> Face:
        gallery, face = self._gallery, self.position.face
        seconds = min(max(frame.time - self.last_seen, _STEP[0]), _STEP[1])
        self.last_seen = frame.time
        reading = gallery.reader.read(frame.pixels, self.position.placement)
        hidden = self._mask.update(reading.chances, seconds)
        # What has only just been hidden is left out at once; the steady mask follows.
        probe = gallery.reader.probe(reading, hidden | (reading.chances > 0.5), face)
        found = match(gallery.model, probe, gallery.templates)
        if self._appearance and self._continues(self._appearance, probe, found, interrupted):
            self._appearance.update(probe.signature, seconds)
        else:
            self._start_afresh()
            self._appearance = Appearance(probe.signature)
        box = face.box
        if gallery.people:
            worth = max(1 - probe.turn, 0.2) if probe.nameable(box) else 0
            if opinions and worth:
                self._consult(opinions, frame, reading, probe, urgent=interrupted)
            self._evidence.add(
                found, seconds, 0 if self._person and probe.turn > _TURNED else worth
            )
            self._decide(verified=opinions is None or self._evidence.has_opinion)
        return as_face(
            gallery, face, box, reading, hidden, self._evidence.scores, self._entry, self._number
        )

    def _start_afresh(self) -> None:
        self._number, self._began = next(_numbers), self.last_seen
        self._person: Person | None = None
        self.forget()

    def _continues(self, before: Appearance, probe: Probe, found: Match, interrupted: bool) -> bool:
        """Whether this is still the same face. If in doubt after a break, it is not."""
        if self.position.unbroken:
            return True
        likeness = before.likeness(probe.signature)
        if likeness is None:
            return not interrupted
        if likeness > _SAME_NAMED:
            return True
        # It looks different. The frame's own name may still vouch for it, or tell against it.
        if chosen(found.scores(self._gallery.model).levelled(), self._error_rate) != self._entry:
            return False
        return self._entry is not None or likeness > _SAME_UNNAMED

    def _consult(
        self, opinions: Opinions, frame: Frame, reading: Reading, probe: Probe, *, urgent: bool
    ) -> None:
        waited, view = frame.time - self._asked, probe.signature.seen * (1 - probe.turn)
        covered = self._mask.covered
        due = (
            waited >= self._wait
            or (covered != self._asked_covered and waited >= _CHANGE_WAIT)
            or (urgent and waited >= 2 * _FIRST_WAIT)
            or (view > self._asked_view + _BETTER_VIEW and not self._person)
        )
        if due and not self._asking:
            self._asking = opinions.ask(frame.pixels, reading.placement)
            self._wait = min(2 * self._wait, _LONGEST_WAIT) if waited < math.inf else self._wait
            self._asked, self._asked_view, self._asked_covered = frame.time, view, covered
        if self._asking and self._asking.done():
            self._evidence.add_opinion(self._asking.result(), self._asked_view)
            self._asking = None

    def _decide(self, *, verified: bool) -> None:
        if self._entry is not None:
            if self._evidence.refutes(self._entry, self._error_rate):
                self._start_afresh()
        elif verified and (entry := self._evidence.choice(self._error_rate)) is not None:
            self._entry, self._person = entry, self._gallery.people[entry]
            self._wait = _NAMED_WAIT
