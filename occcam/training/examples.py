"""The staged faces once they are measured, as one array for each fact about them."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from occcam.core.results import Array
from occcam.recognition.matching import Matcher, Signature
from occcam.training.corpus import Sample
from occcam.training.sitters import Sitter

_CROWD = 96  # each costs time in every frame, and more gain next to nothing


class Examples:
    def __init__(
        self, sitters: Sequence[Sitter], samples: Sequence[Sample], rows: Array, hidden: Array
    ) -> None:
        self.rows, self.hidden = rows, hidden
        self.person, self.room, self.bare, self.plain, self.photograph = (
            np.array([getattr(each, fact) for each in samples])
            for fact in ("person", "room", "bare", "plain", "photograph")
        )
        self.studio, self.fold = np.array([(each.studio, each.fold) for each in sitters])[
            self.person
        ].T
        self.pose = [each.face.pose for each in samples]
        # Half the rooms teach the room code, and the others measure what it is worth.
        self.teaches_rooms = self.room % 2 == 0

    @cached_property
    def crowd(self) -> Array:
        """One face each, as plain as there is, of people from all the studios."""
        ranked = np.lexsort((~self.plain, ~self.bare))
        each = ranked[np.unique(self.person[ranked], return_index=True)[1]]
        crowd: Array = each[np.linspace(0, len(each) - 1, min(len(each), _CROWD)).astype(int)]
        return crowd

    def signed(self, matcher: Matcher, indices: Array) -> list[Signature]:
        return [matcher.sign(self.rows[index], self.hidden[index]) for index in indices]

    def known(self, matcher: Matcher, indices: Array) -> Array:
        return np.stack([each.known for each in self.signed(matcher, indices)])
