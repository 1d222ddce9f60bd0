"""Training the default model, stage by stage."""

from collections.abc import Callable, Iterable, Sequence

import cv2
import numpy as np

from occcam.core.results import Array, Pixels
from occcam.faces.alignment import Aligner, apply_delta, delta_between, mean_shape
from occcam.recognition import features
from occcam.recognition.extraction import verifier_crop
from occcam.recognition.matching import Matcher
from occcam.recognition.model import OUTLINE_AXES, Model, Sight, affine, look
from occcam.recognition.twodpca import Projection
from occcam.training import fitting
from occcam.training.calibrate import Trials
from occcam.training.corpus import Sample, stage_rooms
from occcam.training.examples import Examples
from occcam.training.manifest import Entry
from occcam.training.progress import Progress
from occcam.training.recipe import Recipe
from occcam.training.sitters import FOLDS, Sitter, read_sitters
from occcam.verifier.sface import Verifier

_VERIFIED_EVERY = 5  # staged rooms; the verifier is slow


def train(
    studios: Sequence[Sequence[Entry]],
    recipe: Recipe,
    verifier: Verifier | None,
    progress: Progress,
) -> Model:
    """Each manifest is taken to come from one studio."""
    sitters = read_sitters(studios, progress)
    rooms = progress(stage_rooms(sitters, recipe.rooms, recipe.seed), "Staging", recipe.rooms)
    return Training(sitters, [each for room in rooms for each in room], recipe, progress).run(
        verifier
    )


class Training:
    def __init__(
        self,
        sitters: Sequence[Sitter],
        samples: Sequence[Sample],
        recipe: Recipe,
        progress: Progress,
    ) -> None:
        self._sitters, self._samples, self._recipe, self._progress = (
            sitters,
            samples,
            recipe,
            progress,
        )
        self._shape = mean_shape(sitter.busts[0].face for sitter in sitters)
        self._aligner = Aligner(self._shape)
        self._cameras = [self._aligner.place(sample.face) for sample in samples]

    def run(self, verifier: Verifier | None) -> Model:
        recipe, count = self._recipe, len(self._samples)
        some = range(0, count, 8)
        edges = Projection.fit(self._measure(features.edges, some), recipe.axes)
        colours = Projection.fit(self._measure(features.colours, some), recipe.colour_axes)
        refiners = [self._refine(edges) for _ in range(recipe.refinements)]

        rows = self._both_ways("Measuring edges", lambda face: edges(features.edges(face)))
        looks = look(
            rows, self._both_ways("Measuring colours", lambda face: colours(features.colours(face)))
        )
        hidden = self._hidden_rows()
        epochs = self._progress(range(recipe.epochs), "Learning occlusion")
        occlusion = fitting.fit_occlusion(
            looks, hidden, units=recipe.units, epochs=epochs, seed=recipe.seed
        )
        folds = self._progress([None, *range(FOLDS)], "Learning to match")
        matcher, *held_out = (self._matcher(rows, hidden, without=fold) for fold in folds)

        looks = looks[:count]
        faces = Examples(
            self._sitters, self._samples, rows, np.stack([occlusion(each) > 0.5 for each in looks])
        )
        room = fitting.fit_room(faces, looks, matcher, values=recipe.room_values)
        trials = Trials.run(faces, held_out, np.stack([affine(each, room) for each in looks]))
        return Model(
            Sight(self._shape, edges, refiners, colours, occlusion),
            matcher,
            faces.known(matcher, faces.crowd),
            room,
            trials.scale(trials.likeness),
            [trials.verified(self._embeddings(verifier))] if verifier else [],
        )

    def _measure(self, of: Callable[[Pixels], Array], indices: Iterable[int]) -> Array:
        warp = self._aligner.warp
        return np.stack(
            [of(warp(self._samples[i].scene.pixels, self._cameras[i])) for i in indices]
        )

    def _both_ways(self, label: str, of: Callable[[Pixels], Array]) -> Array:
        """A mirrored face is one more person. They follow all the unmirrored ones."""
        every = self._progress(range(len(self._samples)), label)
        pairs = self._measure(lambda face: np.stack([of(face), of(cv2.flip(face, 1))]), every)
        return np.concatenate([pairs[:, 0], pairs[:, 1]])

    def _refine(self, edges: Projection) -> Array:
        """Learn one correction of the cameras, and apply it."""
        every = self._progress(range(len(self._samples)), "Learning to align")
        outlines = self._measure(
            lambda face: edges(features.edges(face))[..., :OUTLINE_AXES].copy(), every
        )
        true = [self._aligner.place(sample.scene.face) for sample in self._samples]
        refiner = fitting.fit_linear(
            outlines, np.stack(list(map(delta_between, self._cameras, true))), ridge=8000
        )
        self._cameras = list(
            map(apply_delta, self._cameras, (affine(each, refiner) for each in outlines))
        )
        return refiner

    def _hidden_rows(self) -> Array:
        drawn = map(
            self._aligner.warp, (each.scene.hidden for each in self._samples), self._cameras
        )
        size = features.STRIPS, features.ROWS
        hidden = np.stack(
            [cv2.resize(each, size, interpolation=cv2.INTER_AREA) > 100 for each in drawn]
        )
        depth = (np.arange(features.ROWS) + 0.5) / features.ROWS
        for rows, sample in zip(hidden, self._samples, strict=True):
            if sample.band:
                rows[(sample.band[0] <= depth) & (depth <= sample.band[1])] = True
        return np.concatenate([hidden, hidden[:, :, ::-1]])

    def _matcher(self, rows: Array, hidden: Array, *, without: int | None) -> Matcher:
        sitters, samples = self._sitters, self._samples
        people = np.array(
            [each.person + side * len(sitters) for side in (0, 1) for each in samples]
        )
        studios = np.array([2 * each.studio + side for side in (0, 1) for each in sitters])
        # A beard does not come and go, so it must not be learned as a way in which people vary.
        some = np.tile(
            [sitters[each.person].fold != without and not each.bearded for each in samples], 2
        )
        return fitting.fit_matcher(
            rows[some],
            hidden[some],
            people[some],
            studios,
            values=self._recipe.values,
            factors=self._recipe.factors,
        )

    def _embeddings(self, verifier: Verifier) -> dict[int, Array]:
        asked = [
            i
            for i, each in enumerate(self._samples)
            if each.plain or each.room % _VERIFIED_EVERY == 0
        ]
        return {
            i: verifier(
                verifier_crop(self._aligner, self._samples[i].scene.pixels, self._cameras[i])
            )
            for i in self._progress(asked, "Asking the verifier")
        }
