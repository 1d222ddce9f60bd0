"""Training the default model, stage by stage."""

from collections.abc import Callable, Sequence

import cv2
import numpy as np

from occcam.errors import OcccamError
from occcam.faces.alignment import Aligner, mean_shape, nudge_between, nudged
from occcam.faces.finder import Finder
from occcam.reader import verifier_crop
from occcam.recognition import features
from occcam.recognition.matching import Matcher
from occcam.recognition.model import OUTLINE_AXES, Model, Sight, affine, look
from occcam.recognition.twodpca import Projection
from occcam.recognition.verifier import Verifier
from occcam.results import Array
from occcam.training import fitting
from occcam.training.calibrate import Trials
from occcam.training.corpus import FOLDS, Sample, Sitter, stage_rooms
from occcam.training.examples import Examples
from occcam.training.manifest import Entry
from occcam.training.pictures import Progress, largest_face
from occcam.training.recipe import Recipe
from occcam.training.scenes import Bust

LEAST_PEOPLE = 4 * FOLDS
_VERIFIED_EVERY = 5  # rooms; the verifier is slow


def train(
    studios: Sequence[Sequence[Entry]],
    recipe: Recipe,
    verifier: Verifier | None,
    progress: Progress,
) -> Model:
    """Each manifest is taken to come from one studio."""
    sitters = _sitters(studios, progress)
    rooms = progress(
        stage_rooms(sitters, recipe.rooms, recipe.seed), "Staging scenes", recipe.rooms
    )
    return fit(sitters, [sample for room in rooms for sample in room], recipe, verifier, progress)


def fit(
    sitters: list[Sitter],
    samples: list[Sample],
    recipe: Recipe,
    verifier: Verifier | None,
    progress: Progress,
) -> Model:
    shape = mean_shape(sitter.busts[0].face for sitter in sitters)
    aligner = Aligner(shape)
    placements = [aligner.place(sample.face) for sample in samples]

    def measure(label: str, of: Callable[[Array], Array], every: int = 1) -> Array:
        pairs = progress(list(zip(samples, placements, strict=True))[::every], label)
        return np.stack([of(aligner.warp(sample.scene.pixels, at)) for sample, at in pairs])

    edges = Projection.fit(measure("Finding the axes", features.edges, 8), recipe.axes)
    colours = Projection.fit(measure("Finding the axes", features.colours, 8), recipe.colour_axes)

    refiners = []
    for _ in range(recipe.refinements):
        outlines = measure(
            "Learning to align", lambda face: edges(features.edges(face))[..., :OUTLINE_AXES].copy()
        )
        wanted = [
            nudge_between(at, aligner.place(each.scene.face))
            for each, at in zip(samples, placements, strict=True)
        ]
        refiners.append(fitting.fit_linear(outlines, np.stack(wanted), ridge=8000))
        placements = [
            nudged(at, affine(each, refiners[-1]))
            for each, at in zip(outlines, placements, strict=True)
        ]

    def both_ways(label: str, of: Callable[[Array], Array]) -> Array:
        """A mirrored face is one more person: they follow all the others."""
        pairs = measure(label, lambda face: np.stack([of(face), of(cv2.flip(face, 1))]))
        return np.concatenate([pairs[:, 0], pairs[:, 1]])

    rows = both_ways("Measuring edges", lambda face: edges(features.edges(face)))
    looks = look(rows, both_ways("Measuring colours", lambda face: colours(features.colours(face))))
    hidden = np.stack(
        [
            _hidden_rows(aligner.warp(each.scene.hidden, at))
            for each, at in zip(samples, placements, strict=True)
        ]
    )
    hidden = np.concatenate([hidden, hidden[:, :, ::-1]])
    occlusion = fitting.fit_occlusion(
        looks,
        hidden,
        units=recipe.units,
        epochs=progress(range(recipe.epochs), "Learning occlusion"),
        seed=recipe.seed,
    )

    people = np.array(
        [sample.person + side * len(sitters) for side in (0, 1) for sample in samples]
    )
    studios = np.array([sitter.studio * 2 + side for side in (0, 1) for sitter in sitters])
    folds = np.tile([sitters[sample.person].fold for sample in samples], 2)
    usable = np.tile([not sample.bearded for sample in samples], 2)  # a beard does not come and go

    def matcher_without(fold: int) -> Matcher:
        some = usable & (folds != fold)
        return fitting.fit_matcher(
            rows[some],
            hidden[some],
            people[some],
            studios,
            values=recipe.values,
            factors=recipe.factors,
        )

    matcher, *held_out = map(matcher_without, progress(range(-1, FOLDS), "Learning to match"))
    looks = looks[: len(samples)]
    faces = Examples(sitters, samples, rows, np.stack([occlusion(each) > 0.5 for each in looks]))
    room = fitting.fit_room(faces, looks, matcher, values=recipe.room_values)
    trials = Trials.run(faces, held_out, np.stack([affine(each, room) for each in looks]))
    verified = []
    if verifier:
        chosen = [
            i for i, each in enumerate(samples) if each.room % _VERIFIED_EVERY == 0 or each.plain
        ]
        crops = (
            verifier_crop(aligner, samples[i].scene.pixels, placements[i])
            for i in progress(chosen, "Asking the verifier")
        )
        verified.append(trials.verified(dict(zip(chosen, map(verifier, crops), strict=True))))
    sight = Sight(shape, edges, refiners, colours, occlusion)
    return Model(
        sight,
        matcher,
        faces.known(matcher, faces.crowd),
        room,
        trials.scale(trials.likeness),
        verified,
    )


def _sitters(studios: Sequence[Sequence[Entry]], progress: Progress) -> list[Sitter]:
    finder = Finder()
    busts: dict[str, list[Bust]] = {}
    studio_of: dict[str, int] = {}
    listed = [(studio, entry) for studio, entries in enumerate(studios) for entry in entries]
    for studio, entry in progress(listed, "Reading pictures"):
        pixels, face = largest_face(finder, entry)
        if face and not entry.covered:
            busts.setdefault(entry.person, []).append(Bust.of(pixels, face))
            studio_of.setdefault(entry.person, studio)
    if len(busts) < LEAST_PEOPLE:
        raise OcccamError(
            f"uncovered faces of {len(busts)} people were found; training needs {LEAST_PEOPLE} or more"
        )
    return [
        Sitter(busts[person], studio_of[person], index % FOLDS)
        for index, person in enumerate(busts)
    ]


def _hidden_rows(hidden: Array) -> Array:
    shares = cv2.resize(hidden, (features.STRIPS, features.ROWS), interpolation=cv2.INTER_AREA)
    rows: Array = shares > 100
    return rows
