"""Noticing that another face has taken a track's place, at a stroke or little by little."""

import math

import numpy as np

from occcam.recognition.matching import Signature

_SAME_NAMED, _SAME_UNNAMED = 0.42, 0.25  # likeness below which a face is another
_RECENT, _LASTING = 0.3, 3.0  # seconds over which the two memories are averaged
_DRIFT = 0.45  # seconds unlike the lasting memory that end a name
_WHOLE = 0.8  # where this share of a face flowed as one, it is no other


class Continuity:
    def __init__(self, first: Signature) -> None:
        self._recent, self._lasting = _Memory(first, _RECENT), _Memory(first, _LASTING)
        self._drifting = 0.0

    def holds(
        self,
        now: Signature,
        seconds: float,
        *,
        followed: float | None,
        named: bool,
        agrees: bool,
        frontal: bool,
    ) -> bool:
        """Whether this is still the same face. After a break, doubt means that it is not.

        `followed` is the share of the face that optical flow carried here, if it was not lost.
        `agrees` is whether this frame alone gives the track's name, or its lack of one.
        """
        if named and agrees:
            self._drifting = 0
            self._lasting.update(now, seconds)
        elif self._jumped(now, followed, _SAME_UNNAMED if agrees else _SAME_NAMED):
            return False
        elif not named:
            self._lasting.update(now, math.inf)
        elif frontal and (likeness := self._lasting.likeness(now)) is not None:
            self._drifting = self._drifting + seconds if likeness < _SAME_NAMED else 0
        self._recent.update(now, seconds)
        return self._drifting < _DRIFT

    def _jumped(self, now: Signature, followed: float | None, least: float) -> bool:
        if followed is not None and followed >= _WHOLE:
            return False
        likeness = self._recent.likeness(now)
        return followed is None if likeness is None else likeness < least


class _Memory:
    """The running mean of each cell, while it is visible."""

    def __init__(self, first: Signature, seconds: float) -> None:
        self._cells, self._seconds = first.cells * first.visible[:, None], seconds

    def likeness(self, now: Signature) -> float | None:
        """The mean cosine over the cells that both show; none if those are too few."""
        lengths = np.sqrt(np.einsum("cv,cv->c", self._cells, self._cells))
        weights = now.weights * (lengths > 0.2)
        if (shared := weights.sum()) < 0.1:
            return None
        return float(
            np.einsum("cv,cv->c", self._cells, now.cells) @ (weights / (lengths + 1e-6)) / shared
        )

    def update(self, now: Signature, seconds: float) -> None:
        share = (1 - math.exp(-seconds / self._seconds)) * now.visible
        self._cells += share[:, None] * (now.cells - self._cells)
