"""The training faces: each picture as it was shot, and staged in sessions with similar people.

A session is a few people of one group before the same lamps and camera, often dressed alike.
They are each other's hardest strangers.
"""

import math
import os
from collections import defaultdict
from collections.abc import Iterator, Sequence, Sized
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import partial
from multiprocessing import get_context
from typing import NamedTuple

import cv2
import numpy as np
from numpy.random import Generator

from occcam.capture.pictures import read_picture
from occcam.core import names
from occcam.core.errors import OcccamError
from occcam.evaluation.manifest import Entry, held_out
from occcam.faces.landmarks import Landmarks
from occcam.faces.networks import MESH_SIDE
from occcam.training import occluders as drawn
from occcam.training.scenes import Bust, Scene, as_shot, augment

AS_SHOT = -1
"""The session of a picture that is not staged."""
_LEAST_PEOPLE = 12

_CAST = 20  # people in a session
_PLAIN_EVERY = 5  # one session in so many keeps the real light and camera, and is only dressed
_OCCLUDER_SHARES = {"sunglasses": 0.28, "mask": 0.26, "scarf": 0.12, "hand": 0.24, "thing": 0.1}
_SHARED_WEAR_SHARES = {drawn.spectacles: 0.08, drawn.headscarf: 0.12}


@dataclass(frozen=True)
class Sample:
    """One training face: a picture as it was shot, or staged in a session."""

    person: int
    group: int
    """People of one group have one manifest, and so one source, and one `group` and `sex`."""
    photograph: int
    """Which of the person's pictures this began as."""
    session: int
    scene: Scene
    face: Landmarks
    """As the mesh finds it in the scene."""
    worn: tuple[str, ...]
    """The names of what was drawn on it."""
    band: tuple[float, float] | None
    """What a real occluder hides."""

    @property
    def is_as_shot(self) -> bool:
        return self.session == AS_SHOT

    @property
    def has_real_light(self) -> bool:
        return self.is_as_shot or self.session % _PLAIN_EVERY == 0


class Cast(NamedTuple):
    """People of one group, with their pictures, and the sessions in which they all appear."""

    group: int
    people: dict[int, list[Entry]]
    sessions: range


def casts(manifests: Sequence[Sequence[Entry]], sessions: int) -> list[Cast]:
    """Divide the people into casts, and about so many sessions among those.

    A manifest's share grows with the root of its size, so that a large one drowns no small one.
    """
    groups: dict[tuple[int, str], dict[int, list[Entry]]] = defaultdict(lambda: defaultdict(list))
    numbers: dict[str, int] = {}
    for source, entries in enumerate(manifests):
        for entry in entries:
            if not held_out(entry):
                person = numbers.setdefault(names.key(entry.person), len(numbers))
                groups[source, entry.group][person].append(entry)
    require_people(max(groups.values(), key=len, default=()))
    shares = np.sqrt([len(entries) for entries in manifests])
    sizes = np.bincount([source for source, _ in groups], [len(each) for each in groups.values()])
    made, start = [], 0.0
    for group, ((source, _), people) in enumerate(groups.items()):
        for some in np.array_split(list(people), math.ceil(len(people) / _CAST)):
            end = start + sessions * shares[source] / shares.sum() * len(some) / sizes[source]
            members = {int(person): people[person] for person in some}
            made.append(Cast(group, members, range(round(start), round(end))))
            start = end
    return made


def require_people(people: Sized) -> None:
    if len(people) < _LEAST_PEOPLE:
        raise OcccamError(
            f"training needs faces of {_LEAST_PEOPLE} people in one manifest or group; add more"
        )


def stage(every: Sequence[Cast], seed: int) -> Iterator[list[Sample]]:
    """Each cast's samples. Any number of cores gives the same."""
    cores = min(len(os.sched_getaffinity(0)), 8)
    with ProcessPoolExecutor(cores, get_context("spawn")) as pool:
        yield from pool.map(partial(_stage_cast, seed=seed), every)


def _stage_cast(cast: Cast, seed: int) -> list[Sample]:
    shots: dict[int, list[tuple[Bust, tuple[float, float] | None]]] = defaultdict(list)
    for person, entries in cast.people.items():
        for entry in entries:
            if bust := _bust(entry):
                shots[person].append((bust, entry.covered))
    samples = [
        Sample(person, cast.group, index, AS_SHOT, as_shot(bust, [], outfit=0), bust.face, (), band)
        for person, busts in shots.items()
        for index, (bust, band) in enumerate(busts)
    ]
    for session in cast.sessions:
        rng = np.random.default_rng([seed, session])
        setting = int(rng.integers(2**62))
        occluder = drawn.OCCLUDERS[
            rng.choice(list(_OCCLUDER_SHARES), p=list(_OCCLUDER_SHARES.values()))
        ]
        shared = [each for each, share in _SHARED_WEAR_SHARES.items() if rng.random() < share]
        identical = rng.random() < (0.5 if shared else 0.2)
        for person, busts in shots.items():
            index = int(rng.integers(len(busts)))
            bust, band = busts[index]
            hiding = [occluder] if rng.random() < 0.55 else []
            worn = [] if band else (shared or _own_style(hiding, rng)) + hiding
            outfit = setting + 1 if identical else int(rng.integers(2**62))
            if session % _PLAIN_EVERY:
                scene = augment(bust, worn, session=setting, outfit=outfit, rng=rng)
            else:
                scene = as_shot(bust, worn, outfit=outfit)
            if face := _found_in(scene, rng):
                kinds = tuple(each.__name__ for each in worn)
                samples.append(Sample(person, cast.group, index, session, scene, face, kinds, band))
    return samples


def _bust(entry: Entry) -> Bust | None:
    pixels = read_picture(entry.path)
    margin = min(pixels.shape[:2]) // 4  # the detectors miss a face that fills its picture
    pixels = cv2.copyMakeBorder(pixels, margin, margin, margin, margin, cv2.BORDER_REPLICATE)
    faces = drawn.finder().find(pixels)
    return Bust.of(pixels, faces[0]) if faces else None


def _found_in(scene: Scene, rng: Generator) -> Landmarks | None:
    """The mesh, from a region that is a little off, as a detector's is. None if it fails."""
    region = scene.face.region(MESH_SIDE, rng.normal(1.5, 0.06))
    region[:, 2] += rng.normal(0, 3, 2)
    face = drawn.finder().fit(scene.pixels, region)
    error = np.abs(face.points - scene.face.points)[:, :2].mean()
    return face if face.presence > 0 and error < 10 else None


def _own_style(hiding: list[drawn.Garment], rng: Generator) -> list[drawn.Garment]:
    """What one person wears besides the session's occluder: a beard, a fringe, spectacles."""
    worn: list[drawn.Garment] = [
        each for each, share in ((drawn.beard, 0.04), (drawn.fringe, 0.06)) if rng.random() < share
    ]
    if {drawn.mask, drawn.scarf} & set(hiding) and rng.random() < 0.06:
        worn.append(drawn.sunglasses)
    elif rng.random() < (0.05 if drawn.sunglasses in hiding else 0.16):
        worn.append(drawn.spectacles if rng.random() < 0.85 else drawn.goggles)
    return worn
