"""When to take a look at a face, and what the looks add up to.

A look is a match against everyone enrolled, with the verifier if there is one.
"""

import math
from collections import deque

import numpy as np

from occcam.core.results import Array
from occcam.identity.config import IdentityConfig
from occcam.recognition.descriptor import Descriptor
from occcam.verifier import sface


class LookSchedule:
    """Looks come often while a face is new or has just changed, and ever more rarely afterwards."""

    def __init__(self, config: IdentityConfig) -> None:
        self._first_wait_s = config.first_wait_s
        self.changed_at = self._looked_at = -math.inf

    def restart(self, now: float) -> None:
        self.changed_at, self._looked_at = now, -math.inf

    def takes_look(self, now: float, longest_wait_s: float, *, settled: bool) -> bool:
        """Whether a look is due, which then counts as taken. A `settled` face waits the longest."""
        backoff_s = max((self._looked_at - self.changed_at) / 2, self._first_wait_s)
        if settled:
            self.changed_at, backoff_s = now, math.inf
        if due := now - self._looked_at >= min(backoff_s, longest_wait_s):
            self._looked_at = now
        return due


class ScoreFilter:
    """The last three looks at an unnamed face. One must be very sure, or they must agree."""

    def __init__(self, config: IdentityConfig) -> None:
        self._margin = config.single_look_margin
        self._looks: deque[Array] = deque(maxlen=3)

    def clear(self) -> None:
        self._looks.clear()

    def add(self, scores: Array) -> Array:
        """Take a look's score for each person, and lower the best to what a name may rest on."""
        self._looks.append(scores)
        if not len(scores):
            return scores
        best, steady = scores.argmax(), np.minimum(np.mean(self._looks, axis=0), scores)
        sure_alone = scores[best] - self._margin
        filtered: Array = scores.copy()
        filtered[best] = max(sure_alone, steady[best]) if len(self._looks) > 1 else sure_alone
        return filtered


class SessionTemplate:
    """How a track's person looks today: the mean of the sure looks. It is never stored."""

    def __init__(self, same_face: float) -> None:
        self._same_face = same_face
        self._rows: Array | None = None
        self._embedding: Array | None = None
        self._covered: set[str] = set()

    def add(self, face: Descriptor, embedding: Array | None) -> None:
        self._rows, self._covered = _blended(self._rows, face.template), set(face.covered)
        self._embedding = None if embedding is None else _blended(self._embedding, embedding)

    def support(self, face: Descriptor) -> int:
        """By 2DPCA: 0 if the face is unlike those looks, 1 if it is like them, 2 if very like."""
        if self._rows is None:
            return 0
        similarity = face.similarity(self._rows[None])[0]
        return int(similarity >= self._same_face) + int(similarity >= (1 + self._same_face) / 2)

    def may_be(self, face: Descriptor, embedding: Array | None) -> bool:
        """Whether this may be the same person, by the verifier if there is one."""
        if embedding is not None and self._embedding is not None:
            return sface.is_same_person(embedding, self._embedding)
        return self._rows is None or self.support(face) > 0

    def shows_no_more_than(self, face: Descriptor) -> bool:
        """Whether all that is covered on this face was covered at the last sure look too."""
        return self._rows is None or self._covered.issuperset(face.covered)


def _blended(mean: Array | None, newest: Array) -> Array:
    return newest if mean is None else mean + (newest - mean) / 4
