"""What tracking knows of one head."""

import itertools
import math

from occcam.core.results import Box
from occcam.tracking.body import BodyTracker
from occcam.tracking.face import FaceTracker
from occcam.tracking.movement import MovementTest

_numbers = itertools.count(1)


class Track:
    """One head. It is followed by its face or else by its body, or is missing for a moment."""

    def __init__(self, box: Box, time: float) -> None:
        self.number, self.box, self.seen_at = next(_numbers), box, time
        self.next_number = next(_numbers)
        """For whoever has the track next, if it turns out to have passed to somebody else."""
        self.face: FaceTracker | None = None
        self.body: BodyTracker | None = None
        self.movement: MovementTest | None = None
        """Until the face has moved, after which it is known to be no picture."""
        self.excused_until = -math.inf
        """A person whose face was found afresh has until then to move."""
        self.is_person = False
        """Whether it counts as somebody who is here now."""
        self.is_scenery = False
        self.is_wanted = False
        """Whether identity has a name for it, so that it is the last to be given up."""
        self.broken_at = -math.inf
        """When the face last jumped or was found afresh, and so may have become another."""
        self.missing_at = -math.inf
        """When its place was last found empty."""

    def lose(self, time: float) -> None:
        """Go missing, so that only a face in about this place can carry the track on."""
        self.face, self.body, self.is_person = None, None, False
        self.seen_at = self.missing_at = time

    def renumber(self) -> None:
        """Go on as a new track, since this has turned out to be somebody else."""
        self.number, self.next_number = self.next_number, next(_numbers)
