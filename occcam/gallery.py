"""Enrolment, and the templates of everyone enrolled."""

import logging
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cached_property

import cv2
import numpy as np

from occcam.core import paths
from occcam.core.errors import OcccamError
from occcam.core.records import Person
from occcam.core.results import Array, Pixels
from occcam.faces.finder import Finder
from occcam.faces.landmarks import Landmarks
from occcam.faces.resampling import cut
from occcam.recognition.extraction import FeatureExtractor, verifier_crop
from occcam.recognition.model import built_in
from occcam.recognition.occlusion import covered
from occcam.recognition.scoring import Probe, match
from occcam.store import Store
from occcam.verifier.sface import EMBEDDING, Verifier

# A portrait is so many faces wide, upright, with the face in its middle. Stored ones rely on it.
_MARGIN = 2.0
_LARGEST_PORTRAIT = 512
_LEAST_WIDTH = 24
_BACKGROUND = 0.6  # a face narrower than this share of the largest is a passer-by
_SAME_PERSON = 7.0  # one pair of strangers in ten million scores so high
_PLACEMENT_BYTES = 32
_MANY = 100

Embed = Callable[[Pixels], Array]

logger = logging.getLogger(__name__)


class Gallery:
    """Templates are only a cache: any model can make its own from the stored portraits."""

    def __init__(self, store: Store) -> None:
        self.model, self._model_hash = built_in()
        self.reader = FeatureExtractor(self.model)
        self._store = store
        self._version: int | None = None
        self.refresh()

    @cached_property
    def finder(self) -> Finder:
        return Finder()

    def refresh(self) -> bool:
        """Catch up with the database, and tell whether it had changed."""
        version = self._store.gallery_version()
        if version == self._version:
            return False
        people = self._store.people()
        entries = self._cached(self._model_hash, people, self._describe_portrait)
        templates = np.empty((len(people), self.model.template_size), np.float32)
        for row, entry in zip(templates, entries, strict=True):
            row[:] = np.frombuffer(entry, np.float16, offset=_PLACEMENT_BYTES)
        self._cameras = {
            person: _camera(entry) for person, entry in zip(people, entries, strict=True)
        }
        self._aligned: dict[str, Pixels | None] = {}
        self.people, self.templates, self._version = people, templates, version
        self._shelf = templates
        return True

    def enroll(
        self,
        name: str,
        pixels: Pixels,
        faces: Sequence[Landmarks] | None = None,
        *,
        replace: bool = False,
        twin: bool = False,
    ) -> None:
        """`faces` are the picture's, if they have been found already."""
        name = self._store.check_name(name, replace=replace)
        portrait, face = _portrait(pixels, self.finder.find(pixels) if faces is None else faces)
        reading, probe = self.reader.still(portrait, face)
        if parts := covered(reading.occlusion_prob > 0.5):
            raise OcccamError(
                f"the face is covered ({', '.join(parts)}); use a picture of it uncovered"
            )
        if not twin:
            self._refuse_double(name, probe)
        entries = {self._model_hash: _entry(reading.view.camera, probe)}
        if self._verifier:
            entries[self._embedding_key] = self._embed(
                self._verifier, portrait, reading.view.camera
            )
        _, jpeg = cv2.imencode(".jpg", portrait, [cv2.IMWRITE_JPEG_QUALITY, 95])
        self._store.add_person(name, jpeg.tobytes(), entries, replace=replace)
        self._know(self._store.person(name), probe.template)

    def aligned(self, name: str) -> Pixels | None:
        """The enrolled face as the model sees it; none if the person has just gone."""
        if name not in self._aligned:
            self._aligned[name] = None
            for person, camera in self._cameras.items():
                if person.name == name:
                    with suppress(OcccamError):
                        self._aligned[name] = self.reader.aligner.warp(
                            self._picture(person), camera
                        )
        return self._aligned[name]

    def embedder(self) -> Callable[[Embed], Array]:
        """Work for any thread: the verifier's embeddings of those who are enrolled now."""
        people, cameras = self.people, self._cameras

        def embeddings(verifier: Embed) -> Array:
            entries = self._cached(
                self._embedding_key,
                people,
                lambda each: self._embed(verifier, self._picture(each), cameras[each]),
            )
            return np.frombuffer(b"".join(entries), np.float32).reshape(-1, EMBEDDING)

        return embeddings

    @cached_property
    def _verifier(self) -> Verifier | None:
        return Verifier(paths.verifier_file()) if paths.verifier_file().exists() else None

    @property
    def _embedding_key(self) -> str:
        return f"{self._model_hash}+sface"

    def _know(self, person: Person, template: Array) -> None:
        """At once, so that a folder's next picture is checked against it without a reload."""
        ids = [each.id for each in self.people]
        index = ids.index(person.id) if person.id in ids else len(ids)
        if index == len(self._shelf):  # doubling, or a large folder would be copied over and over
            self._shelf = np.resize(self._shelf, (2 * index + 1, len(template)))
        self._shelf[index] = template
        self.people = [*self.people[:index], person, *self.people[index + 1 :]]
        self.templates = self._shelf[: len(self.people)]

    def _refuse_double(self, name: str, probe: Probe) -> None:
        scores = match(self.model, probe, self.templates).scores(self.model).levelled()
        for index in np.flatnonzero(scores > _SAME_PERSON):
            if (other := self.people[index].name) != name:
                raise OcccamError(
                    f"this face is already enrolled as {other}; "
                    f"rename {other}, or pass --twin if they are two people"
                )

    def _cached(
        self, key: str, people: Sequence[Person], make: Callable[[Person], bytes]
    ) -> list[bytes]:
        known = dict(self._store.templates(key))
        missing = [person for person in people if person.id not in known]
        if len(missing) > _MANY:
            logger.warning("preparing %d enrolled faces; this is done only once", len(missing))
        made = {person.id: make(person) for person in missing}
        self._store.cache_templates(key, made)
        known |= made
        return [known[person.id] for person in people]

    def _picture(self, person: Person) -> Pixels:
        jpeg = np.frombuffer(self._store.picture(person.id), np.uint8)
        if (pixels := cv2.imdecode(jpeg, cv2.IMREAD_COLOR)) is None:
            raise OcccamError(
                f"the picture of {person.name} is damaged; run `occcam remove` and enrol again"
            )
        return pixels

    def _describe_portrait(self, person: Person) -> bytes:
        pixels = self._picture(person)
        reading, probe = self.reader.still(pixels, self.finder.in_middle(pixels, _MARGIN))
        return _entry(reading.view.camera, probe)

    def _embed(self, verifier: Embed, portrait: Pixels, camera: Array) -> bytes:
        return verifier(verifier_crop(self.reader.aligner, portrait, camera)).tobytes()


def _portrait(pixels: Pixels, faces: Sequence[Landmarks]) -> tuple[Pixels, Landmarks]:
    """A generous crop of the one face that is meant, and that face in it."""
    if not faces:
        raise OcccamError("no face was found; use a sharp, well-lit picture of one person")
    face, *others = faces
    box = face.box
    if crowd := sum(other.box.width > _BACKGROUND * box.width for other in others):
        raise OcccamError(f"{crowd + 1} faces were found; crop the picture to one person")
    if box.width < _LEAST_WIDTH:
        raise OcccamError(f"the face is under {_LEAST_WIDTH} pixels wide; use a larger picture")
    if others:  # passers-by are not kept
        blanked = pixels.copy()
        for other in others:
            cv2.rectangle(blanked, other.box, (128, 128, 128), cv2.FILLED)
        inside = np.s_[max(box.y, 0) : box.y + box.height, max(box.x, 0) : box.x + box.width]
        blanked[inside] = pixels[inside]
        pixels = blanked
    side = min(max(round(_MARGIN * max(box.width, box.height)), 256), _LARGEST_PORTRAIT)
    region = face.region(side, _MARGIN)
    return cut(pixels, region, (side, side)), face.moved(cv2.invertAffineTransform(region))


def _entry(camera: Array, probe: Probe) -> bytes:
    return camera.astype(np.float32).tobytes() + probe.template.astype(np.float16).tobytes()


def _camera(entry: bytes) -> Array:
    return np.frombuffer(entry[:_PLACEMENT_BYTES], np.float32).reshape(4, 2)
