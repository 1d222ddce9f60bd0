"""Training the default model, stage by stage."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from occcam.core.results import Array, Pixels
from occcam.evaluation.manifest import Entry
from occcam.evaluation.progress import Progress
from occcam.faces.alignment import Aligner
from occcam.recognition import verification
from occcam.recognition.calibration import Calibration
from occcam.recognition.decision import Rule
from occcam.recognition.descriptor import Descriptor
from occcam.recognition.extraction import FeatureExtractor
from occcam.recognition.features import ROWS, STRIPS
from occcam.recognition.frontend import coarse_rows
from occcam.recognition.matching import CELLS, Matcher, unit_length
from occcam.recognition.model import Model
from occcam.recognition.occlusion import OcclusionNet
from occcam.recognition.verification import Network, Wear
from occcam.training import corpus, trials
from occcam.training.calibrate import Pairs, cohort_of
from occcam.training.corpus import Sample
from occcam.training.frontend import aligned, fit_frontend
from occcam.training.matcher import fit_matcher
from occcam.training.occlusion import (
    fit_occlusion,
    fit_spectacles,
    labelled_rows,
    with_real_sunglasses,
)
from occcam.training.recipe import Recipe
from occcam.training.scenes import SIDE

_MATCHED_YAW_DEG = 35
_CODE_VALUES = 256


def train(
    manifests: Sequence[Sequence[Entry]],
    recipe: Recipe,
    network: Network | None,
    progress: Progress,
) -> Model:
    """Stage the manifests' pictures and fit every part. `network` is the verifier, if any."""
    casts = corpus.casts(manifests, recipe.rooms)
    staged = progress(corpus.stage(casts, recipe.seed), "Staging", len(casts))
    samples = [each for cast in staged for each in cast]
    corpus.require_people({each.person for each in samples})
    return Training(samples, recipe, network, progress).run()


class Training:
    """The stages that follow staging. They share the samples and their alignment."""

    def __init__(
        self, samples: Sequence[Sample], recipe: Recipe, network: Network | None, progress: Progress
    ) -> None:
        self._samples, self._recipe, self._network, self._progress = (
            samples,
            recipe,
            network,
            progress,
        )
        self._people = np.array([each.person for each in samples])
        self._frontend, self._cameras = fit_frontend(samples, recipe, progress)
        self._aligner = Aligner(self._frontend.shape)
        self._embeddings = np.array(
            [network(self._crop(i)) for i in progress(range(len(samples)), "Asking the verifier")]
            if network
            else []
        )

    def run(self) -> Model:
        unfitted = np.zeros(0)
        calibration, rule = Calibration(unfitted, unfitted), Rule(unfitted, unfitted)
        occlusion, matcher, spectacles = self._fit_rows()
        model = Model(self._frontend, occlusion, matcher, spectacles, calibration, rule, 0, None)
        return self._calibrated(model, self._describe(model))

    def _fit_rows(self) -> tuple[OcclusionNet, Matcher, Array]:
        samples, recipe, frontend = self._samples, self._recipe, self._frontend
        faces = self._progress(aligned(frontend, samples, self._cameras), "Measuring", len(samples))
        rows, colours = map(
            np.array, zip(*((it.rows, frontend.colour_rows(it)) for it in faces), strict=True)
        )
        coarse = coarse_rows(rows, colours).reshape(len(samples), ROWS, STRIPS, -1)
        labels = [
            labelled_rows(self._aligner, *each) for each in zip(samples, self._cameras, strict=True)
        ]
        occluded, trusted = with_real_sunglasses(samples, coarse, np.array(labels))
        occlusion = fit_occlusion(
            coarse[trusted],
            occluded[trusted],
            units=recipe.units,
            epochs=self._progress(range(recipe.epochs), "Learning occlusion"),
            seed=recipe.seed,
        )
        # A beard does not come and go, so it must not be learned as a way in which people vary.
        some = [
            abs(it.face.pose[0]) < _MATCHED_YAW_DEG and "beard" not in it.worn for it in samples
        ]
        matcher = fit_matcher(
            rows[some],
            occluded[some],
            self._identities()[some],
            values=recipe.values,
            factors=recipe.factors,
            pairs=self._progress(range(CELLS // 2), "Learning to match"),
        )
        return occlusion, matcher, fit_spectacles(samples, rows, occluded)

    def _identities(self) -> Array:
        """For each sample, its person's mean embedding, or without a verifier a random code.

        The group's mean is taken off, so that a studio or an ancestry is not learned as identity.
        """
        shots = np.array([each.is_as_shot for each in self._samples])
        shape = self._people.max() + 1, self._embeddings.shape[1] if self._network else _CODE_VALUES
        if self._network:
            np.add.at(
                people := np.zeros(shape, np.float32), self._people[shots], self._embeddings[shots]
            )
        else:
            people = np.random.default_rng(self._recipe.seed).standard_normal(shape, np.float32)
        identities: Array = unit_length(people)[self._people]
        groups = np.array([each.group for each in self._samples])
        for group in set(groups):
            identities[groups == group] -= identities[groups == group].mean(axis=0)
        return identities

    def _describe(self, model: Model) -> list[Descriptor]:
        describe, samples = FeatureExtractor(model).describe, self._samples
        faces = self._progress(
            aligned(model.frontend, samples, self._cameras), "Describing", len(samples)
        )
        return [
            describe(face, it.face, (SIDE, SIDE)) for face, it in zip(faces, samples, strict=True)
        ]

    def _calibrated(self, model: Model, faces: Sequence[Descriptor]) -> Model:
        samples, seed = self._samples, self._recipe.seed
        repeated = trials.repeats(samples, self._embeddings) if self._network else {}
        every = trials.trials(samples, faces, repeated, seed)
        pairs = Pairs(faces, every)
        calibration, row_z = pairs.calibrate_rows()
        model = replace(
            model,
            calibration=calibration,
            rule=pairs.rule(row_z, verified=False),
            same_face=pairs.same_face(),
        )
        if not self._network:
            return model
        enrolled = np.zeros((len(samples), len(Wear), self._embeddings.shape[1]), np.float32)
        for i in self._progress(
            np.unique(np.concatenate([it.enrolled for it in every])), "Enrolling"
        ):
            enrolled[i] = verification.in_each_wear(
                self._network, self._crop(i), self._embeddings[i]
            )
        cohort = cohort_of(self._embeddings, self._people, seed)
        return replace(
            model, verification=pairs.verification(self._embeddings, enrolled, cohort, row_z)
        )

    def _crop(self, index: int) -> Pixels:
        return verification.crop(
            self._aligner, self._samples[index].scene.pixels, self._cameras[index]
        )
