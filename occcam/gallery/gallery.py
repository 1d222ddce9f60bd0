"""Enrolment, and keeping everyone's templates in step with the storage."""

import logging
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from occcam.core import names
from occcam.core.errors import FaceTaken, OcccamError
from occcam.core.records import Person
from occcam.core.results import Array, Pixels
from occcam.core.times import iso
from occcam.faces.finder import Finder
from occcam.faces.landmarks import Landmarks
from occcam.gallery.portrait import MARGIN, decoded, encoded, portrait_of
from occcam.gallery.snapshot import Snapshot
from occcam.gallery.storage import Storage
from occcam.recognition.descriptor import Descriptor
from occcam.recognition.model import Model, built_in
from occcam.recognition.scoring import Network, Scorer

logger = logging.getLogger(__name__)


class Candidate(NamedTuple):
    """A portrait that is ready to be enrolled."""

    portrait: Pixels
    row: Array
    """As in `Snapshot.rows`."""
    descriptor: Descriptor
    embedding: Array | None
    """As a probe's, to see whether the face is enrolled already."""


class Gallery:
    """Templates are only a cache: any model can make its own from the stored portraits.

    `verifier` gives the network that is installed now, if any. Call `refresh` to load people.
    """

    def __init__(
        self,
        storage: Storage,
        finder: Finder,
        verifier: Callable[[], Network | None],
        error_rate: float,
        model: Model | None = None,
    ) -> None:
        self._storage, self._verifier, self._error_rate = storage, verifier, error_rate
        self._finder = finder
        model, self._model_hash = (model, "") if model else built_in()
        self.scorer = Scorer(model)
        self._lock = threading.RLock()
        self._version: int | None = None
        self._network: Network | None = None
        self._people: list[Person] = []
        self._rows: Array = np.empty((0, 0), np.float32)
        self._missing: list[Person] = []
        self._publish()

    def is_stale(self) -> bool:
        """Whether `refresh` has work to do. This is quick, and never waits."""
        changed = self._storage.gallery_version() != self._version
        return changed or bool(self._missing) or self._verifier() is not self._network

    def refresh(self, *, at_most: int | None = None, first: str | None = None) -> None:
        """Catch up with the storage, making `at_most` so many templates, `first`'s first."""
        with self._lock:
            network, version = self._verifier(), self._storage.gallery_version()
            if version != self._version or network is not self._network:
                self._load(network, self._storage.people())
                self._missing.sort(key=lambda each: names.key(each.name) != names.key(first or ""))
                self._version = version
            elif not self._missing:
                return
            if self._missing:
                self._make_templates(self._missing[:at_most])
            self._publish()

    def enroll(
        self,
        name: str,
        pixels: Pixels,
        faces: Sequence[Landmarks],
        *,
        replace: bool = False,
        twin: bool = False,
        strict: bool = True,
    ) -> str:
        """Enrol the first of a picture's faces, and give the name as stored.

        Without `strict`, a covered or badly lit face will do. A refusal changes nothing.
        """
        with self._lock:
            name = self._storage.check_name(name, replace=replace)
            candidate = self.candidate(*portrait_of(pixels, faces), strict=strict)
            return self.admit(name, candidate, replace=replace, twin=twin)

    def candidate(self, portrait: Pixels, face: Landmarks, *, strict: bool = False) -> Candidate:
        """The slow part of enrolling, which any thread may do between two refreshes."""
        camera, descriptor = self.scorer.template(portrait, face, strict=strict)
        parts, embedding = [camera.ravel(), descriptor.template], None
        if self._network:
            parts.append(self.scorer.enrolled_embedding(self._network, portrait, camera))
            embedding = self.scorer.as_probe(parts[-1])
        return Candidate(portrait, np.concatenate(parts, dtype=np.float32), descriptor, embedding)

    def admit(self, name: str, candidate: Candidate, *, replace: bool, twin: bool) -> str:
        """Store a candidate under a name as `Storage.check_name` gave it."""
        with self._lock:
            for other in [] if twin else self._doubles(candidate):
                if other != name:
                    raise FaceTaken(other)
            cached = {self._cache_key: candidate.row.tobytes()}
            self._storage.add_person(name, encoded(candidate.portrait), cached, replace=replace)
            person = self._storage.person(name)
            if replace:
                self._keep([each for each in self._people if each.id != person.id])
            self._append(person, candidate.row)
            self._publish()
            return name

    def doubles(self, jpeg: bytes) -> list[str]:
        """The enrolled people whom a stored portrait would be taken for, the closest first."""
        return self._doubles(self._from_stored(decoded(jpeg)))

    def portrait(self, name: str) -> Pixels | None:
        """The stored picture; none if the person has just gone."""
        with suppress(OcccamError, KeyError):
            return decoded(self._storage.picture(self._storage.person(name).id))
        return None

    def aligned(self, name: str) -> Pixels | None:
        """The enrolled face as the model sees it."""
        snapshot, cache = self.snapshot, self._aligned
        if name not in cache:
            person = next((each for each in snapshot.people if each.name == name), None)
            if not person or (portrait := self.portrait(name)) is None:
                return None
            cache[name] = self.scorer.extractor.aligner.warp(portrait, snapshot.camera(person))
        return cache[name]

    @property
    def _cache_key(self) -> str:
        """It names all that a row depends on, its layout too."""
        return f"{self._model_hash}:camera,template{',sface' if self._network else ''}:float32"

    def _doubles(self, candidate: Candidate) -> list[str]:
        snapshot = self.snapshot
        scores = snapshot.scores(candidate.descriptor, candidate.embedding)
        threshold = snapshot.decide(scores, candidate.descriptor.quality).threshold
        closest = np.argsort(-scores)[: np.count_nonzero(scores >= threshold)]
        return [snapshot.people[entry].name for entry in closest]

    def _from_stored(self, portrait: Pixels) -> Candidate:
        return self.candidate(portrait, self._finder.in_middle(portrait, MARGIN))

    def _load(self, network: Network | None, people: list[Person]) -> None:
        """Keep the rows that still hold, and add those that the storage has cached."""
        wanted = {person.id: person for person in people}
        still = [wanted[p.id] for p in self._people if p.id in wanted]
        held = {person.id: person.enrolled for person in self._people}
        same_network, self._network = network is self._network, network
        self._keep([each for each in still if same_network and each.enrolled == held[each.id]])
        for person in self._people:
            del wanted[person.id]
        for person_id, row in self._storage.templates(self._cache_key) if wanted else ():
            if person_id in wanted:
                self._append(wanted.pop(person_id), np.frombuffer(row, np.float32), len(people))
        self._missing = list(wanted.values())

    def _make_templates(self, people: list[Person]) -> None:
        made = {}
        for person in people:
            try:
                jpeg = self._storage.picture(person.id)
            except OcccamError:
                if self._storage.gallery_version() == self._version:
                    raise
                continue  # they have just been removed, as the next refresh will find
            self._missing.remove(person)
            try:
                portrait = decoded(jpeg)
            except OcccamError:
                # No name, since a service's warnings go to the system journal.
                logger.warning(
                    "the picture enrolled at %s is damaged; see whose it is with "
                    "`occcam list --json`, and enrol them again",
                    iso(person.enrolled),
                )
                continue
            row = self._from_stored(portrait).row
            self._append(person, row, len(self._people) + len(self._missing) + 1)
            made[person.id] = row.tobytes()
        self._storage.cache_templates(self._cache_key, made)

    def _keep(self, people: list[Person]) -> None:
        if len(people) < len(self._people):
            entries = {person.id: entry for entry, person in enumerate(self._people)}
            self._rows = self._rows[[entries[person.id] for person in people]]
        self._people = people

    def _append(self, person: Person, row: Array, expected: int = 0) -> None:
        """Rows beyond the published ones are free to write, so the array is seldom copied."""
        count = len(self._people)
        if count == len(self._rows):
            larger = np.empty((expected if expected > count else 2 * count + 1, len(row)), "f4")
            larger[:count] = self._rows if count else 0
            self._rows = larger
        self._rows[count] = row
        self._people.append(person)

    def _publish(self) -> None:
        people = tuple(self._people)
        self._aligned: dict[str, Pixels] = {}
        self.snapshot = Snapshot(
            self.scorer,
            self._network,
            self._error_rate,
            people,
            self._rows[: len(people)],
            tuple(self._missing),
        )
