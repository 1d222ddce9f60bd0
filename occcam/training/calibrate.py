"""Measuring strangers' scores, on people whom the matcher has not seen."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from statistics import median

import numpy as np
from sklearn.linear_model import LogisticRegression

from occcam.core.errors import OcccamError
from occcam.core.results import Array
from occcam.recognition.calibration import Fusion, Scale, Verified
from occcam.recognition.descriptor import LEAST_SEEN, circumstances
from occcam.recognition.matching import Matcher
from occcam.recognition.scoring import above_cohort, same_room
from occcam.training.examples import Examples

_STAGED, _REAL, _GENUINE = 1, 2, 3
_TAIL = 3.3  # the highest score that so few people can show
# Two training pictures of a person are minutes apart, which flatters 2DPCA and not the verifier.
_ANOTHER_DAY = 0.5


@dataclass(frozen=True)
class Trials:
    """Pairs of a probe and a bare face that stands for an enrolled picture.

    Strangers in one staged room show how a shared light and camera raise scores. Strangers as
    their studio really shot them give the tail, which staging would exaggerate.
    """

    probes: Array
    enrolled: Array
    kinds: Array
    studios: Array
    likeness: Array
    same_room: Array
    seen: Array
    circumstances: Array

    @classmethod
    def run(cls, examples: Examples, held_out: Sequence[Matcher], codes: Array) -> "Trials":
        parts = [
            _trials_in(examples, fold, matcher, codes) for fold, matcher in enumerate(held_out)
        ]
        return cls(*map(np.concatenate, zip(*parts, strict=True)))

    def scale(self, likeness: Array, pool: Callable[[list[float]], float] = median) -> Scale:
        """`pool` joins the studios' tails. Pairs whose likeness is not a number are left out."""
        staged, real = (np.isfinite(likeness) & (self.kinds == kind) for kind in (_STAGED, _REAL))
        terms = np.column_stack([np.ones(len(likeness)), self.seen, self.same_room])
        centre = _least_squares(terms[staged], likeness[staged])
        departures = np.abs(likeness - terms @ centre)
        spread = _least_squares(terms[staged, :2], departures[staged])
        base, growth = _least_squares(
            terms[staged][:, [0, 2]], (departures / (terms[:, :2] @ spread))[staged]
        )
        values, probes = (likeness / (terms[:, :2] @ spread))[real], self.probes[real]
        values -= np.bincount(probes, values)[probes] / np.bincount(probes)[probes]
        # Lookalikes make a heavy tail, so that sets the unit.
        studios = self.studios[real]
        tail = pool([np.quantile(values[studios == each], 1 - 10**-_TAIL) for each in set(studios)])
        return Scale(centre, spread * tail / _TAIL, max(growth / base, 0))

    def verified(self, embeddings: Mapping[int, Array]) -> Verified:
        cosines = np.array(
            [
                embeddings[p] @ embeddings[e] if p in embeddings and e in embeddings else np.nan
                for p, e in zip(self.probes, self.enrolled, strict=True)
            ]
        )
        asked = np.isfinite(cosines)
        if not (asked & (self.kinds == _GENUINE)).any():
            raise OcccamError("--verifier needs two pictures of some of the people; add more")
        strangers = cosines[asked & (self.kinds == _REAL)]
        opinion = np.array([strangers.mean(), strangers.std()])
        terms = np.column_stack(
            [
                (cosines - opinion[0]) / opinion[1],
                self.likeness[:, None] * self.circumstances,
                self.circumstances,
                self.same_room,
            ]
        )
        odds = (
            LogisticRegression(max_iter=1000)
            .fit(terms[asked], self.kinds[asked] == _GENUINE)
            .coef_[0]
        )
        weights = _ANOTHER_DAY * odds[1 : 1 + self.circumstances.shape[1]] / odds[0]
        fusion = Fusion(opinion, weights)
        # The verifier leaves margin to spare, so the studio with the closest lookalikes decides.
        fused = fusion(self.likeness, cosines, self.circumstances.T)
        return Verified(fusion, self.scale(fused, max))


def _trials_in(faces: Examples, fold: int, matcher: Matcher, codes: Array) -> tuple[Array, ...]:
    probes = np.flatnonzero(faces.fold == fold)
    signatures = faces.signed(matcher, probes)
    seen = np.array([each.seen for each in signatures])
    fit_to_enrol = faces.bare[probes] & (seen > 2 * LEAST_SEEN)
    enrolled = probes[fit_to_enrol]
    known = np.stack([each.known for each in signatures])[fit_to_enrol]
    cohort = faces.known(matcher, faces.crowd[faces.fold[faces.crowd] != fold])

    def alike(label: Array) -> Array:
        same: Array = label[probes, None] == label[enrolled]
        return same

    same = alike(faces.person)
    kinds = [
        ~same & alike(faces.room) & ~faces.teaches_rooms[enrolled],
        ~same & alike(faces.studio) & faces.plain[probes, None] & faces.plain[enrolled],
        same & ~alike(faces.photograph) & faces.plain[enrolled],
    ]
    kind = np.select(kinds, [_STAGED, _REAL, _GENUINE]) * (seen[:, None] > LEAST_SEEN)
    i, j = np.nonzero(kind)
    likeness = [
        above_cohort(signature, known[paired > 0], cohort)
        for signature, paired in zip(signatures, kind, strict=True)
    ]
    rooms = same_room((codes[probes[i]] * codes[enrolled[j]]).sum(axis=1))
    states = np.array([circumstances(faces.hidden[each], faces.pose[each]) for each in probes])
    return (
        probes[i],
        enrolled[j],
        kind[i, j],
        faces.studio[probes[i]],
        np.concatenate(likeness),
        rooms,
        seen[i],
        states[i],
    )


def _least_squares(terms: Array, values: Array) -> Array:
    solution: Array = np.linalg.lstsq(terms, values, rcond=None)[0]
    return solution
