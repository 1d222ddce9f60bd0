"""Whose face one track has. Every change of state is in `Identity._transition`.

UNDECIDED --the looks pass the threshold--> NAMED <--a look confirms-- DOUBTED
    |                                       ^   +--a jump, or a look contradicts--^  |
    +--the looks contradict--> STRANGER ----+          the looks contradict: a new track
"""

import math
from enum import Enum, auto

from occcam.core.records import Person
from occcam.core.results import Array, Verdict
from occcam.gallery.snapshot import Snapshot
from occcam.identity.config import IdentityConfig
from occcam.identity.evidence import LookSchedule, ScoreFilter
from occcam.recognition.scoring import Decision
from occcam.tracking.face import FaceTracker, Feedback
from occcam.tracking.tracker import Track

_UNSURE_WAIT_S = 0.4  # between looks that cost no verifier, or that are about to settle something


class State(Enum):
    UNDECIDED = auto()
    NAMED = auto()
    DOUBTED = auto()
    """The person keeps their name, but this face has yet to show that it is theirs."""
    STRANGER = auto()


_VERDICTS = {State.NAMED: Verdict.NAMED, State.STRANGER: Verdict.STRANGER}


class Identity:
    """Only a look gives a name. 2DPCA carries it between looks, and notices a swap."""

    def __init__(self, gallery: Snapshot, config: IdentityConfig, now: float) -> None:
        self._gallery, self._config = gallery, config
        self._schedule, self._filter = LookSchedule(config), ScoreFilter(config)
        self._schedule.restart(now)
        self.state, self._began_at = State.UNDECIDED, now
        self.person: Person | None = None
        self.closest: Person | None = None
        self.score, self.threshold = 0.0, 0.0
        self._reason: str | None = None
        self._confirmed: Array | None = None
        """The mean template of the frames in which this visit's looks were sure."""
        self._contradicted_at = math.inf
        self._broken = self._was_missing = False
        """What has happened to the track since the face was last known to be the same."""

    @property
    def verdict(self) -> Verdict:
        """On the face. The person's is NAMED for as long as `person` is set."""
        return _VERDICTS.get(self.state, Verdict.UNCLEAR)

    @property
    def reason(self) -> str | None:
        return None if self.state is State.NAMED else self._reason or "not seen for long enough"

    def is_hurried(self, now: float) -> bool:
        unsure = self.verdict is Verdict.UNCLEAR
        return unsure and now < self._schedule.changed_at + self._config.hurry_s

    def follow(self, gallery: Snapshot, track: Track, now: float) -> None:
        """Take up a changed gallery. A name ends if its person or their picture has gone."""
        self._gallery, self.closest = gallery, None
        self._filter.clear()
        self._schedule.restart(now)
        if self.person and (person := gallery.current(self.person)):
            self.person = self.closest = person
        elif self.person:
            self._start_new_track(track, now)

    def update(self, track: Track, face: FaceTracker) -> Feedback:
        """Take in one frame's face."""
        now = face.frame.time
        if not face.descriptor.quality.problem and self.closest:
            own_score = self._gallery.score(face.descriptor, self.closest)
            self.score = self.score if self._gallery.is_verified else own_score
        else:
            own_score = 0.0
        supported = own_score >= self._config.keep_score or self._is_like_confirmed(face)
        if face.jumped or track.interrupted:
            self._broken, self._was_missing = True, self._was_missing or track.was_missing
            self._filter.clear()
            self._schedule.restart(now)
        carried = self.state is State.NAMED and supported and not self._broken
        if self._schedule.is_due(
            now, face.descriptor.quality, settled=carried, longest_s=self._longest_wait_s
        ):
            self._schedule.looked(now, face.descriptor.quality)
            self._transition(track, face, self._look(face), supported=supported)
        if self.state is State.NAMED:
            return Feedback.RECOGNISED if supported else Feedback.NONE
        return Feedback.REALIGN if self._is_contradicted else Feedback.NONE

    def _transition(
        self, track: Track, face: FaceTracker, scores: Array, *, supported: bool
    ) -> None:
        now, config = face.frame.time, self._config
        tries = min(1 + (now - self._began_at) / config.fresh_try_s, config.max_tries)
        now_says = self._gallery.decide(scores, face.descriptor.quality)
        all_say = self._gallery.decide(self._filter.add(scores), face.descriptor.quality, tries)
        earned = None if all_say.entry is None else self._gallery.people[all_say.entry]
        self.threshold, self._reason = all_say.threshold, all_say.reason

        if self.person and self._confirms(scores, now_says, supported=supported):
            self._name(self.person, face, scores)
        elif earned:
            if self.person or (self.state is State.STRANGER and self._broken):
                self._start_new_track(track, now)
            self._name(earned, face, scores)
        elif not self._contradicts(face, now_says):
            self._contradicted_at = math.inf
            if self.person and self._broken:
                self.state = State.DOUBTED
            self._reason = now_says.reason
        elif not self._broken and now_says.verdict is Verdict.UNCLEAR:
            self.state = State.DOUBTED  # a grimace, most likely, since the track is unbroken
        elif now < self._contradicted_at + config.contradiction_s:
            self._contradicted_at = min(self._contradicted_at, now)
            self.state = State.DOUBTED if self.person else self.state
        else:
            if self.person:
                self._start_new_track(track, now)
            if now_says.verdict is Verdict.STRANGER:
                self.state, self._broken, self._contradicted_at = State.STRANGER, False, math.inf

    def _look(self, face: FaceTracker) -> Array:
        scores = self._gallery.scores(face.descriptor, face.frame, face.aligned.camera)
        if len(scores):
            entry = self._gallery.entry(self.person) if self.person else int(scores.argmax())
            self.closest, self.score = self._gallery.people[entry], float(scores[entry])
        return scores

    def _confirms(self, scores: Array, decision: Decision, *, supported: bool) -> bool:
        """Keeping a name takes less than earning it, but never overrules the verifier."""
        if decision.verdict is Verdict.NAMED:
            return bool(self.score == scores.max())
        unbroken = not self._broken
        if not self._gallery.is_verified and supported and unbroken:
            return True
        needed = self._config.keep_score - self._config.support_score * (supported + unbroken)
        return decision.verdict is Verdict.UNCLEAR and self.score >= max(needed, scores.max() - 1)

    def _contradicts(self, face: FaceTracker, decision: Decision) -> bool:
        """Whether a look says that this is somebody else than the track has, or than anybody."""
        if not self.person:
            return decision.verdict is Verdict.STRANGER and self.state is not State.STRANGER
        quality = face.descriptor.quality
        frontal = not quality.problem and quality.turn_deg < self._config.frontal_deg
        plain = frontal and not face.descriptor.covered
        sure = face.is_confirmed and (plain or decision.verdict is not Verdict.UNCLEAR)
        return sure or self._was_missing

    def _name(self, person: Person, face: FaceTracker, scores: Array) -> None:
        self.state, self.person, self.closest = State.NAMED, person, person
        self.score = float(scores[self._gallery.entry(person)])
        self._broken = self._was_missing = False
        self._contradicted_at, template = math.inf, face.descriptor.template
        if self._confirmed is None:
            self._confirmed = template
        elif self.score >= self._config.keep_score:
            self._confirmed = self._confirmed + (template - self._confirmed) / 4

    def _start_new_track(self, track: Track, now: float) -> None:
        track.renumber()
        self.state, self.person, self._confirmed = State.UNDECIDED, None, None
        self._began_at, self._contradicted_at, self._was_missing = now, math.inf, False

    def _is_like_confirmed(self, face: FaceTracker) -> bool:
        if self._confirmed is None:
            return False
        similarity = face.descriptor.similarity(self._confirmed[None])[0]
        return bool(similarity >= self._gallery.scorer.model.same_face)

    @property
    def _is_contradicted(self) -> bool:
        return self._contradicted_at < math.inf

    @property
    def _longest_wait_s(self) -> float:
        cheap = not self._gallery.is_verified and self.state is not State.NAMED
        return _UNSURE_WAIT_S if cheap or self._is_contradicted else self._config.routine_s
