"""The gallery at one moment, and matching a face against it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from occcam.core.records import Person
from occcam.core.results import Array, Frame, Verdict
from occcam.recognition.descriptor import Descriptor, Quality
from occcam.recognition.scoring import Decision, Network, Scorer

CAMERA_SIZE = 8


@dataclass(frozen=True, eq=False)
class Snapshot:
    """It never changes, so one thread may match while another prepares the next."""

    scorer: Scorer
    network: Network | None
    error_rate: float
    people: tuple[Person, ...]
    rows: Array
    """People x values: each portrait's camera, its template, and any embedding."""
    pending: tuple[Person, ...]
    """Those whose templates are still being made."""

    @cached_property
    def everyone(self) -> list[Person]:
        return [*self.people, *self.pending]

    @property
    def is_verified(self) -> bool:
        return self.network is not None

    def entry(self, person: Person) -> int:
        return self._entries[person.id]

    def current(self, person: Person) -> Person | None:
        """The person, perhaps renamed; none if they are removed or have a new picture."""
        now = self.people[self.entry(person)] if person.id in self._entries else None
        return now if now and now.enrolled == person.enrolled else None

    def camera(self, person: Person) -> Array:
        return self.rows[self.entry(person), :CAMERA_SIZE].reshape(4, 2)

    def scores(self, face: Descriptor, frame: Frame, camera: Array) -> Array:
        """Against everyone, with the verifier if there is one."""
        if not self.people:
            return np.zeros(0)
        if not self.network:
            return self.scorer.scores(face, self._templates)
        embedding = self.scorer.embedding(self.network, frame.pixels, camera)
        embeddings = self.rows[:, CAMERA_SIZE + self.scorer.model.template_size :]
        return self.scorer.scores(face, self._templates, embedding, embeddings)

    def score(self, face: Descriptor, person: Person) -> float:
        """Against one person, by 2DPCA alone."""
        return float(self.scorer.scores(face, self._templates[self.entry(person)][None])[0])

    def decide(self, scores: Array, quality: Quality, tries: float = 1) -> Decision:
        """The error rate is shared among the `tries` that one stranger gets."""
        decision = self.scorer.decide(
            scores, quality, verified=self.is_verified, error_rate=self.error_rate / tries
        )
        if not self.pending or decision.verdict is not Verdict.STRANGER:
            return decision
        return decision._replace(verdict=Verdict.UNCLEAR, reason="the gallery is still loading")

    @cached_property
    def _templates(self) -> Array:
        return self.rows[:, CAMERA_SIZE : CAMERA_SIZE + self.scorer.model.template_size]

    @cached_property
    def _entries(self) -> dict[int, int]:
        return {person.id: entry for entry, person in enumerate(self.people)}
