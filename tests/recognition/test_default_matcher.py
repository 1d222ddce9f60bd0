"""The default model against plain loops, and on views that must not mislead it."""

import math
from dataclasses import replace
from functools import cache

import cv2
import numpy as np
import pytest
from recognizer.acting import filmed, seated, sitter

from occcam.core.errors import OcccamError
from occcam.faces.finder import Finder
from occcam.recognition import conditions, features, verification
from occcam.recognition.matching import CELL_ROWS, TWINS
from occcam.recognition.model import built_in
from occcam.recognition.quality import Grade
from occcam.recognition.scoring import Scorer
from occcam.training import occluders
from occcam.training.scenes import Bust, as_shot

finder, scorer = cache(Finder), cache(lambda: Scorer(built_in()[0]))


def aligned(pixels):
    landmarks = finder().find(pixels)[0]
    return scorer().extractor.align(pixels, landmarks), landmarks, pixels.shape[1::-1]


def described(pixels):
    return scorer().extractor.describe(*aligned(pixels))


def templates(*pictures):
    return np.array(
        [scorer().template(each, finder().find(each)[0])[1].template for each in pictures]
    )


def test_the_histograms_are_a_plain_loops():
    face = aligned(sitter("Eileen"))[0].pixels
    grey = np.log(cv2.cvtColor(face, cv2.COLOR_BGR2GRAY) + 6.0)
    across, down = cv2.Scharr(grey, -1, 1, 0), cv2.Scharr(grey, -1, 0, 1)
    contrast = cv2.blur(np.hypot(across, down), (13, 13))
    strength = np.hypot(across, down) / (contrast + 0.1 * contrast.mean() + 1e-3)
    turns = np.round(np.arctan2(down, across) / math.tau * 64) / 8
    gaussian = cv2.getGaussianKernel(12, 2).ravel()
    measured = features.gradient_histograms(face)
    for row, column in (0, 0), (9, 7), (14, 12), (20, 23), (27, 5):
        histogram = np.zeros(8)
        for dy, dx in np.ndindex(12, 12):
            y, x = 4 * row - 4 + dy, 4 * column - 4 + dx
            if 0 <= y < 112 and 0 <= x < 96:
                lower, part = math.floor(turns[y, x]), turns[y, x] % 1
                histogram[lower % 8] += gaussian[dy] * gaussian[dx] * strength[y, x] * (1 - part)
                histogram[(lower + 1) % 8] += gaussian[dy] * gaussian[dx] * strength[y, x] * part
        assert measured[row, column] ** 3 - 1e-4 == pytest.approx(histogram, abs=2e-3)


def test_the_rows_are_equation_8_on_each_strip_with_the_right_half_mirrored():
    face, twodpca = aligned(sitter("Eileen"))[0], scorer().model.frontend.gradients
    mirrored = features.gradient_histograms(cv2.flip(face.pixels, 1))
    scales = (twodpca.explained_variance_ / len(face.rows)) ** 0.25
    for index, (row, strip) in enumerate(np.ndindex(features.ROWS, features.STRIPS)):
        hog, start = (face.hog, 6 * strip) if strip < 2 else (mirrored, 6 * (3 - strip))
        centred = hog[row, start : start + 6].ravel() - twodpca.mean_[index]
        expected = [centred @ axis for axis in twodpca.components_] / scales
        assert face.rows[index] == pytest.approx(expected, abs=0.05)


def test_partial_matching_is_a_plain_loops():
    probe, known = described(seated(sitter("Al", "hand"))), described(sitter("Al", "sunglasses"))
    sums = [
        sum(
            probe.weights[cell] * known.visibility[other] * probe.cells[cell] @ known.cells[other]
            for cell, other in enumerate(order)
        )
        for order in (range(len(CELL_ROWS)), TWINS)
    ]
    (agreement,), _ = probe.compare(known.template[None])
    assert agreement == pytest.approx(0.75 * max(sums) + 0.25 * min(sums), abs=1e-4)


@pytest.mark.parametrize("wearing", ["sunglasses", "mask", "scarf"])
def test_garbage_in_hidden_rows_leaves_the_scores_unchanged(wearing):
    gallery = templates(sitter("Eileen"), sitter("Grace"))
    face, *place = aligned(filmed(seated(sitter("Eileen", wearing))))
    mask = scorer().extractor.describe(face, *place)
    assert mask.covered
    # The mask is held, since it is read from the same rows.
    held = Scorer(replace(scorer().model, occlusion=lambda _: mask.occlusion_prob.copy()))
    garbage = np.random.default_rng(0).normal(0, 5, face.rows.shape).astype(np.float32)
    spoilt = face._replace(rows=np.where(mask.occluded.reshape(-1, 1), garbage, face.rows))

    def scores(each, masked):
        return held.scores(held.extractor.describe(each, *place, masked=masked), gallery)

    assert scores(spoilt, True).tolist() == scores(face, True).tolist()
    assert scores(spoilt, False)[0] < scores(face, True)[0] / 2


def test_a_mirrored_selfie_serves_as_well():
    gallery = templates(sitter("Eileen"), cv2.flip(sitter("Eileen"), 1))
    direct, mirrored = scorer().scores(described(filmed(seated(sitter("Eileen", "mask")))), gallery)
    assert mirrored > 0.7 * direct > 5


@pytest.mark.parametrize("name", ["Eileen", "Al"])
@pytest.mark.parametrize("side", range(4))
@pytest.mark.parametrize("share", [0.1, 0.2, 0.3])
def test_a_face_cut_by_the_frames_edge_is_not_covered(name, side, share):
    pixels = seated(sitter(name))
    whole = finder().find(pixels)[0]
    (x, y, width, height), cut = whole.box, round(share * whole.box.width)
    left, top = [(x + cut, 0), (0, y + cut), (0, 0), (0, 0)][side]
    right, bottom = [(640, 480), (640, 480), (x + width - cut, 480), (640, y + height - cut)][side]
    part = pixels[top:bottom, left:right]
    landmarks = finder().refit(part, whole.moved(np.array([(1, 0, -left), (0, 1, -top)])))
    extractor = scorer().extractor
    face = extractor.describe(extractor.align(part, landmarks), landmarks, part.shape[1::-1])
    assert face.covered == () and face.quality.visible_fraction < 1


@pytest.mark.parametrize("name", ["Eileen", "Grace", "Al", "Bob"])
def test_shut_eyes_and_a_bowed_head_are_not_covered(name):
    bust = Bust.of(sitter(name), finder().find(sitter(name))[0]).with_eyes_shut()
    for pitch in 0, 25:
        assert described(bust.turned(0, pitch).pixels.clip(0, 255).astype(np.uint8)).covered == ()


@pytest.mark.parametrize(("gain", "flaw"), [(0.13, "too dark"), (2.2, "burnt out")])
def test_a_dim_or_burnt_out_face_is_no_stranger_and_is_not_enrolled(gain, flaw):
    landmarks, pixels = (
        finder().find(sitter("Al"))[0],
        cv2.convertScaleAbs(sitter("Al"), alpha=gain),
    )
    extractor = scorer().extractor
    face = extractor.describe(extractor.align(pixels, landmarks), landmarks, pixels.shape[1::-1])
    assert face.quality.grade >= Grade.POOR
    for verified in False, True:
        decision = scorer().decide(np.zeros(1), face.quality, verified=verified, error_rate=0.01)
        assert decision.verdict == "unclear" and flaw in decision.reason
    with pytest.raises(OcccamError, match=flaw):
        scorer().template(pixels, landmarks, strict=True)
    assert len(scorer().template(pixels, landmarks)[1].template) == scorer().model.template_size


def test_the_conditions_tell_how_a_face_is_seen():
    pixels = sitter("Eileen")
    bust = Bust.of(pixels, finder().find(pixels)[0])
    plain = described(bust.pixels).conditions
    views = {
        conditions.SIDEWAYS: bust.turned(25, 0).pixels,
        conditions.DOWN: bust.turned(0, 22).pixels,
        conditions.UP: bust.turned(0, -28).pixels,
        conditions.SIDE_LIGHT: bust.pixels * np.interp(range(192), (80, 112), (0.3, 1))[:, None],
        conditions.SPECTACLES: as_shot(bust, [occluders.spectacles], outfit=2).pixels,
    }
    for condition, view in views.items():
        seen = described(view.clip(0, 255).astype(np.uint8)).conditions
        assert seen[condition] > plain[condition] + 0.15, condition


def test_the_verifiers_crop_keeps_all_of_a_face_near_profile():
    """The picture's pixels hold their own row numbers, so the crop shows which rows it spans."""
    rows = np.broadcast_to(np.arange(256, dtype=np.uint8)[:, None, None], (256, 256, 3)).copy()

    def span(yaw):
        camera = np.array([(30 * math.cos(yaw), 0), (0, 30), (30 * math.sin(yaw), 0), (128, 128)])
        return np.ptp(verification.crop(scorer().extractor.aligner, rows, camera)[:, 56])

    assert span(math.radians(70)) > 0.85 * span(0)
