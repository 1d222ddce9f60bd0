"""Sitting for an enrolment: a preview where there is a display, prompts where there is none."""

import time
from contextlib import ExitStack, suppress

from occcam.cli import output
from occcam.core.errors import OcccamError
from occcam.core.results import Pixels
from occcam.daemon.feed import Feed
from occcam.enrollment.best_frame import UNSETTLED, Guide, Problem
from occcam.overlay.preview import draw_preview
from occcam.overlay.window import NoDisplay, Window

PATIENCE = 30
"""Seconds that a camera is given to show a good frame."""
_HOLD_STILL = "Good. Hold still."


def take_portrait(feed: Feed) -> Pixels:
    """The best frame of a clip, or of the first good moments in front of a camera."""
    guide, prompts, window = Guide(), _Prompts(), None
    deadline = time.monotonic() + PATIENCE
    with ExitStack() as stack:
        with suppress(NoDisplay):
            window = stack.enter_context(Window("occcam enroll"))
        if feed.live:
            output.say("Look at the camera, with your face uncovered. Clear spectacles are fine.")
        for frame, faces in feed if feed.live else output.progress(feed, "Choosing", feed.count):
            if feed.trouble:
                problem: Problem | None = Problem(feed.trouble)
                guide.problems[Problem(feed.trouble)] += 1
            else:
                problem = guide.consider(frame, faces)
            advice = _sentence(str(problem)) if problem else _HOLD_STILL
            if window:
                good = problem is None
                if not window.show(
                    draw_preview(frame.pixels, faces, advice, guide.progress, good=good)
                ):
                    raise OcccamError("nobody was enrolled, because the preview was closed")
            elif feed.live:
                prompts.offer(advice, frame.time)
            out_of_time = time.monotonic() > deadline
            if guide.moved_on or (feed.live and (guide.progress == 1 or out_of_time)):
                break
    best = guide.best()
    for passed_over, count in guide.problems.most_common():
        if not feed.live and passed_over != UNSETTLED and count > 1:
            output.say(f"Passed over {count} frames in which {passed_over.cause}.")
    return best


class _Prompts:
    """Prints advice once it has held for a moment, so that the terminal does not flicker."""

    def __init__(self) -> None:
        self._said = self._pending = ""
        self._since = 0.0

    def offer(self, advice: str, now: float) -> None:
        if advice != self._pending:
            self._pending, self._since = advice, now
        elif advice != self._said and now - self._since > 0.6:
            output.say(advice)
            self._said = advice


def _sentence(words: str) -> str:
    return f"{words[:1].upper()}{words[1:]}."
