"""Matching a track against a large gallery, of which it has ruled out nearly all."""

import math

import numpy as np

from occcam.core.results import Array
from occcam.recognition.model import Model
from occcam.recognition.scoring import Match, Probe, match

_LARGE = 100  # people; so many cost a frame little
_CLOSEST = 32
_HELD = 0.25  # seconds


class Shortlist:
    """The closest people are matched on every frame. The rest keep their last, low, likeness."""

    def __init__(self, model: Model, templates: Array) -> None:
        self._model, self._templates = model, templates
        self._due = -math.inf

    def match(self, probe: Probe, time: float, *, everyone: bool) -> Match:
        if everyone or time >= self._due:
            self._held = match(self._model, probe, self._templates)
            if len(self._templates) > _LARGE:
                self._entries = np.argpartition(-self._held.likeness, _CLOSEST)[:_CLOSEST]
                self._closest, self._due = self._templates[self._entries], time + _HELD
            return self._held
        fresh, likeness = match(self._model, probe, self._closest), self._held.likeness.copy()
        likeness[self._entries] = fresh.likeness
        return fresh._replace(
            likeness=likeness, same_room=self._held.same_room, whole=self._held.whole
        )
