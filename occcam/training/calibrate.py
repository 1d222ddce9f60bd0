"""Fitting the scale of scores, the fusion, and the levels that the three answers rest on."""

import math
from collections.abc import Callable, Iterator, Sequence
from statistics import NormalDist
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from sklearn.cluster import MiniBatchKMeans
from sklearn.linear_model import Ridge

from occcam.core.errors import OcccamError
from occcam.core.results import Array
from occcam.recognition.calibration import Calibration, row_evidence, to_score
from occcam.recognition.decision import Rule, gallery_terms
from occcam.recognition.descriptor import Descriptor
from occcam.recognition.quality import Grade
from occcam.recognition.verification import (
    Fusion,
    Verification,
    Wear,
    network_evidence,
    row_support,
    with_density,
)
from occcam.training.corpus import AS_SHOT
from occcam.training.trials import Trial

_TAIL = 10**-3.3  # where the normal distribution is made to fit; thresholds lie a little beyond
_ROW_WEIGHTS = 0.02, 0.04, 0.06, 0.08
# The shares of true pairs that may pass for strangers. In a clear view training's pairs are easier
# than another day's, and in a partial one harder, with their drawn occluders.
_MISSED = {Grade.CLEAR: 1 / 1000, Grade.PARTIAL: 1 / 100}
# Any stricter, and 2DPCA alone would hardly ever call anybody a stranger.
_MISSED_ALONE = dict.fromkeys(_MISSED, 1 / 50)
_RATE = 0.01  # the default, at which the margin is fitted
# The shares of galleries that may give a name. They are under the rate, so that a group that is
# harder than training's keeps within it too.
_NAMED_IN_SESSIONS, _NAMED_IN_GROUPS = 0.007, 0.003
_HARDEST_SESSIONS = 0.15
_CLUSTERS, _LEAST_CLUSTER = 384, 20


class Galleries(NamedTuple):
    """Faces against galleries of one size that they are not in."""

    scores: Array
    """Faces x people."""
    visible_fraction: Array
    named: float
    """The share of them that may get a name."""


class Pairs:
    """The trials' pairs in one row, with an array for each fact about them."""

    def __init__(self, faces: Sequence[Descriptor], trials: Sequence[Trial]) -> None:
        self._faces, self._trials = faces, trials
        self._templates = np.array([face.template for face in faces])
        self._genuine = np.concatenate([trial.genuine for trial in trials])
        self._real = self._each([trial.real_light for trial in trials]) & self._genuine

    def calibrate_rows(self) -> tuple[Calibration, Array]:
        """2DPCA's calibration, and the standardised scores that it gives."""
        raw, terms = self._evidence(
            lambda face, it: row_evidence(face, self._templates[it.enrolled])
        )
        calibration = fit_calibration(raw[~self._genuine], terms[:, ~self._genuine])
        return calibration, calibration.standardised(raw, terms)

    def rule(self, z: Array, *, verified: bool) -> Rule:
        """The levels for these standardised scores."""
        scores = to_score(z)
        grades = self._of_probe(lambda face: face.quality.grade)
        stranger_below = np.full(len(Grade), -1.0)  # no score is so low
        for grade, share in (_MISSED if verified else _MISSED_ALONE).items():
            if len(true := scores[self._real & (grades == grade)]):
                stranger_below[grade] = np.quantile(true, share)
        # 2DPCA's strangers have a heavier tail than the normal one. The verifier's seem to, but
        # only through people who are in the training set twice.
        margin = fit_margin(list(self._galleries(z)), heavy_tailed=not verified)
        return Rule(margin, stranger_below)

    def same_face(self) -> float:
        """The similarity that one in a hundred strangers of one session reach."""
        similarities = [
            self._faces[trial.probe].similarity(self._templates[trial.enrolled[trial.same_session]])
            for trial in self._trials
            if trial.same_session.any()
        ]
        return float(np.nanquantile(np.concatenate(similarities), 0.99))

    def verification(
        self, embeddings: Array, enrolled: Array, cohort: Array, row_z: Array
    ) -> Verification:
        """From each sample's embedding as a probe, and `in_each_wear` if it is enrolled."""
        if not self._genuine.any():
            raise OcccamError("--verifier needs two pictures of some of the people; add more")
        embeddings = with_density(embeddings, cohort)
        enrolled = with_density(enrolled, cohort).reshape(len(enrolled), -1)
        cosines, terms = self._evidence(
            lambda face, it: network_evidence(
                face, self._templates[it.enrolled], embeddings[it.probe], enrolled[it.enrolled]
            )
        )
        wears = self._of_probe(Wear.of)
        support = row_support(row_z, self._of_probe(lambda face: face.quality.turn_deg))
        fusions, z = [], np.empty(len(cosines))
        for wear in Wear:
            some = wears == wear
            genuine, real = self._genuine[some], self._real[some]
            if genuine.all() or not real.any():
                raise OcccamError("--verifier needs more staged faces; raise `rooms`")
            raw, these, weight = cosines[some], terms[:, some], 0.0
            calibration = fit_calibration(raw[~genuine], these[:, ~genuine])
            if wear != Wear.BARE:  # the weight at which most true pairs pass the strangers' tail
                tried = (
                    calibration.standardised(raw + it * support[some], these) for it in _ROW_WEIGHTS
                )
                passed = [np.sum(it[real] > np.quantile(it[~genuine], 1 - _TAIL)) for it in tried]
                weight = _ROW_WEIGHTS[np.argmax(passed)]
                raw = raw + weight * support[some]
                calibration = fit_calibration(raw[~genuine], these[:, ~genuine])
            fusions.append(Fusion(weight, calibration))
            z[some] = calibration.standardised(raw, these)
        return Verification(cohort, fusions, self.rule(z, verified=True))

    def _galleries(self, z: Array) -> Iterator[Galleries]:
        """Each trial's strangers, divided into galleries of each size.

        A small gallery has too few runners-up to show what kind of room it is in, so the small
        ones come from the sessions in which strangers score highest. For the large ones, bare
        faces are taken as they were shot, since staging makes them less like a photograph.
        """
        sessions = self._each([trial.session for trial in self._trials])
        together = np.concatenate([trial.same_session for trial in self._trials])
        staged, index = np.unique(sessions[together], return_inverse=True)
        means = np.bincount(index, z[together]) / np.bincount(index)
        hardest = set(staged[means >= np.quantile(means, 1 - _HARDEST_SESSIONS)])
        ends = np.cumsum([len(trial.enrolled) for trial in self._trials])
        in_sessions, in_groups = [], []
        for trial, scores in zip(self._trials, np.split(to_score(z), ends[:-1]), strict=True):
            face = self._faces[trial.probe]
            if trial.session in hardest:
                in_sessions.append((face, scores[trial.same_session]))
            if trial.session == AS_SHOT or Wear.of(face) != Wear.BARE:
                in_groups.append((face, scores[~trial.same_session & ~trial.genuine]))
        for sizes, strangers, named in (
            ((1, 2, 4, 8), in_sessions, _NAMED_IN_SESSIONS),
            ((16, 32, 64), in_groups, _NAMED_IN_GROUPS),
        ):
            visible = [face.quality.visible_fraction for face, _ in strangers]
            for size in sizes:
                parts = [it[: len(it) // size * size].reshape(-1, size) for _, it in strangers]
                yield Galleries(np.vstack(parts), np.repeat(visible, list(map(len, parts))), named)

    def _evidence(
        self, of: Callable[[Descriptor, Trial], tuple[Array, Array]]
    ) -> tuple[Array, Array]:
        raw, terms = zip(*(of(self._faces[it.probe], it) for it in self._trials), strict=True)
        return np.concatenate(raw), np.concatenate(terms, axis=1)

    def _of_probe(self, fact: Callable[[Descriptor], float]) -> Array:
        return self._each([fact(self._faces[trial.probe]) for trial in self._trials])

    def _each(self, facts: Sequence[float]) -> Array:
        """From one fact for each trial to one for each pair."""
        return np.repeat(facts, [len(trial.enrolled) for trial in self._trials])


def fit_calibration(raw: Array, terms: Array) -> Calibration:
    """Strangers' mean by least squares, and their spread by a quantile regression on the tail.

    `terms` is terms x pairs, and the first term is 1.
    """
    fitted = Ridge(alpha=1).fit(terms[1:].T, raw)
    mean = np.append(fitted.intercept_, fitted.coef_).astype(np.float32)
    excess = raw - mean @ terms
    # Only the pairs near the tail bear on it, so the rest are left out to save time.
    upper = excess > np.quantile(excess, 0.75)
    penalty = 0.05 + 20 / (_TAIL * len(raw))  # the fewer pairs in the tail, the plainer the fit
    log_spread = _fit_quantile(
        np.log(excess[upper]), terms[:, upper].T, _TAIL / upper.mean(), penalty
    )
    log_spread[0] -= math.log(NormalDist().inv_cdf(1 - _TAIL))
    return Calibration(mean, log_spread)


def fit_margin(galleries: Sequence[Galleries], *, heavy_tailed: bool) -> Array:
    """`Rule.margin`. Only a `heavy_tailed` score gets one that grows with the gallery."""
    excess = [it.scores.max(axis=1) - math.log10(it.scores.shape[1] / _RATE) for it in galleries]
    terms = np.vstack([gallery_terms(it.scores, it.visible_fraction) for it in galleries])
    terms[:, -1] *= heavy_tailed
    named = np.repeat([it.named for it in galleries], list(map(len, excess)))
    return _fit_quantile(np.concatenate(excess), terms, named, 2 / named.sum())


def _fit_quantile(values: Array, terms: Array, tail: Array | float, penalty: float) -> Array:
    """Weights of terms (values x terms; the first is 1) whose sum a share `tail` of values pass.

    It minimises the pinball loss (Koenker and Bassett 1978), with a ridge `penalty`.
    """
    centre, scale = terms.mean(axis=0, dtype=float), terms.std(axis=0, dtype=float) + 0.01
    centre[0], scale[0] = 0, 1
    design = (terms - centre) / scale

    def pinball(weights: Array) -> tuple[float, Array]:
        errors = values - design @ weights
        slopes = ((errors > 0) - tail) / (tail * len(values))
        ridge = np.append(0, weights[1:]) * penalty
        return errors @ slopes + ridge @ weights, 2 * ridge - slopes @ design

    start = np.append(np.quantile(values, 1 - np.mean(tail)), np.zeros(len(centre) - 1))
    weights: Array = minimize(pinball, start, jac=True, method="L-BFGS-B").x / scale
    weights[0] -= weights @ centre
    return weights.astype(np.float32)


def cohort_of(embeddings: Array, people: Array, seed: int) -> Array:
    """The means of clusters of embeddings. Each holds many people, so none is anybody's own."""
    count = min(_CLUSTERS, len(set(people)) // _LEAST_CLUSTER + 1)
    labels = MiniBatchKMeans(count, batch_size=4096, n_init=1, random_state=seed).fit_predict(
        embeddings
    )
    large = [each for each in range(count) if len(set(people[labels == each])) >= _LEAST_CLUSTER]
    return np.array(
        [embeddings[labels == each].mean(axis=0) for each in large] or [embeddings.mean(axis=0)]
    )
