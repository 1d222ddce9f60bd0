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

    def embedding(self, frame: Frame, camera: Array) -> Array | None:
        """The verifier's, if there is a verifier and anybody to compare with."""
        if not (self.network and self.people):
            return None
        return self.scorer.embedding(self.network, frame.pixels, camera)

    def scores(self, face: Descriptor, embedding: Array | None) -> Array:
        """The face's score against each person."""
        return self._scores(face, embedding, self.rows) if self.people else np.zeros(0)

    def score(self, face: Descriptor, embedding: Array | None, person: Person) -> float:
        return float(self._scores(face, embedding, self.rows[self.entry(person)][None])[0])

    def decide(self, scores: Array, quality: Quality, tries: float = 1) -> Decision:
        """The error rate is shared among the `tries` that one stranger gets."""
        decision = self.scorer.decide(
            scores, quality, verified=self.is_verified, error_rate=self.error_rate / tries
        )
        if not self.pending or decision.verdict is not Verdict.STRANGER:
            return decision
        return decision._replace(verdict=Verdict.UNCLEAR, reason="the gallery is still loading")

    def _scores(self, face: Descriptor, embedding: Array | None, rows: Array) -> Array:
        split = CAMERA_SIZE + self.scorer.model.template_size
        embeddings = None if embedding is None else rows[:, split:]
        return self.scorer.scores(face, rows[:, CAMERA_SIZE:split], embedding, embeddings)

    @cached_property
    def _entries(self) -> dict[int, int]:
        return {person.id: entry for entry, person in enumerate(self.people)}
