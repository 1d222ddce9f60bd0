"""Enrolling from a camera or a clip: advice while the frames come, and then the best of them."""

from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple, Protocol

from occcam.core.errors import OcccamError
from occcam.core.results import Face, Frame, Pixels
from occcam.enrollment.best_frame import BestFrameSelector
from occcam.enrollment.quality import NO_FACE, UNSETTLED, Problem
from occcam.enrollment.ranking import best_portrait
from occcam.gallery.portrait import portrait_of
from occcam.recognizer import Recognizer

PATIENCE_S = 30
"""How long a camera is given to show a good frame."""
_ADVICE_HOLDS_S = 0.6


class Video(Protocol):
    """Frames with their faces, as `daemon.feed.Feed` gives them."""

    live: bool
    trouble: str | None

    def __iter__(self) -> Iterator[tuple[Frame, list[Face]]]: ...


class Step(NamedTuple):
    """What to show the person for one frame."""

    frame: Frame
    faces: list[Face]
    good: bool
    progress: float
    advice: str
    is_news: bool
    """True once for advice that has held for a moment, so that printed lines do not flicker."""


class Sitting:
    """Iterate over it until it has seen enough, and then call `enroll`."""

    def __init__(self, video: Video) -> None:
        self._video, self._selector = video, BestFrameSelector()
        self._start: float | None = None

    def __iter__(self) -> Iterator[Step]:
        video, selector = self._video, self._selector
        told, pending, since = "", "", 0.0
        for frame, faces in video:
            self._start = frame.time if self._start is None else self._start
            if video.trouble:
                problem: Problem | None = Problem(video.trouble)
                selector.problems[Problem(video.trouble)] += 1
            else:
                problem = selector.consider(frame, faces)
            advice = _sentence(str(problem)) if problem else "Good. Hold still."
            if advice != pending:
                pending, since = advice, frame.time
            if is_news := advice != told and frame.time - since > _ADVICE_HOLDS_S:
                told = advice
            yield Step(frame, faces, problem is None, selector.progress, advice, is_news)
            out_of_time = frame.time > self._start + PATIENCE_S
            if selector.moved_on or (video.live and (selector.progress == 1 or out_of_time)):
                return

    @property
    def passed_over(self) -> list[tuple[Problem, int]]:
        """The problems that spoilt frames, with how many, the commonest first."""
        counts = self._selector.problems.most_common()
        return [(problem, count) for problem, count in counts if problem != UNSETTLED and count > 1]

    def enroll(
        self, name: str, recognizer: Recognizer, *, replace: bool, twin: bool
    ) -> tuple[Pixels, float]:
        """Enrol the best frame. Gives the head in it, and its seconds from the first frame."""
        portraits, times = [], []
        for frame in self._selector.candidates():
            with suppress(OcccamError):
                portraits.append(portrait_of(frame.pixels, recognizer.finder.find(frame.pixels)))
                times.append(frame.time - (self._start or 0))
        if not portraits:
            raise OcccamError(f"nobody was enrolled, because {NO_FACE}")
        best = best_portrait(portraits, recognizer)
        pixels, face = portraits[best]
        recognizer.gallery.refresh()  # all of it, or a double could be missed
        recognizer.gallery.enroll(name, pixels, [face], replace=replace, twin=twin)
        margin = len(pixels) // 7
        return pixels[margin:-margin, margin:-margin], times[best]


def _sentence(words: str) -> str:
    return f"{words[:1].upper()}{words[1:]}."
