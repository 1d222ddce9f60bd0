"""What the frames of one track add up to."""

from collections import deque

import numpy as np

from occcam.core.results import Array
from occcam.recognition.calibration import chosen, threshold
from occcam.recognition.model import Model
from occcam.recognition.scoring import Match

_HORIZON = 0.7  # seconds of good frames that the mean reaches back
_ENOUGH = 0.1  # seconds of good frames before any name
_FRESH_LOOK = 4.0  # seconds after which a stranger has, in effect, one more try
_MOST_LOOKS = 8
_LAPSE = 2.2  # the score below which a name is taken back, from a face that is all in view
_FALL = 0.55  # and so it is below this share of its best, unless that would still earn it


class Evidence:
    """The running mean of a face's matches against one gallery."""

    def __init__(self, model: Model, enrolled: int) -> None:
        self._model = model
        self._mean = Match(
            np.zeros(enrolled), np.zeros(enrolled), np.zeros(enrolled), 0, np.zeros(4)
        )
        self._weight = self._age = self._peak = 0.0
        self._opinions: deque[tuple[Array, float]] = deque(maxlen=3)
        self._opinion: Array | None = None
        self.scores = np.zeros(enrolled)

    @property
    def has_opinion(self) -> bool:
        return self._opinion is not None

    def add(self, match: Match, seconds: float, worth: float) -> None:
        """A frame's match, which stands for so many seconds, at a worth from 0 to 1."""
        self._age += seconds
        weight = seconds * worth + 1e-6
        self._weight = min(self._weight + weight, _HORIZON)
        self._mean = self._mean.toward(match, weight / self._weight)
        self.scores = self._mean.scores(self._model, self._opinion).levelled()

    def add_opinion(self, cosines: Array, worth: float) -> None:
        self._opinions.append((cosines, worth + 1e-6))
        every, worths = zip(*self._opinions, strict=True)
        self._opinion = np.average(every, axis=0, weights=worths)

    def choice(self, error_rate: float) -> int | None:
        """The bar rises as a track goes on, so that the rate holds for a whole visit."""
        if self._weight < _ENOUGH:
            return None
        looks = min(1 + self._age / _FRESH_LOOK, _MOST_LOOKS)
        return chosen(self.scores, error_rate / looks)

    def refutes(self, entry: int, error_rate: float) -> bool:
        if self._weight < _HORIZON / 2:
            return False
        if self.scores.argmax() != entry and self.choice(error_rate) is not None:
            return True
        self._peak = max(self._peak, self.scores[entry])
        fallen = min(self._peak * _FALL, threshold(error_rate, len(self.scores)))
        return bool(self.scores[entry] < max(_LAPSE, fallen) * self._mean.seen)
