"""Measuring strangers' scores, on people whom the matcher has not seen."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
from scipy.stats import norm
from sklearn.linear_model import LogisticRegression
from sklearn.utils.extmath import randomized_svd

from occcam.recognition.calibration import LEAST_SEEN, Fusion, Scale
from occcam.recognition.matching import Matcher, Signature
from occcam.recognition.model import affine
from occcam.recognition.occlusion import OcclusionNet
from occcam.recognition.scoring import turn_of
from occcam.results import Array
from occcam.training.corpus import Sample, Sitter
from occcam.training.fitting import fit_linear, group_means


class Trials:
    """Pairs of a probe and a bare face that stands for its enrolled picture.

    Strangers in one staged room show how a shared light and camera raise scores. Strangers as
    their studio really shot them give the tail, which staging would exaggerate.
    """

    def __init__(
        self,
        sitters: Sequence[Sitter],
        samples: Sequence[Sample],
        rows: Array,
        looks: Array,
        occlusion: OcclusionNet,
        matcher: Matcher,
        held_out: Sequence[Matcher],
        room_values: int,
    ) -> None:
        people, rooms, bare, plain, photograph = (
            np.array([getattr(each, name) for each in samples])
            for name in ("person", "room", "bare", "plain", "photograph")
        )
        studios, folds = np.array([(sitters[p].studio, sitters[p].fold) for p in people]).T
        looks = looks[: len(samples)]
        hidden = [occlusion(each) > 0.5 for each in looks]

        def sign(by: Matcher, indices: Array) -> list[Signature]:
            return [by.sign(rows[index], hidden[index]) for index in indices]

        # One face a person, as plain as there is.
        ranked = np.lexsort((~plain, ~bare))
        crowd = ranked[np.unique(people[ranked], return_index=True)[1]]
        self.cohort = np.stack([each.known for each in sign(matcher, crowd)])

        taught = np.flatnonzero(bare & (rooms % 2 == 0))
        known = np.stack(
            [
                each.known * np.repeat(np.sqrt(matcher.worth), each.cells.shape[1])
                for each in sign(matcher, taught)
            ]
        )
        self.room = _fit_room(known, looks, people[taught], rooms, taught, room_values)
        codes = np.stack([affine(each, self.room) for each in looks])

        self._circumstances = np.array([(1, 0, turn_of(each.face.pose)) for each in samples], float)
        parts = []
        for fold, by in enumerate(held_out):
            probes = np.flatnonzero(folds == fold)
            signatures = sign(by, probes)
            self._circumstances[probes, 1] = seen = np.array([each.seen for each in signatures])
            queries = np.stack([each.query for each in signatures])
            fit_to_enrol = bare[probes] & (seen > 0.4)
            enrolled = probes[fit_to_enrol]
            to_crowd = (
                queries @ np.stack([each.known for each in sign(by, crowd[folds[crowd] != fold])]).T
            )
            likeness = queries @ np.stack([each.known for each in signatures])[fit_to_enrol].T
            likeness = (likeness - to_crowd.mean(axis=1)[:, None]) / (
                to_crowd.std(axis=1)[:, None] + 1e-6
            )
            p, e = probes[:, None], enrolled[None]
            same = people[p] == people[e]
            kinds = [
                ~same & (rooms[p] == rooms[e]) & (rooms[p] % 2 == 1),
                ~same & (studios[p] == studios[e]) & plain[p] & plain[e],
                same & (photograph[p] != photograph[e]) & plain[e],
            ]
            kind = np.select(kinds, [_STAGED, _REAL, _GENUINE]) * (seen[:, None] > LEAST_SEEN)
            i, j = np.nonzero(kind)
            parts.append((probes[i], enrolled[j], kind[i, j], likeness[i, j]))
        self._probes, self._enrolled, self._kinds, self._likeness = map(
            np.concatenate, zip(*parts, strict=True)
        )
        self._studios = studios[self._probes]
        self._seen = self._circumstances[self._probes, 1]
        self._same_room = np.maximum((codes[self._probes] * codes[self._enrolled]).sum(axis=1), 0)
        self.scale = self._fit_scale(self._likeness, self._same_room)

    def fusion(self, embeddings: Mapping[int, Array]) -> Fusion:
        pairs = zip(self._probes, self._enrolled, strict=True)
        cosines = np.array(
            [
                embeddings[p] @ embeddings[e] if p in embeddings and e in embeddings else np.nan
                for p, e in pairs
            ]
        )
        scale = self._fit_scale(cosines, self._same_room)
        own, opinion = (
            self.scale(self._likeness, self._seen, self._same_room),
            scale(cosines, self._seen, self._same_room),
        )
        circumstances, asked = self._circumstances[self._probes], np.isfinite(cosines)
        terms = np.hstack(
            [own[:, None] * circumstances, opinion[:, None] * circumstances, circumstances]
        )
        odds = LogisticRegression(max_iter=1000).fit(terms[asked], self._kinds[asked] == _GENUINE)
        fusion = Fusion(scale, odds.coef_[0, :6].reshape(2, 3), scale)
        mixed = fusion.mix(own, opinion, circumstances.T)
        return replace(fusion, fused=self._fit_scale(mixed, np.zeros(len(mixed))))

    def _fit_scale(self, likeness: Array, same_room: Array) -> Scale:
        staged, real = (np.isfinite(likeness) & (self._kinds == kind) for kind in (_STAGED, _REAL))
        terms = np.column_stack([np.ones(len(likeness)), self._seen, same_room])
        centre = np.linalg.lstsq(terms[staged], likeness[staged], rcond=None)[0]
        departures = np.abs(likeness - terms @ centre)
        spread = np.linalg.lstsq(terms[staged, :2], departures[staged], rcond=None)[0]
        scale = Scale(centre, spread, np.empty(0), np.empty(0))
        residuals = scale.residual(likeness, self._seen, same_room)
        # The studio with the most alike strangers sets each step of the table.
        shares = norm.cdf(_MEASURED)
        raw = np.max(
            [
                np.quantile(residuals[real & (self._studios == studio)], shares)
                for studio in np.unique(self._studios[real])
            ],
            axis=0,
        )
        # Beyond what was measured, the table goes on as it ended.
        slope = (raw[-1] - raw[-3]) / (_MEASURED[-1] - _MEASURED[-3])
        raw = np.concatenate([[raw[0] - _FAR * slope], raw, [raw[-1] + _FAR * slope]])
        return replace(
            scale,
            raw=raw,
            standard=np.concatenate([[_MEASURED[0] - _FAR], _MEASURED, [_MEASURED[-1] + _FAR]]),
        )


_STAGED, _REAL, _GENUINE = 1, 2, 3
_MEASURED = np.array([-2.0, 0, 1, 2, 3])
_FAR = 100


def _fit_room(
    known: Array, looks: Array, people: Array, rooms: Array, taught: Array, values: int
) -> Array:
    """Predict, from one face's look, how its room moves other people's cells."""
    people = np.unique(people, return_inverse=True)[1]
    moves = known - group_means(known, people)[people]
    totals = np.zeros((rooms.max() + 1, known.shape[1]), np.float32)
    np.add.at(totals, rooms[taught], moves)
    axes = randomized_svd(totals, values, random_state=0)[2].T
    others, counts = (
        (totals @ axes)[rooms],
        np.bincount(rooms[taught], minlength=len(totals))[rooms],
    )
    others[taught] -= moves @ axes
    counts[taught] -= 1
    some = counts > 0
    return fit_linear(looks[some], 7 * others[some] / counts[some, None], ridge=_ROOM_RIDGE)


_ROOM_RIDGE = 20_000
