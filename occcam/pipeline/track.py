"""One face through time: its steady mask, its evidence and its name."""

import itertools
import math

from occcam.core.records import Person
from occcam.core.results import Box, Face, Frame
from occcam.gallery import Gallery
from occcam.pipeline.consultation import Consultation
from occcam.pipeline.faces import as_face
from occcam.pipeline.opinions import Opinions
from occcam.pipeline.position import Position
from occcam.recognition.calibration import chosen
from occcam.recognition.continuity import Continuity
from occcam.recognition.evidence import Evidence
from occcam.recognition.extraction import Reading, View
from occcam.recognition.occlusion import SteadyMask, covered
from occcam.recognition.scoring import Probe
from occcam.recognition.shortlist import Shortlist

_STEP = 0.02, 0.2  # the least and most seconds that one frame may stand for
_TURNED = 0.35  # past this turn, 2DPCA's doubts do not count against a name
_UNDECIDED = 2.0
_UNSEEN = 5.0  # seconds for which a name outlasts a face that shows too little to judge
_GLITCH = 0.25  # seconds in which a name that was lost at a stroke comes back on one frame's word

_numbers = itertools.count(1)


class Track:
    def __init__(
        self, gallery: Gallery, position: Position, time: float, error_rate: float
    ) -> None:
        self.position, self.last_seen, self._judged = position, time, time
        self._gallery, self._error_rate = gallery, error_rate
        self._mask = SteadyMask()
        self._continuity: Continuity | None = None
        self._start_afresh()
        self.forget()

    @property
    def box(self) -> Box:
        return self.position.face.box

    @property
    def settled(self) -> bool:
        return self._person is not None or self.last_seen - self._began > _UNDECIDED

    def forget(self) -> None:
        """The gallery or the verifier has changed. A name stays if its person has."""
        person, people = self._person, self._gallery.people
        if person and person in people:
            self._reset(people.index(person))
        elif person:
            self._start_afresh()
        else:
            self._reset(None)
        self._former: tuple[int | None, float] = None, -math.inf

    def observe(self, frame: Frame, opinions: Opinions | None) -> Face:
        gallery, position = self._gallery, self.position
        seconds = min(max(frame.time - self.last_seen, _STEP[0]), _STEP[1])
        self.last_seen = frame.time
        reading, probe = self._look(frame)
        self._mask.update(reading.occlusion_prob, seconds)
        face, hidden = position.face, self._mask.hidden
        in_doubt = not self.settled or position.broken or position.by_mesh
        found = self._shortlist.match(probe, frame.time, everyone=in_doubt)
        nameable = probe.nameable(face.box)
        alone = (
            chosen(found.scores(gallery.model).levelled(), self._error_rate) if nameable else None
        )
        self._judged = frame.time if nameable else self._judged
        self._check_continuity(probe, alone, seconds)
        position.learn(
            frame.time,
            probe.signature.seen,
            recognised=alone is not None,
            doubted=bool(self._continuity and self._continuity.drifting),
        )
        if gallery.people:
            named = self._person is not None
            worth = max(1 - probe.turn, 0.2) if nameable else 0
            if opinions and worth and frame.time > self._former[1]:
                opinion = self._consultation.step(
                    opinions,
                    frame,
                    reading.view.camera,
                    probe,
                    covered(hidden),
                    named=named,
                    broken=position.broken,
                )
                if opinion:
                    self._evidence.add_opinion(*opinion)
            self._evidence.add(found, seconds, 0 if named and probe.turn > _TURNED else worth)
            self._decide(verified=opinions is None or self._evidence.has_opinion)
        return as_face(
            gallery, face, reading, hidden, self._evidence.scores, self._entry, self._number
        )

    def _look(self, frame: Frame) -> tuple[Reading, Probe]:
        """A face that seems to have changed may only be aligned otherwise, so try both ways."""
        position, continuity = self.position, self._continuity
        reading, probe = self._read(position.view)
        if not continuity or not continuity.slipped(probe, broken=position.broken):
            return reading, probe
        if position.mesh(frame):
            return self._read(position.view)
        if position.followed:
            _, as_followed = self._read(position.followed.view)
            if not continuity.slipped(as_followed, broken=position.broken):
                continuity.realign(probe)
        return reading, probe

    def _read(self, view: View) -> tuple[Reading, Probe]:
        reader = self._gallery.reader
        reading = reader.read(view)
        # What has only just been hidden is left out at once; the steady mask follows.
        hidden = self._mask.hidden | (reading.occlusion_prob > 0.5)
        return reading, reader.probe(reading, hidden, self.position.face)

    def _check_continuity(self, probe: Probe, alone: int | None, seconds: float) -> None:
        """`alone` is the name that this frame would get as a still."""
        if not self._continuity or not self._continuity.holds(
            probe,
            seconds,
            broken=self.position.broken,
            named=self._person is not None,
            agrees=alone == self._entry,
            frontal=probe.turn <= _TURNED,
        ):
            if self._person:
                self._former = self._entry, self.last_seen + _GLITCH
            self._start_afresh()
            self._continuity = Continuity(probe)
        entry, until = self._former
        if not self._person and alone == entry and self.last_seen <= until:
            self._name(entry)

    def _decide(self, *, verified: bool) -> None:
        if self._entry is None:
            self._name(self._evidence.choice(self._error_rate) if verified else None)
        elif self.last_seen > self._judged + _UNSEEN or self._evidence.refutes(
            self._entry, self._error_rate
        ):
            self._start_afresh()

    def _start_afresh(self) -> None:
        self._number, self._began = next(_numbers), self.last_seen
        self._reset(None)

    def _reset(self, entry: int | None) -> None:
        self._evidence = Evidence(self._gallery.model, len(self._gallery.people))
        self._shortlist = Shortlist(self._gallery.model, self._gallery.templates)
        self._consultation = Consultation()
        self._name(entry)

    def _name(self, entry: int | None) -> None:
        self._entry = entry
        self._person: Person | None = None if entry is None else self._gallery.people[entry]
