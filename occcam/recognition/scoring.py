"""A face against a gallery: templates and embeddings in, calibrated scores and a verdict out."""

import numpy as np

from occcam.core.errors import OcccamError
from occcam.core.results import Array, Pixels
from occcam.faces.landmarks import Landmarks
from occcam.recognition import verification
from occcam.recognition.calibration import row_evidence, to_score
from occcam.recognition.decision import Decision as Decision
from occcam.recognition.descriptor import Descriptor
from occcam.recognition.extraction import FeatureExtractor
from occcam.recognition.model import Model
from occcam.recognition.quality import Grade, Quality
from occcam.recognition.verification import Network as Network
from occcam.recognition.verification import Verification, Wear


class Scorer:
    """Makes templates and embeddings, scores them, and says what the scores mean."""

    def __init__(self, model: Model) -> None:
        self.model = model
        self.extractor = FeatureExtractor(model)

    def template(
        self, portrait: Pixels, landmarks: Landmarks, *, strict: bool = False
    ) -> tuple[Array, Descriptor]:
        """A portrait's camera and descriptor. With `strict`, an unfit one raises OcccamError."""
        aligned = self.extractor.align(portrait, landmarks)
        face = self.extractor.describe(aligned, landmarks, (portrait.shape[1], len(portrait)))
        if strict and face.covered:
            raise OcccamError(
                f"the face is covered ({', '.join(face.covered)}); use a picture of it uncovered"
            )
        if strict and face.quality.grade >= Grade.POOR:
            raise OcccamError(
                f"the face is too poor to enrol ({face.quality.flaw}); "
                "use a picture of all of it, from the front and in even light"
            )
        return aligned.camera, face

    def crop(self, pixels: Pixels, camera: Array) -> Pixels:
        """The face as the verifier takes it."""
        return verification.crop(self.extractor.aligner, pixels, camera)

    def embed_crop(self, network: Network, crop: Pixels) -> Array:
        return verification.with_density(network(crop), self._verification.cohort)

    def embedding(self, network: Network, pixels: Pixels, camera: Array) -> Array:
        """A probe's embedding, for `scores`."""
        return self.embed_crop(network, self.crop(pixels, camera))

    def enrolled_embedding(self, network: Network, portrait: Pixels, camera: Array) -> Array:
        """For the gallery: the face as it is, in a mask and in sunglasses, as one flat vector."""
        crop = self.crop(portrait, camera)
        embeddings = verification.in_each_wear(network, crop, network(crop))
        return verification.with_density(embeddings, self._verification.cohort).ravel()

    def as_probe(self, enrolled_embedding: Array) -> Array:
        """The bare face's part of an `enrolled_embedding`, as `embedding` would give it."""
        bare: Array = enrolled_embedding.reshape(len(Wear), -1)[Wear.BARE]
        return bare

    def scores(
        self,
        descriptor: Descriptor,
        templates: Array,
        embedding: Array | None = None,
        enrolled_embeddings: Array | None = None,
    ) -> Array:
        """For each template, -log10 of the chance that a hard stranger scores so high.

        Each score depends on its own pair alone. With embeddings, the verifier alone scores a bare
        face, and 2DPCA adds its evidence to a covered one.
        """
        if not len(templates):
            return np.zeros(0)
        if embedding is None or enrolled_embeddings is None:
            return to_score(self._row_z(descriptor, templates))
        fusion = self._verification.fusions[Wear.of(descriptor)]
        raw, terms = verification.network_evidence(
            descriptor, templates, embedding, enrolled_embeddings
        )
        if fusion.row_weight:
            row_z = self._row_z(descriptor, templates)
            raw += fusion.row_weight * verification.row_support(row_z, descriptor.quality.turn_deg)
        return to_score(fusion.calibration.standardised(raw, terms))

    def decide(
        self, scores: Array, quality: Quality, *, verified: bool, error_rate: float
    ) -> Decision:
        """From the scores of everyone enrolled, which are `verified` if they used embeddings."""
        rule = self._verification.rule if verified else self.model.rule
        return rule.decide(scores, quality, error_rate)

    def _row_z(self, descriptor: Descriptor, templates: Array) -> Array:
        return self.model.calibration.standardised(*row_evidence(descriptor, templates))

    @property
    def _verification(self) -> Verification:
        if not self.model.verification:
            raise OcccamError("this model was trained without the verifier")
        return self.model.verification
