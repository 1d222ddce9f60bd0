"""Tens of thousands of staged scenes from a few hundred portraits."""

import os
from collections.abc import Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from multiprocessing import get_context

import numpy as np
from numpy.random import Generator

from occcam.faces.finder import Finder
from occcam.faces.landmarks import Landmarks
from occcam.faces.networks import MESH_SIDE
from occcam.training import occluders as drawn
from occcam.training.scenes import Scene, as_shot, stage
from occcam.training.sitters import Sitter

_PLAIN_EVERY = 7
_BARE, _COVERED = 4, 4  # people in each room
_OCCLUDER_SHARES = {"sunglasses": 0.27, "mask": 0.27, "scarf": 0.18, "hand": 0.18, "thing": 0.1}


@dataclass(frozen=True)
class Sample:
    person: int
    room: int
    scene: Scene
    face: Landmarks
    """As the mesh finds it in the scene."""
    bare: bool
    bearded: bool
    photograph: int
    """Which of the person's pictures this began as."""
    band: tuple[float, float] | None
    """What a real occluder hides."""

    @property
    def plain(self) -> bool:
        """Whether the light and the camera are the studio's real ones."""
        return self.room % _PLAIN_EVERY == 0


def stage_rooms(sitters: Sequence[Sitter], rooms: int, seed: int) -> Iterator[list[Sample]]:
    """Each room holds a few people of one studio and fold. Any number of cores gives the same."""
    with ProcessPoolExecutor(
        min(len(os.sched_getaffinity(0)), 8), get_context("spawn"), _start, (sitters, seed)
    ) as pool:
        yield from pool.map(_stage_room, range(rooms), chunksize=10)


_worker: tuple[Sequence[Sitter], int, Finder]


def _start(sitters: Sequence[Sitter], seed: int) -> None:
    global _worker
    _worker = sitters, seed, Finder()


def _stage_room(room: int) -> list[Sample]:
    sitters, seed, finder = _worker
    rng = np.random.default_rng([seed, room])
    host = sitters[rng.integers(len(sitters))]
    peers = [
        i for i, each in enumerate(sitters) if (each.studio, each.fold) == (host.studio, host.fold)
    ]
    occluder = drawn.OCCLUDERS[
        rng.choice(list(_OCCLUDER_SHARES), p=list(_OCCLUDER_SHARES.values()))
    ]
    setting = int(rng.integers(2**62))
    uniform = rng.random() < 0.08  # everyone here wears the very same spectacles
    samples = []
    for place, person in enumerate(np.resize(rng.permutation(peers), _BARE + _COVERED)):
        hiding = [] if place < _BARE else [occluder]
        worn = ([drawn.spectacles] if uniform else _trimmings(hiding, rng)) + hiding
        outfit = setting + 1 if uniform else int(rng.integers(2**62))
        busts, real = sitters[person].busts, sitters[person].covered
        photograph = int(rng.integers(len(busts)))
        bust, band = busts[photograph], None
        if hiding and real and rng.random() < 0.5:
            (bust, band), worn = real[rng.integers(len(real))], []
        if room % _PLAIN_EVERY:
            scene = stage(bust, worn, room=setting, outfit=outfit, rng=rng)
        else:
            scene = as_shot(bust, worn, outfit=outfit)
        region = scene.face.region(MESH_SIDE, rng.normal(1.5, 0.08))
        region[:, 2] += rng.normal(0, 4, 2)  # as a detector would miss it
        pixels = scene.pixels
        face = finder.refit(pixels, finder.fit(pixels, region))
        if face.presence > 0 and np.abs(face.points - scene.face.points)[:, :2].mean() < 10:
            samples.append(
                Sample(
                    int(person),
                    room,
                    scene,
                    face,
                    place < _BARE,
                    drawn.beard in worn,
                    photograph,
                    band,
                )
            )
    return samples


def _trimmings(hiding: list[drawn.Garment], rng: Generator) -> list[drawn.Garment]:
    worn: list[drawn.Garment] = [
        each for each, share in ((drawn.beard, 0.08), (drawn.fringe, 0.08)) if rng.random() < share
    ]
    if {drawn.mask, drawn.scarf} & set(hiding) and rng.random() < 0.06:
        worn.append(drawn.sunglasses)
    elif drawn.sunglasses not in hiding and rng.random() < 0.18:
        worn.append(drawn.spectacles if rng.random() < 0.85 else drawn.goggles)
    return worn
