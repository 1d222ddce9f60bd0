"""Gathering the good frames of one person from a video, and saying what is wrong with the rest."""

from collections import Counter, deque
from collections.abc import Sequence
from dataclasses import dataclass, field

import cv2

from occcam.core.errors import OcccamError
from occcam.core.results import Box, Face, Frame, Pixels, Verdict
from occcam.enrollment.quality import AT_EDGE, CROWD, NO_FACE, UNSETTLED, Problem, problem_of
from occcam.gallery.portrait import PASSER_BY_SHARE, without_others

SETTLING_S, MAX_EXPOSURE_DRIFT = 0.4, 0.04
GATHERING_S = 1.5
MIN_GOOD_FRAMES, MAX_KEPT_FRAMES = 3, 40
_LARGEST_CROP_PX = 768


@dataclass
class _GoodFrames:
    """The good frames of one track."""

    track: int | None = None
    seconds: float = 0
    kept: list[Frame] = field(default_factory=list)
    _count: int = 0
    _stride: int = 1

    def add(self, frame: Frame, face: Face, seconds: float) -> None:
        """Keep frames spread evenly over the sitting, however long it lasts."""
        self.seconds += seconds
        if self._count % self._stride == 0:
            self.kept.append(Frame(_around(face.box, frame.pixels), frame.time))
        self._count += 1
        if len(self.kept) > MAX_KEPT_FRAMES:
            self.kept, self._stride = self.kept[::2], 2 * self._stride


class BestFrameSelector:
    """Takes a video frame by frame, and keeps the candidates that `Ranker` chooses from."""

    def __init__(self) -> None:
        self.problems: Counter[Problem] = Counter()
        self.moved_on = False
        """True once the face that gave enough good frames has left: the next may be another's."""
        self._good_frames = 0
        self._current = self._longest = _GoodFrames()
        self._exposures: deque[tuple[float, float]] = deque()

    @property
    def progress(self) -> float:
        """From 0 to 1, where there have been enough good frames to choose from."""
        sitting = self._current
        return min(sitting.seconds / GATHERING_S, len(sitting.kept) / MIN_GOOD_FRAMES, 1)

    def consider(self, frame: Frame, faces: Sequence[Face]) -> Problem | None:
        """Keep the frame if it is good, or say what is wrong with it."""
        elapsed = frame.time - self._exposures[-1][0] if self._exposures else 0
        settled = self._exposure_settled(frame)
        subject = _subject(faces, frame.pixels)
        if isinstance(subject, Problem):
            problem: Problem | None = subject
        elif not (problem := problem_of(subject) or (None if settled else UNSETTLED)):
            alone = without_others(frame.pixels, subject.box, [face.box for face in faces])
            self._keep(Frame(alone, frame.time), subject, min(elapsed, 0.5))
        if problem:
            self.problems[problem] += 1
        return problem

    def candidates(self) -> list[Frame]:
        """Good frames, cut down to their subject. Without any, raises the commonest problem."""
        # In a clip of two people, one may be hidden for a moment. That does not choose the other.
        alone = self.progress == 1 or self._good_frames > self.problems[CROWD]
        if alone and self._good_frames >= MIN_GOOD_FRAMES:
            return self._longest.kept
        problem = max(self.problems, key=self.problems.__getitem__, default=NO_FACE)
        raise OcccamError(f"nobody was enrolled, because {problem}")

    def _keep(self, frame: Frame, face: Face, elapsed: float) -> None:
        if self._current.track != face.track:
            if self.progress == 1:
                self.moved_on = True
                return
            self._current = _GoodFrames(face.track)
        self._good_frames += 1
        self._current.add(frame, face, elapsed)
        self._longest = max(self._current, self._longest, key=lambda each: each.seconds)

    def _exposure_settled(self, frame: Frame) -> bool:
        recent = self._exposures
        recent.append((frame.time, float(frame.pixels[::8, ::8].mean())))
        while len(recent) > 1 and recent[1][0] <= frame.time - SETTLING_S:
            recent.popleft()
        levels = [level for _, level in recent]
        long_enough = recent[0][0] <= frame.time - SETTLING_S
        return long_enough and max(levels) - min(levels) <= MAX_EXPOSURE_DRIFT * max(levels)


def _subject(faces: Sequence[Face], pixels: Pixels) -> Face | Problem:
    """The face that is meant, leaving out scenery and those far behind or cut off at the side."""
    faces = [face for face in faces if face.verdict is not Verdict.SCENERY]
    if not faces:
        return NO_FACE
    picture = Box(0, 0, pixels.shape[1], pixels.shape[0])

    def cut_off(box: Box) -> bool:
        return box.overlap(picture) < 0.95

    def prominence(face: Face) -> float:
        aside = not 0.1 < (face.box.x + face.box.width / 2) / picture.width < 0.9
        return face.box.width / (4 if aside and cut_off(face.box) else 1)

    first, *others = sorted(faces, key=prominence, reverse=True)
    if others and prominence(others[0]) > PASSER_BY_SHARE * prominence(first):
        return CROWD
    return AT_EDGE if cut_off(first.box) else first


def _around(box: Box, pixels: Pixels) -> Pixels:
    x, y, width, height = box
    crop = pixels[max(y - height, 0) : y + 2 * height, max(x - width, 0) : x + 2 * width]
    scale = min(_LARGEST_CROP_PX / (3 * max(width, height)), 1)
    return cv2.resize(crop, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
