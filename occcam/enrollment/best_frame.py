"""Choosing the one frame of a video to enrol from, and saying what is wrong with the others."""

import math
from collections import Counter, deque
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import cv2
import numpy as np

from occcam.core.errors import OcccamError
from occcam.core.results import Box, Face, Frame, Pixels

MIN_WIDTH = 40
MAX_YAW, MAX_PITCH = 20, 28  # a laptop's camera looks up at its user
MAX_HIDDEN = 0.25  # leaves room for a fringe
MIN_SHARPNESS = 1.75  # what is left under a blur of a fiftieth of the face's width
SETTLING_TIME, MAX_DRIFT = 0.4, 0.04
GATHERING_TIME = 1.5
MIN_GOOD_FRAMES, MAX_SHOTS = 3, 48


class Problem(NamedTuple):
    cause: str
    fix: str = ""

    def __str__(self) -> str:
        return "; ".join(filter(None, self))


NO_FACE = Problem("no face is in view", "face the camera, in good light")
CROWD = Problem("more than one face is in view", "enrol one person at a time")
AT_EDGE = Problem("the face is at the edge of the picture", "move to the middle")
SMALL = Problem("the face is too small", "come closer")
UNSETTLED = Problem("the exposure has not settled", "wait a moment in steady light")
DARK = Problem("the face is too dark", "turn on a light")
BRIGHT = Problem("the face is washed out", "move out of the glare")
TURNED = Problem("the face is turned away", "look straight at the camera")
COVERED = Problem("the face is covered", "uncover the eyes, nose and mouth")
BLURRED = Problem("the face is blurred", "hold still, or wipe the lens")


class _Shot(NamedTuple):
    quality: float
    grey: Pixels
    pixels: Pixels


@dataclass
class _Sitting:
    """The good frames of one followed face."""

    track: int | None = None
    seconds: float = 0
    shots: list[_Shot] = field(default_factory=list)
    _passed: int = 0
    _stride: int = 1

    def add(self, pixels: Pixels, face: Face, seconds: float) -> None:
        """Keep shots spread evenly over the sitting, however long it lasts."""
        self.seconds += seconds
        if self._passed % self._stride == 0:
            self.shots.append(_Shot(_quality(face), _grey(face), _around(face.box, pixels)))
        self._passed += 1
        if len(self.shots) > MAX_SHOTS:
            self.shots, self._stride = self.shots[::2], 2 * self._stride

    def best(self) -> Pixels:
        """A blink or a passing hand escapes the other tests, but is unlike the usual look."""
        looks = np.array([shot.grey / shot.grey.mean() for shot in self.shots])
        oddness = np.sqrt(np.square(looks - np.median(looks, axis=0)).mean(axis=(1, 2)))
        merit = [shot.quality for shot in self.shots] - 4 * oddness
        return self.shots[int(np.argmax(merit))].pixels


class Guide:
    def __init__(self) -> None:
        self.problems: Counter[Problem] = Counter()
        self.moved_on = False
        """True once the face that gave enough good frames has left: the next may be another's."""
        self._good_frames = 0
        self._current = self._longest = _Sitting()
        self._exposures: deque[tuple[float, float]] = deque()

    @property
    def progress(self) -> float:
        """From 0 to 1, where there have been enough good frames to choose from."""
        sitting = self._current
        return min(sitting.seconds / GATHERING_TIME, len(sitting.shots) / MIN_GOOD_FRAMES, 1)

    def consider(self, frame: Frame, faces: Sequence[Face]) -> Problem | None:
        """Keep the frame if it is good, or say what is wrong with it."""
        elapsed = frame.time - self._exposures[-1][0] if self._exposures else 0
        settled = self._exposure_settled(frame)
        subject = _subject(faces, frame.pixels)
        if isinstance(subject, Problem):
            problem: Problem | None = subject
        elif not (problem := _fault_of(subject) or (None if settled else UNSETTLED)):
            self._keep(frame.pixels, subject, min(elapsed, 0.5))
        if problem:
            self.problems[problem] += 1
        return problem

    def best(self) -> Pixels:
        """The best frame, cut down to its subject. Raises the commonest problem if none is good."""
        # One of two people may drop out of sight for a moment, which does not make them one.
        alone = self.progress == 1 or self._good_frames > self.problems[CROWD]
        if alone and self._good_frames >= MIN_GOOD_FRAMES:
            return self._longest.best()
        problem = max(self.problems, key=self.problems.__getitem__, default=NO_FACE)
        raise OcccamError(f"nobody was enrolled, because {problem}")

    def _keep(self, pixels: Pixels, face: Face, elapsed: float) -> None:
        if self._current.track != face.track:
            if self.progress == 1:
                self.moved_on = True
                return
            self._current = _Sitting(face.track)
        self._good_frames += 1
        self._current.add(pixels, face, elapsed)
        self._longest = max(self._current, self._longest, key=lambda each: each.seconds)

    def _exposure_settled(self, frame: Frame) -> bool:
        recent = self._exposures
        recent.append((frame.time, float(frame.pixels[::8, ::8].mean())))
        while len(recent) > 1 and recent[1][0] <= frame.time - SETTLING_TIME:
            recent.popleft()
        levels = [level for _, level in recent]
        long_enough = recent[0][0] <= frame.time - SETTLING_TIME
        return long_enough and max(levels) - min(levels) <= MAX_DRIFT * max(levels)


def _subject(faces: Sequence[Face], pixels: Pixels) -> Face | Problem:
    """The face that is meant, leaving out those far behind or cut off by the picture's side."""
    if not faces:
        return NO_FACE
    picture = Box(0, 0, pixels.shape[1], pixels.shape[0])

    def cut_off(box: Box) -> bool:
        return box.overlap(picture) < 0.95

    def prominence(face: Face) -> float:
        aside = not 0.1 < (face.box.x + face.box.width / 2) / picture.width < 0.9
        return face.box.width / (4 if aside and cut_off(face.box) else 1)

    first, *others = sorted(faces, key=prominence, reverse=True)
    if others and prominence(others[0]) > 0.6 * prominence(first):
        return CROWD
    return AT_EDGE if cut_off(first.box) else first


def _fault_of(face: Face) -> Problem | None:
    grey = _grey(face)
    if face.box.width < MIN_WIDTH:
        return SMALL
    if np.percentile(grey, 95) < 35:  # the highlights, so that dark skin is not a dark room
        return DARK
    if np.median(grey) > 250:
        return BRIGHT
    if abs(face.yaw) > MAX_YAW or abs(face.pitch) > MAX_PITCH:
        return TURNED
    if face.covered or face.occluded > MAX_HIDDEN:
        return COVERED
    return BLURRED if _sharpness(grey) < MIN_SHARPNESS else None


def _quality(face: Face) -> float:
    grey = _grey(face)
    # Noise passes for detail, so a dim frame must not win by its sharpness.
    detail = _sharpness(grey) * min(float(np.percentile(grey, 95)), 150)
    return math.log(detail) - (face.yaw**2 + face.pitch**2) / 45**2 - 2 * face.occluded


def _grey(face: Face) -> Pixels:
    return cv2.cvtColor(face.aligned, cv2.COLOR_BGR2GRAY).astype(np.float32)


def _sharpness(grey: Pixels) -> float:
    """Fine detail over coarse, in the more blurred direction. Contrast makes no difference."""
    fine, coarse = (cv2.GaussianBlur(grey, (0, 0), sigma)[16:-12, 14:-14] for sigma in (1, 2.5))
    return min(
        float(np.diff(fine, 2, axis).std() / (np.diff(coarse, 2, axis).std() + 1e-6))
        for axis in (0, 1)
    )


def _around(box: Box, pixels: Pixels) -> Pixels:
    x, y, width, height = box
    return pixels[max(y - height, 0) : y + 2 * height, max(x - width, 0) : x + 2 * width].copy()
