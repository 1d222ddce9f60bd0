"""Learning what tells people apart in each cell, and what only varies."""

from collections.abc import Iterable

import numpy as np
from scipy.linalg import eigh
from sklearn.linear_model import Ridge
from sklearn.utils.extmath import randomized_svd

from occcam.core.results import Array
from occcam.recognition.matching import CELL_ROWS, CELLS, TWINS, Matcher, cell_visibility

_SHRINKAGE = 0.06
_WITHIN_SPREAD = 0.77  # of a cell's values, against the noise of 1 that `Matcher.cells` assumes


def fit_matcher(
    rows: Array,
    occluded: Array,
    identities: Array,
    *,
    values: int,
    factors: int,
    pairs: Iterable[int],
) -> Matcher:
    """Linear discriminant analysis in each cell, then the principal ways in which a person varies.

    `rows` is samples x (rows x strips) x components. `identities` gives each sample's person as a
    vector. What a regression on it explains is the between-person scatter, and the rest is the
    within-person scatter. So the verifier's embeddings can teach from one picture a person.
    """
    clear = np.array([cell_visibility(each) == 1 for each in occluded])
    variation = np.zeros((len(rows), CELLS, values), np.float32)
    lda, means, weights = [], [], []
    for pair in pairs:
        samples, cells = np.nonzero(clear[:, 2 * pair : 2 * pair + 2])
        cells += 2 * pair
        inputs = rows[samples[:, None], CELL_ROWS[cells]].reshape(len(samples), -1)
        mean, known = inputs.mean(axis=0), identities[samples]
        explained = Ridge(alpha=len(known) / 1000).fit(known, inputs).predict(known)
        between, within = explained - mean, inputs - explained
        scatter = within.T @ within / len(within)
        scatter += np.eye(len(scatter)) * _SHRINKAGE * scatter.diagonal().mean()
        ratios, axes = eigh(between.T @ between / len(between), scatter)
        lda.append(axes[:, ::-1][:, :values] * _WITHIN_SPREAD)
        means.append(mean @ lda[-1])
        weights.append(np.log1p(np.maximum(ratios[-values:], 0)).sum())
        variation[samples, cells] = within @ lda[-1]
    whole = variation[clear.mean(axis=1) > 0.8]
    both_ways = np.concatenate([whole, whole[:, TWINS]]).reshape(2 * len(whole), -1)
    _, spreads, directions = randomized_svd(both_ways, factors, random_state=0)
    nuisance = (directions.T * spreads / np.sqrt(len(both_ways))).reshape(CELLS, values, -1)
    parts = lda, np.repeat(means, 2, axis=0), np.repeat(weights, 2) / (2 * sum(weights)), nuisance
    return Matcher(*(np.ascontiguousarray(part, np.float32) for part in parts))
