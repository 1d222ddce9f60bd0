"""The method against the equations of Kim, Lee and Lee (2006), written out with loops."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from occcam.recognition.paper.neighbours import CLEAR, OCCLUDED, UNUSED, RowClassifier
from occcam.recognition.paper.presets import PaperModel, PaperSettings, partial_distances
from occcam.recognition.twodpca import TwoDPCA

rngs = st.integers(0, 2**32 - 1).map(np.random.default_rng)
sizes = st.integers(2, 9)


def equation_5(images):
    mean = sum(images) / len(images)
    return sum((image - mean).T @ (image - mean) for image in images) / len(images)


def equation_8(image, axes):
    return np.column_stack([image @ axis for axis in axes])


def equation_9(x, clear):
    nearest = min(clear, key=lambda each: math.dist(x, each))
    return math.dist(x, nearest) / min(math.dist(nearest, it) for it in clear if it is not nearest)


def equation_11(probe, known, occluded):
    rows = zip(probe, known, occluded, strict=True)
    return sum((0 if hidden else 1) * math.dist(one, other) for one, other, hidden in rows)


def left_out_ratios(clear):
    """Eq. 9 for each clear example, which is not its own neighbour."""
    for x in clear:
        nearest = min((it for it in clear if it is not x), key=lambda it: math.dist(x, it))
        gap = min(math.dist(nearest, it) for it in clear if it is not nearest)
        yield math.dist(x, nearest) / gap


def is_outlier(x, clear, occluded, k, threshold):
    labelled = [(it, False) for it in clear] + [(it, True) for it in occluded]
    votes = [vote for _, vote in sorted(labelled, key=lambda pair: math.dist(x, pair[0]))[:k]]
    return votes.count(True) > votes.count(False) or equation_9(x, clear) > threshold


@given(rngs, sizes, sizes, sizes, sizes)
def test_axes_are_the_leading_eigenvectors_of_the_image_covariance(rng, samples, rows, width, d):
    images = rng.uniform(0, 255, (samples, rows, width))
    covariance = equation_5(list(images))
    largest = np.linalg.svd(covariance, compute_uv=False)[:d]
    fitted = TwoDPCA(len(largest)).fit(images)
    axes, variances = fitted.components_.T, fitted.explained_variance_
    assert variances == pytest.approx(largest, abs=1e-6)
    assert axes.T @ axes == pytest.approx(np.eye(len(largest)), abs=1e-5)
    assert covariance @ axes == pytest.approx(axes * largest, abs=0.05)


@given(rngs)
def test_no_axes_scatter_the_images_more(rng):
    """Eq. 6 and 7."""
    images = rng.uniform(0, 255, (8, 6, 7)) * rng.uniform(0, 1, 7)
    best, other = TwoDPCA(3).fit(images).components_.T, np.linalg.qr(rng.normal(size=(7, 3)))[0]
    scatter = np.var(images @ best, axis=0).sum()
    assert scatter == pytest.approx(np.trace(best.T @ equation_5(list(images)) @ best))
    assert scatter >= np.var(images @ other, axis=0).sum()


@given(rngs, st.integers(0, 5))
def test_features_are_equation_8_and_an_occluder_spoils_only_its_own_row(rng, row):
    faces = rng.normal(size=(12, 6, 8))
    fitted, spoilt = TwoDPCA(4).fit(faces), faces[0].copy()
    spoilt[row] = rng.normal(size=8)
    before, after = fitted.transform([faces[0], spoilt])
    assert before == pytest.approx(equation_8(faces[0] - faces.mean(axis=0), fitted.components_))
    assert np.flatnonzero(~np.isclose(before, after).all(axis=1)).tolist() == [row]


@given(rngs, sizes, sizes, sizes)
def test_partial_matching(rng, people, rows, d):
    probe, *gallery = rng.normal(size=(people + 1, rows, d))
    occluded = rng.random(rows) < rng.random()
    expected = [equation_11(probe, known, occluded) for known in gallery]
    probe[occluded] = 1e6
    assert partial_distances(probe, np.array(gallery), ~occluded) == pytest.approx(expected)


@given(rngs, st.integers(1, 20), st.floats(50, 100))
def test_the_row_classifier(rng, k, percentile):
    labels = rng.choice([CLEAR, OCCLUDED, UNUSED], (6, 15))
    labels[:, :2] = CLEAR
    examples = rng.normal(0, 300, (6, 15, 4)) + 300 * (labels == OCCLUDED)[..., None]
    clear, occluded = (
        [list(at[marks == label]) for at, marks in zip(examples, labels, strict=True)]
        for label in (CLEAR, OCCLUDED)
    )
    threshold = np.percentile([r for each in clear for r in left_out_ratios(each)], percentile)
    classifier = RowClassifier.fit(examples, labels, k=k, percentile=percentile)
    assert classifier.threshold == pytest.approx(threshold)
    for rows in rng.normal(0, 400, (5, 6, 4)):
        cases = zip(rows, clear, occluded, strict=True)
        assert classifier(rows).tolist() == [is_outlier(*case, k, threshold) for case in cases]


@pytest.mark.parametrize(
    ("value", "k", "occluded"),
    [
        (12, 3, False),
        (98, 3, True),  # outvoted
        (-9, 3, False),  # Eq. 9 gives 9/10
        (-11, 3, True),  # every voter is clear, but Eq. 9 gives 11/10
        (29, 6, False),  # a tied vote goes on to Eq. 9
    ],
)
def test_the_row_classifier_by_hand(value, k, occluded):
    examples = np.array([0.0, 10, 20, 90, 100, 110]).reshape(1, 6, 1)
    labels = np.array([[CLEAR] * 3 + [OCCLUDED] * 3])
    classify = RowClassifier.fit(examples, labels, k=k, percentile=100)
    assert classify(np.array([[value]])).tolist() == [occluded]


def test_a_repeated_training_picture_is_still_clear():
    examples = np.array([0.0, 0, 50, 70]).reshape(1, 4, 1)
    classify = RowClassifier.fit(examples, np.full((1, 4), CLEAR), k=1, percentile=99)
    assert [classify(np.array([[value]]))[0] for value in (0.0, 500.0)] == [False, True]


HEIGHT, WIDTH = 20, 12
BLOCKS = {
    "paper-rows": [[row] for row in range(HEIGHT)],
    "paper-split": [[row] for row in range(2 * HEIGHT)],
    "paper-regions": [
        [half + row for row in range(top, bottom)]
        for half in (0, HEIGHT)
        for top, bottom in ((0, 5), (5, 11), (11, 20))
    ],
}


def laid_out(grey, preset):
    """Figure 4: the left half above the right."""
    halves = [grey] if preset == "paper-rows" else [grey[:, : WIDTH // 2], grey[:, WIDTH // 2 :]]
    return np.concatenate(halves).astype(float)


def in_colour(grey):
    return np.dstack([grey] * 3)


@pytest.mark.parametrize("preset", BLOCKS)
@given(rng=rngs)
def test_a_preset_is_the_paper_from_pixels_to_scores(preset, rng):
    def face(rows=range(0), columns=slice(None), shade=0):
        grey = rng.integers(100, 180, (HEIGHT, WIDTH), np.uint8)
        grey[rows, columns] = grey[rows, columns] // 4 + shade
        return grey

    bare = [face() for _ in range(8)]
    bands = [range(4, 10), range(12, 20)] * 3
    covered = [(face(rows), rows) for rows in bands]
    model = PaperModel.fit(
        [(in_colour(grey), None) for grey in bare]
        + [(in_colour(grey), (rows.start / HEIGHT, rows.stop / HEIGHT)) for grey, rows in covered],
        preset,
        PaperSettings(width=WIDTH, height=HEIGHT, axes=4, k=3, percentile=95),
    )

    axes = np.linalg.svd(equation_5([laid_out(grey, preset) for grey in bare]))[2][:4]

    def features(grey):
        return equation_8(laid_out(grey, preset), axes)

    gallery, outliers = list(map(features, bare)), [(features(g), rows) for g, rows in covered]
    clear = [[each[block].ravel() for each in gallery] for block in BLOCKS[preset]]
    ratios = [list(left_out_ratios(each)) for each in clear]
    # Regions of one size share a threshold, as all rows do.
    thresholds = [
        np.percentile(
            [r for r, b in zip(ratios, BLOCKS[preset], strict=True) if len(b) == len(block)], 95
        )
        for block in BLOCKS[preset][:6]
    ]
    thresholds += thresholds[:1] * (len(clear) - 6)

    top = rng.integers(HEIGHT - 4)
    probe = face(range(top, top + 4), slice(rng.choice([0, 6]), None), rng.choice([0, 200]))
    rows, expected = features(probe), np.zeros(len(gallery[0]), bool)
    for block, targets, threshold in zip(BLOCKS[preset], clear, thresholds, strict=True):
        examples = [
            each[block].ravel()
            for each, band in outliers
            if sum(row % HEIGHT in band for row in block) > len(block) / 2
        ]
        expected[block] = is_outlier(rows[block].ravel(), targets, examples, 3, threshold)

    seen = model.features(in_colour(probe))
    known = np.array([model.features(in_colour(grey)) for grey in bare])
    assert abs(seen) == pytest.approx(abs(rows), abs=0.1)  # an axis has no sign
    assert model.occluded(seen).tolist() == expected.tolist()
    for masked in (True, False):
        hidden = expected & masked & ~expected.all()
        distances = [equation_11(rows, each, hidden) for each in gallery]
        scores = model.scores(seen, known, masked=masked)
        assert -scores * (~hidden).sum() == pytest.approx(distances, rel=1e-3)
