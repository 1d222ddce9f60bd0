"""Things drawn on a face: those that hide it, and those that only seem to."""

from collections.abc import Callable
from functools import cache

import cv2
import numpy as np
from numpy.random import Generator

from occcam.core.results import Array, Pixels
from occcam.faces import landmarks as mesh
from occcam.faces.finder import Finder
from occcam.faces.landmarks import Landmarks
from occcam.faces.resampling import moved
from occcam.training.textures import cloth, colour, noise

_JAW = [234, 93, 132, 58, 172, 136, 150, 176, 152, 400, 379, 365, 397, 288, 361, 323, 454]
_LIPS = [61, 40, 37, 0, 267, 270, 291, 321, 314, 17, 84, 91]
_NOSE_BRIDGE, _NOSE_BASE = 168, 2


class Sketch:
    """A picture to draw on in face units: (0, 0) is between the eyes, which are 1 apart."""

    def __init__(self, pixels: Pixels, face: Landmarks, rng: Generator) -> None:
        self.pixels = pixels.astype(np.float32)
        self.hidden = np.zeros(pixels.shape[:2], np.float32)
        self.rng = rng
        self._unit = float(np.linalg.norm(face.eyes[1] - face.eyes[0]))
        self._to_picture = face.eye_frame
        self.points = moved(face.points[:, :2], cv2.invertAffineTransform(self._to_picture))
        x, y = face.points[mesh.CHEEKS, :2].astype(int).T
        self.skin = self.pixels[y % pixels.shape[0], x % pixels.shape[1]].mean(axis=0)

    def area(self, *outlines: Array, width: float = 0, soft: float = 0.01) -> Array:
        """The share of each pixel inside the outlines or, given a width, under their lines."""
        area = np.zeros(self.hidden.shape, np.uint8)
        for outline in outlines:
            path = [np.rint(moved(np.asarray(outline), self._to_picture) * 8).astype(np.int32)]
            if width:
                thickness = max(round(width * self._unit), 1)
                cv2.polylines(area, path, False, [255], thickness, cv2.LINE_AA, 3)
            else:
                cv2.fillPoly(area, path, [255], cv2.LINE_AA, 3)
        return cv2.GaussianBlur(area, (0, 0), soft * self._unit).astype(np.float32) / 255

    def paint(self, area: Array, paint: Array | float) -> None:
        self.pixels += area[..., None] * (paint - self.pixels)

    def cover(self, area: Array, paint: Array) -> None:
        shadow = cv2.blur(area, (int(self._unit / 6) + 1,) * 2)
        self.paint(shadow * self.rng.uniform(0, 0.5), 0)
        self.paint(area, paint)
        self.hidden = np.maximum(self.hidden, area)

    def noise(self, across: float, down: float = 0) -> Array:
        return noise(self.rng, self.hidden.shape, across, down)

    def fabric(self) -> Array:
        # Some cloth is the wearer's own colour, so that colour alone never decides.
        own = self.rng.random() < 0.1
        return cloth(self.rng, self.hidden.shape, self.skin if own else colour(self.rng))


Garment = Callable[[Sketch], None]


def sunglasses(sketch: Sketch) -> None:
    rng = sketch.rng
    lenses = _lenses(sketch, rng.uniform(0.38, 0.54), rng.uniform(0.25, 0.46))
    mirrored = rng.random() < 0.15
    tint = colour(rng) if mirrored else rng.uniform(3, 40) + rng.uniform(0, 14, 3).astype("f4")
    glass = tint * np.exp(sketch.noise(rng.uniform(4, 25)) * rng.uniform(0, 0.4))[..., None]
    sketch.cover(sketch.area(*lenses), glass + sketch.pixels * rng.uniform(0, 0.5) ** 2)
    _frame(sketch, lenses, rng.uniform(0.02, 0.13))


def spectacles(sketch: Sketch) -> None:
    rng = sketch.rng
    lenses = _lenses(sketch, rng.uniform(0.35, 0.5), rng.uniform(0.19, 0.42))
    sketch.paint(sketch.area(*lenses) * rng.uniform(0, 0.45) ** 2, colour(rng))
    _frame(sketch, lenses, 0.02 + 0.09 * rng.random() ** 2)


def goggles(sketch: Sketch) -> None:
    rng = sketch.rng
    visor = _oval((0, 0.05), rng.uniform(1, 1.2), rng.uniform(0.35, 0.5), 4)
    sketch.paint(
        sketch.area(visor) * rng.uniform(0.03, 0.22), rng.uniform(170, 255, 3).astype(np.float32)
    )
    _frame(sketch, [visor], rng.uniform(0.03, 0.09))


def beard(sketch: Sketch) -> None:
    rng, points = sketch.rng, sketch.points
    start = rng.choice([0, 1, 2, 5])
    jaw = points[_JAW[start : len(_JAW) - start]] * (1.02, rng.uniform(1, 1.15))
    moustache = points[_NOSE_BASE] + [(0.55, 0.2), (0.3, 0.03), (-0.3, 0.03), (-0.55, 0.2)]
    area = sketch.area(np.vstack([jaw, moustache]), soft=rng.uniform(0.03, 0.07))
    area *= 1 - sketch.area(points[_LIPS], soft=0.025)
    strands = sketch.noise(rng.uniform(60, 150), rng.uniform(25, 90))
    shade = rng.uniform(12, 70) if rng.random() < 0.75 else rng.uniform(70, 210)
    hair = (
        shade
        * np.array([rng.uniform(0.6, 1), 0.9, 1], np.float32)
        * np.exp(0.25 * strands)[..., None]
    )
    sketch.paint(area * np.clip(rng.uniform(0.5, 1.1) + 0.12 * strands, 0, 1), hair)


def fringe(sketch: Sketch) -> None:
    rng = sketch.rng
    x = np.linspace(-1.3, 1.3, 27)
    y = rng.uniform(-0.9, -0.45) + rng.normal(0, 0.2) * x + rng.uniform(0, 0.6) * x**4
    tips = np.column_stack([x, y + rng.normal(0, rng.uniform(0, 0.1), len(x))])
    strands = np.exp(0.3 * sketch.noise(rng.uniform(40, 120), 4))[..., None]
    hair = (
        (10 + 150 * rng.random() ** 2)
        * np.array([rng.uniform(0.5, 1), 0.85, 1], np.float32)
        * strands
    )
    sketch.paint(sketch.area(np.vstack([tips, [(1.2, -1.8), (-1.2, -1.8)]]), soft=0.025), hair)


def headscarf(sketch: Sketch) -> None:
    """Cloth all round the face, as a hijab, a hood or a clean-room suit has it."""
    rng = sketch.rng
    jaw = sketch.points[_JAW] * (rng.uniform(0.82, 1), rng.uniform(0.94, 1.02))
    (right, level), left = jaw[-1], jaw[0, 0]
    brow = _oval(((left + right) / 2, 0), (right - left) / 2, 1, rng.uniform(1.6, 3))[21:-1]
    brow[:, 1] = level + brow[:, 1] * (level + rng.uniform(0.5, 0.95))
    opening = sketch.area(np.vstack([jaw, brow[::-1]]))
    sketch.cover(sketch.area(_oval((0, 0.6), 1.75, 2.6, 2.5)) * (1 - opening), sketch.fabric())


def mask(sketch: Sketch) -> None:
    rng, points = sketch.rng, sketch.points
    along = rng.uniform(0.2, 0.75) if rng.random() < 0.9 else 1.25  # some wear it under the nose
    peak = points[_NOSE_BRIDGE] + along * (points[mesh.NOSE_TIP] - points[_NOSE_BRIDGE])
    jaw = points[_JAW] * (rng.uniform(0.92, 1.08), rng.uniform(1, 1.15))
    edge = max(peak[1], 0.2) + rng.uniform(0.05, 0.35)
    jaw[:, 1] = np.maximum(jaw[:, 1], edge)
    dip = np.array([0, rng.uniform(0, 0.1)])
    top = [
        (jaw[-1] + peak) / 2 + dip,
        peak + (0.13, 0),
        peak - (0.13, 0),
        (jaw[0] + peak) / 2 + dip,
    ]
    straps = [
        np.array([jaw[end], points[ear] * (1.1, 1)])
        for end, ear in zip((0, -1), mesh.TEMPLES, strict=True)
    ]
    sketch.paint(sketch.area(*straps, width=0.03), colour(rng))
    # Cloth over a nose is a tent, lit more on one side of its ridge.
    ridge = sketch.area(
        peak + np.array([(0, -1), (3, -1), (3, 3), (0, 3)]), soft=rng.uniform(0.02, 0.2)
    )
    fabric = sketch.fabric() * np.exp((ridge - 0.5) * rng.normal(0, 0.25))[..., None]
    sketch.cover(sketch.area(np.vstack([jaw, top])), fabric)
    for _ in range(rng.choice([0, 0, 0, 1, 2])):  # a valve, a badge or a printed line
        spot = points[mesh.UPPER_LIP] + rng.normal((0, 0.15), (0.3, 0.12))
        sketch.paint(
            sketch.area(_oval(spot, rng.uniform(0.08, 0.4), rng.uniform(0.02, 0.2), 3)),
            sketch.fabric(),
        )


def scarf(sketch: Sketch) -> None:
    rng = sketch.rng
    x = np.linspace(-1.5, 1.5, 13)
    height = rng.uniform(0.35, sketch.points[mesh.UPPER_LIP, 1].clip(0.5) - 0.03)
    y = height + rng.normal(0, 0.06) * x + rng.normal(-0.04, 0.1) * x**2 + rng.normal(0, 0.02, 13)
    outline = np.vstack([np.column_stack([x, y]), [(1.7, 1.8), (1.4, 3), (-1.4, 3), (-1.7, 1.8)]])
    sketch.cover(sketch.area(outline, soft=rng.uniform(0.008, 0.03)), sketch.fabric())


def hand(sketch: Sketch) -> None:
    rng = sketch.rng
    side = rng.choice([-1, 1])
    place, angle = [
        ((rng.normal(0, 0.2), rng.uniform(1.1, 1.5)), side * rng.uniform(0.6, 1.6)),  # the mouth
        ((side * rng.uniform(0.5, 0.9), rng.uniform(0.2, 1)), rng.normal(0, 0.25)),  # one side
        ((rng.normal(0, 0.5), rng.uniform(-0.4, 1.8)), rng.normal(0, 1)),
    ][rng.integers(3)]
    size = rng.uniform(0.85, 1.25)
    turn = size * np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])
    reach, spread = rng.uniform(0.4, 1.2), rng.uniform(1, 1.35)
    fingers = [[(x, 0.3), (x * spread, -reach * (1 - x * x))] for x in (-0.42, -0.14, 0.14, 0.42)]
    tone = sketch.skin * rng.uniform(0.75, 1.25) * rng.normal(1, 0.03, 3).astype(np.float32)
    skin = tone * np.exp(0.1 * sketch.noise(8) + 0.04 * sketch.noise(40))[..., None]
    for finger in [*fingers, [(side * 0.5, 0.9), (side * 0.9, 0.1)]]:
        sketch.cover(sketch.area(np.array(finger) @ turn + place, width=0.27 * size), skin)
    palm, arm = _oval((0, 0.7), 0.6, 0.7, 3), _oval((0, 2.2), 0.42, 1.4, 4)
    sketch.cover(sketch.area(palm @ turn + place, arm @ turn + place, soft=0.025), skin)


def thing(sketch: Sketch) -> None:
    """A cup, a phone, a hat's brim or a sheet of paper: any shape, anywhere."""
    rng = sketch.rng
    centre = (rng.uniform(-1.1, 1.1), rng.uniform(-0.9, 1.9))
    radii = rng.uniform(0.35, 1.3, 2)
    if rng.random() < 0.3:
        centre, radii = (0, centre[1]), np.array([1.5, rng.uniform(0.25, 0.6)])
    outline = _oval(centre, radii[0], radii[1], rng.uniform(2, 9))
    sketch.cover(
        sketch.area(outline + np.outer(outline[:, 0], (0, rng.normal(0, 0.12)))), sketch.fabric()
    )


OCCLUDERS: dict[str, Garment] = {
    each.__name__: each for each in (sunglasses, mask, scarf, hand, thing)
}


finder = cache(Finder)
"""One for each process."""


def dress(pixels: Pixels, kind: str, seed: int = 0) -> Pixels:
    """The picture with one of `OCCLUDERS` on its largest face."""
    sketch = Sketch(pixels, finder().find(pixels)[0], np.random.default_rng(seed))
    OCCLUDERS[kind](sketch)
    return sketch.pixels.clip(0, 255).astype(np.uint8)


def _oval(centre: tuple[float, float], across: float, down: float, squareness: float) -> Array:
    angles = np.linspace(0, 2 * np.pi, 41)
    circle = np.column_stack([np.cos(angles), np.sin(angles)])
    outline: Array = np.sign(circle) * np.abs(circle) ** (2 / squareness) * (across, down) + centre
    return outline


def _lenses(sketch: Sketch, across: float, down: float) -> list[Array]:
    rng = sketch.rng
    centre = (rng.uniform(0.48, 0.62), rng.uniform(-0.03, 0.06) + 0.25 * (down - 0.2))
    lens = _oval(centre, across, down, rng.uniform(2, 4))
    lens[:, 0] += rng.uniform(0, 0.25) * np.maximum(lens[:, 1], 0)
    # Lenses stand off a turned face, like its nose, and slip: they must not guide the alignment.
    forward = rng.normal((sketch.points[_NOSE_BRIDGE, 0], 0), (0.02, 0.15 * down))
    return [lens + forward, lens * (-1, 1) + forward]


def _frame(sketch: Sketch, lenses: list[Array], width: float) -> None:
    """Rims, arms, a bridge, and the glints of lamps."""
    rng, every = sketch.rng, np.vstack(lenses)
    for _ in range(rng.choice([0, 0, 1, 2, 3])):
        spot = rng.normal(0, 0.15, 2)
        radii = rng.uniform(0.02, 0.12, 2)
        glints = [_oval(lens.mean(axis=0) + spot, radii[0], radii[1], 3) for lens in lenses]
        sketch.paint(sketch.area(*glints, soft=0.02) * rng.uniform(0.2, 1), 255)
    left, right = every[:, 0].min(), every[:, 0].max()
    arms = [
        np.array([(x, -0.08), sketch.points[ear]])
        for x, ear in zip((left, right), mesh.TEMPLES, strict=True)
    ]
    bridge = np.array([(-0.14, -0.04), (0, -0.08), (0.14, -0.04)]) + ((left + right) / 2, 0)
    parts = [*lenses, *arms] + [bridge] * (len(lenses) - 1)
    material = np.array([25, 25, 28], np.float32) if rng.random() < 0.5 else colour(rng)
    sketch.paint(sketch.area(*parts, width=width) * min(0.5 + 10 * width, 1), material)
