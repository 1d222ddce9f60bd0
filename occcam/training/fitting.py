"""Fitting each part of the built-in model to arrays of examples."""

from collections.abc import Iterable

import numpy as np
from scipy.linalg import eigh
from sklearn.linear_model import Ridge
from sklearn.neural_network import MLPClassifier
from sklearn.utils.extmath import randomized_svd

from occcam.core.results import Array
from occcam.recognition.matching import CELL_ROWS, Matcher, visibility
from occcam.recognition.occlusion import OcclusionNet
from occcam.training.examples import Examples


def fit_linear(inputs: Array, targets: Array, *, ridge: float) -> Array:
    """A matrix for `model.affine`, by ridge regression."""
    fitted = Ridge(alpha=ridge * inputs[::10].var()).fit(inputs.reshape(len(inputs), -1), targets)
    return np.vstack([fitted.coef_.T, fitted.intercept_]).astype(np.float32)


def fit_occlusion(
    looks: Array, hidden: Array, *, units: int, epochs: Iterable[int], seed: int
) -> OcclusionNet:
    inputs, labels = looks.reshape(len(looks), -1), hidden.reshape(len(looks), -1)
    net = MLPClassifier(
        (units,), alpha=0.1, batch_size=256, random_state=np.random.RandomState(seed)
    )
    total: list[Array] = []
    for epoch in epochs:
        net.partial_fit(inputs, labels, classes=np.arange(labels.shape[1]))
        # Averaging the later epochs' weights steadies the result, as a falling step size would.
        weights = [net.coefs_[0], net.intercepts_[0], net.coefs_[1], net.intercepts_[1]]
        share = 2 / (epoch + 2)
        total = [
            old + share * (new - old)
            for old, new in zip(total or [0 * w for w in weights], weights, strict=True)
        ]
    return OcclusionNet(*total)


def fit_matcher(
    rows: Array, hidden: Array, people: Array, studios: Array, *, values: int, factors: int
) -> Matcher:
    """Linear discriminants in each cell, then the principal ways in which one person varies.

    `people` numbers each face's person from 0, and `studios` gives each person's studio.
    """
    clear = np.stack([visibility(each) for each in hidden]) == 1
    flat = rows.reshape(len(rows), -1, rows.shape[-1])
    whitening, worth = [], []
    variation = np.zeros((len(rows), len(CELL_ROWS), values), np.float32)
    for cell, members in enumerate(CELL_ROWS):
        faces = clear[:, cell]
        between, within = _split(
            flat[:, members][faces].reshape(faces.sum(), -1), people[faces], studios
        )
        noise = within.T @ within / len(within)
        noise += np.eye(len(noise)) * 0.06 * noise.diagonal().mean()
        ratios, axes = eigh(between.T @ between / len(between), noise)
        ratios, axes = np.maximum(ratios[::-1][:values], 0), axes[:, ::-1][:, :values]
        whitening.append(axes * (ratios / (1 + ratios)) ** 0.25)
        worth.append(np.log1p(ratios).sum())
        variation[faces, cell] = within @ whitening[-1]
    whole = variation[clear.mean(axis=1) > 0.5].reshape(-1, len(CELL_ROWS) * values)
    _, spreads, directions = randomized_svd(whole, factors, random_state=0)
    nuisance = (directions.T * spreads / np.sqrt(len(whole))).reshape(len(CELL_ROWS), values, -1)
    parts = np.stack(whitening), np.divide(worth, sum(worth)), nuisance
    return Matcher(*(np.ascontiguousarray(part, np.float32) for part in parts))


def fit_room(faces: Examples, looks: Array, matcher: Matcher, *, values: int) -> Array:
    """Predict, from one face's look, how its room moves the cells of the others in it."""
    taught = np.flatnonzero(faces.bare & faces.teaches_rooms)
    weighed = faces.known(matcher, taught) * np.sqrt(matcher.worth * len(CELL_ROWS))[:, None]
    known = weighed.reshape(len(taught), -1)
    people = np.unique(faces.person[taught], return_inverse=True)[1]
    moves = known - _means(known, people)[people]
    totals = np.zeros((faces.room.max() + 1, known.shape[1]), np.float32)
    np.add.at(totals, faces.room[taught], moves)
    axes = randomized_svd(totals, values, random_state=0)[2].T
    others = (totals @ axes)[faces.room]
    counts = np.bincount(faces.room[taught], minlength=len(totals))[faces.room]
    others[taught] -= moves @ axes
    counts[taught] -= 1
    some = counts > 0
    return fit_linear(looks[some], others[some] / counts[some, None], ridge=30_000)


def _split(values: Array, people: Array, studios: Array) -> tuple[Array, Array]:
    """Each person's mean, and each face's departure from it. A studio's look is a departure."""
    present, people = np.unique(people, return_inverse=True)
    means = _means(values, people)
    _, studios = np.unique(studios[present], return_inverse=True)
    means -= _means(means, studios)[studios]
    return means, values - means[people]


def _means(values: Array, groups: Array) -> Array:
    members = np.equal.outer(np.arange(groups.max() + 1), groups).astype(np.float32)
    means: Array = members @ values / members.sum(axis=1, keepdims=True)
    return means
