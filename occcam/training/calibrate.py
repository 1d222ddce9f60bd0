"""Fitting the scale of scores, the fusion, and the levels that the three answers rest on."""

from collections.abc import Callable, Sequence
from statistics import NormalDist

import numpy as np
from scipy.optimize import minimize
from sklearn.cluster import MiniBatchKMeans
from sklearn.linear_model import LogisticRegression, Ridge

from occcam.core.errors import OcccamError
from occcam.core.results import Array
from occcam.recognition.calibration import Calibration, row_evidence, to_score
from occcam.recognition.descriptor import Descriptor
from occcam.recognition.quality import Grade
from occcam.recognition.verification import (
    Fusion,
    Verification,
    Wear,
    network_evidence,
    with_density,
)
from occcam.training.trials import Trial

_TAIL = 10**-2.7  # where the normal distribution is made to fit; thresholds lie a little beyond
# Training's two photographs of a person are mostly minutes apart, which flatters 2DPCA most.
_ANOTHER_DAY = 0.5
# The shares of true pairs that may pass for strangers. In a clear view training's pairs are easier
# than another day's, and in a partial one harder, with their drawn occluders.
_MISSED = {Grade.CLEAR: 1 / 1000, Grade.PARTIAL: 1 / 100}
MISSED_ALONE = dict.fromkeys(_MISSED, 1 / 50)
"""Any stricter, and 2DPCA alone would hardly ever call anybody a stranger."""
_CLUSTERS, _LEAST_CLUSTER = 384, 20


class Pairs:
    """The trials' pairs in one row, with an array for each fact about them."""

    def __init__(self, faces: Sequence[Descriptor], trials: Sequence[Trial]) -> None:
        self._faces, self._trials = faces, trials
        self._templates = np.array([face.template for face in faces])
        self.genuine = np.concatenate([trial.genuine for trial in trials])

    def calibrate_rows(self) -> tuple[Calibration, Array]:
        """2DPCA's calibration, and the standardised scores that it gives."""
        raw, terms = self._evidence(
            lambda face, it: row_evidence(face, self._templates[it.enrolled])
        )
        calibration = fit_calibration(raw[~self.genuine], terms[:, ~self.genuine])
        return calibration, calibration.standardised(raw, terms)

    def stranger_below(self, z: Array, missed: dict[Grade, float]) -> Array:
        """For each grade of view, the score that all but a share `missed` of true pairs reach."""
        real = self._each([trial.real_light for trial in self._trials]) & self.genuine
        grades = self._of_probe(lambda face: face.quality.grade)
        levels = np.full(len(Grade), -1.0)  # no score is so low
        for grade, share in missed.items():
            if len(true := z[real & (grades == grade)]):
                levels[grade] = to_score(np.quantile(true, share))
        return levels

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
        if not self.genuine.any():
            raise OcccamError("--verifier needs two pictures of some of the people; add more")
        embeddings = with_density(embeddings, cohort)
        enrolled = with_density(enrolled, cohort).reshape(len(enrolled), -1)
        raw, terms = self._evidence(
            lambda face, it: network_evidence(
                face, self._templates[it.enrolled], embeddings[it.probe], enrolled[it.enrolled]
            )
        )
        wears, turns = self._of_probe(Wear.of), self._of_probe(lambda face: face.quality.turn_deg)
        fusions, fused = [], np.empty(len(raw))
        for wear in Wear:
            some = wears == wear
            genuine = self.genuine[some]
            if genuine.all() or not genuine.any():
                raise OcccamError("--verifier needs more staged faces; raise `rooms`")
            calibration = fit_calibration(raw[some][~genuine], terms[:, some][:, ~genuine])
            both = np.array([calibration.standardised(raw[some], terms[:, some]), row_z[some]])
            odds = LogisticRegression(max_iter=1000).fit(both.T, genuine).coef_[0]
            weight = 0 if wear == Wear.BARE else _ANOTHER_DAY * max(odds[1] / odds[0], 0)
            fusions.append(Fusion(calibration, weight, np.corrcoef(both[:, ~genuine])[0, 1]))
            fused[some] = list(map(fusions[-1].fused, *both, turns[some]))
        return Verification(cohort, fusions, self.stranger_below(fused, _MISSED))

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
    centre, scale = terms[1:].mean(axis=1, dtype=float), terms[1:].std(axis=1, dtype=float) + 0.01
    inputs = (terms[1:].T - centre) / scale
    fitted = Ridge(alpha=10).fit(inputs, raw)
    excess = raw - fitted.predict(inputs)
    # Pairs far below the tail pull every term alike, so most of them need not be looked at.
    upper = excess > np.quantile(excess, 0.75)
    tail, logs = _TAIL / upper.mean(), np.log(excess[upper])
    design = np.column_stack([np.ones(len(logs)), inputs[upper]])

    def pinball(weights: Array) -> tuple[float, Array]:
        errors = logs - design @ weights
        slopes = ((errors > 0) - tail) / (tail * len(logs))
        ridge = np.append(0, weights[1:]) * (0.05 + 20 / (tail * len(logs)))
        return errors @ slopes + ridge @ weights, 2 * ridge - slopes @ design

    start = np.append(np.quantile(logs, 1 - tail), np.zeros(len(centre)))
    quantile = minimize(pinball, start, jac=True, method="L-BFGS-B").x
    quantile[0] -= np.log(NormalDist().inv_cdf(1 - _TAIL))

    def unscaled(intercept: float, slopes: Array) -> Array:
        return np.append(intercept - slopes @ (centre / scale), slopes / scale).astype(np.float32)

    return Calibration(
        unscaled(fitted.intercept_, fitted.coef_), unscaled(quantile[0], quantile[1:])
    )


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
