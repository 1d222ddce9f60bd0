"""The paper's section 4.3: trained on dark occluders, the classifier finds others too."""

from functools import cache

import numpy as np
import pytest
from faces import orl

from occcam.recognition.paper.presets import PaperModel, PaperSettings

HEIGHT, WIDTH = 112, 92
PRESETS = ["paper-rows", "paper-regions", "paper-split"]
BANDS = {"eyes": slice(28, 62), "mouth": slice(62, 112)}
# A few axes project fine noise away, and its mean is a skin's grey: it takes them all to see it.
SETTINGS = {"white": {}, "noise": {"axes": WIDTH, "percentile": 99}}


@cache
def trained(preset, fill):
    """On one clear picture a person, as in the paper."""
    examples = [(poses[0], None) for poses in orl.people()]
    for poses in orl.people()[:12]:
        for rows in BANDS.values():
            face = poses[1].copy()
            face[rows] //= 8
            examples.append((face, (rows.start / HEIGHT, rows.stop / HEIGHT)))
    settings = PaperSettings(width=WIDTH, height=HEIGHT, **SETTINGS[fill])
    return PaperModel.fit(examples, preset, settings)


def marked(preset, rows, columns, fill):
    """For pictures that training never saw: how often each row of each strip is marked."""
    model, rng, masks = trained(preset, fill), np.random.default_rng(0), []
    for poses in orl.people():
        face = poses[5].copy()
        shape = (*face[rows, columns].shape[:2], 1)
        face[rows, columns] = 255 if fill == "white" else rng.integers(0, 256, shape)
        masks.append(model.occluded(model.features(face)).reshape(-1, HEIGHT))
    return np.mean(masks, axis=0)


@pytest.mark.parametrize("preset", PRESETS)
@pytest.mark.parametrize("band", BANDS)
@pytest.mark.parametrize("fill", ["white", "noise"])
def test_most_covered_rows_are_marked_and_few_others(preset, band, fill):
    shares = marked(preset, BANDS[band], slice(None), fill)
    inside, outside = shares[:, BANDS[band]].mean(), np.delete(shares, BANDS[band], axis=1).mean()
    assert inside > 0.5
    assert outside < 0.05


@pytest.mark.parametrize("preset", ["paper-regions", "paper-split"])
def test_halves_find_an_occluder_on_one_side(preset):
    hidden, clear = marked(preset, slice(None), slice(WIDTH // 2), "white").mean(axis=1)
    assert hidden > 0.5 and clear < 0.05
