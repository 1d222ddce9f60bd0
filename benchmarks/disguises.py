"""Stand-ins for the AR database: occluders that training never draws, and tight crops."""

from pathlib import Path

import cv2
import numpy as np
import skimage.data

from occcam.evaluation.manifest import Entry
from occcam.faces.finder import Finder
from occcam.faces.landmarks import CHIN
from occcam.faces.resampling import chain, cut, fit_similarity, moved

KINDS = ("sunglasses", "scarf", "mask")
_UNIT = 100  # pixels of a disguise between the eyes


def disguised(probes: list[Entry], cutouts: Path, folder: Path) -> list[Entry]:
    """Each probe in one of `KINDS`, lit from one side, as a file in the folder."""
    rng, finder, made = np.random.default_rng(0), Finder(), []
    masks = [cv2.imread(str(each), cv2.IMREAD_UNCHANGED) for each in sorted(cutouts.glob("*.png"))]
    for index, probe in enumerate(probes):
        pixels, kind = cv2.imread(str(probe.path)), KINDS[index % len(KINDS)]
        face = finder.find(pixels)[0]
        chin = moved(face.points[CHIN, :2], cv2.invertAffineTransform(face.eye_frame))[1]
        if kind == "mask":
            layer, box = masks[rng.integers(len(masks))], (-1.15, 0.2, 2.3, chin + 0.05)
        else:
            layer, box = _sunglasses(rng) if kind == "sunglasses" else _scarf(rng)
        left, top, width, height = box
        layer = cv2.resize(
            layer, (round(width * _UNIT), round(height * _UNIT)), interpolation=cv2.INTER_AREA
        )
        to_face = np.array([[1 / _UNIT, 0, left], [0, 1 / _UNIT, top]])
        layer = cv2.warpAffine(layer, chain(face.eye_frame, to_face), pixels.shape[1::-1])
        worn = pixels + layer[..., 3:] / 255 * (layer[..., :3].astype(float) - pixels)
        across = (np.arange(pixels.shape[1]) - face.eyes[:, 0].mean()) / face.box.width
        lit = worn * (0.75 + rng.uniform(-0.45, 0.45) * np.tanh(4 * across))[:, None]
        path = folder / f"{index}.jpg"
        cv2.imwrite(str(path), lit.clip(0, 255).astype(np.uint8))
        made.append(Entry(path, probe.person, kind))
    return made


def cropped(entries: list[Entry], folder: Path) -> list[Entry]:
    """Each face cut to 120x165 pixels, as identity photographs are, on a grey ground."""
    finder, made = Finder(), []
    for index, entry in enumerate(entries):
        pixels, path = cv2.imread(str(entry.path)), folder / f"cropped-{index}.png"
        to_picture = fit_similarity(np.array([(32, 62), (88, 62)]), finder.find(pixels)[0].eyes)
        face = cut(pixels, to_picture, (120, 165))
        cv2.imwrite(str(path), np.pad(face, ((50,), (50,), (0,)), constant_values=128))
        made.append(Entry(path, entry.person, entry.condition))
    return made


def _sunglasses(rng):
    """One wrap-around lens that mirrors a photograph."""
    lens = cv2.resize(skimage.data.coffee(), (220, 70)) * rng.uniform(0.05, 0.3)
    outline = [
        (0, 0),
        (220, 0),
        (208, 50),
        (180, 69),
        (135, 62),
        (110, 28),
        (85, 62),
        (40, 69),
        (12, 50),
    ]
    alpha = cv2.fillPoly(np.zeros((70, 220), np.uint8), [np.array(outline)], 255, cv2.LINE_AA)
    return np.dstack([lens.astype(np.uint8), alpha]), (-1.1, -0.3, 2.2, 0.7)


def _scarf(rng):
    """A dyed photograph of a texture, up to the tip of the nose."""
    texture = [skimage.data.brick, skimage.data.grass, skimage.data.gravel][rng.integers(3)]()
    dyed = (texture[..., None] * rng.uniform(0.1, 1, 3)).astype(np.uint8)
    alpha = cv2.ellipse(np.zeros((512, 512), np.uint8), (256, 200), (300, 200), 0, 0, 360, 255, -1)
    return np.dstack([dyed, alpha]), (-1.4, rng.uniform(0.5, 0.75), 2.8, 2.6)
