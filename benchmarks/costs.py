"""Measuring real processes, each in a home of its own, and making clips for them."""

import itertools
import os
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple
from unittest.mock import patch

import cv2

from occcam.capture.clips import Clip

OCCCAM = Path(sys.executable).with_name("occcam")


class Cost(NamedTuple):
    cpu: float
    wall: float
    output: str


def cost(*command, repeats=1, env=None):
    """The quickest of some runs."""
    runs = []
    for _ in range(repeats):
        before, start = os.times(), time.monotonic()
        done = subprocess.run(
            list(map(str, command)), check=True, capture_output=True, text=True, env=env
        )
        cpu = sum(os.times()[2:4]) - sum(before[2:4])
        runs.append(Cost(cpu, time.monotonic() - start, done.stdout))
    return min(runs)


@contextmanager
def new_home(data, *, verifier=True):
    with tempfile.TemporaryDirectory() as home:
        folders = dict.fromkeys(("XDG_DATA_HOME", "XDG_CONFIG_HOME", "XDG_RUNTIME_DIR"), home)
        with patch.dict(os.environ, folders):
            if verifier:
                cost(OCCCAM, "verifier", "install", "--from", data / "models")
            yield Path(home)


def to_and_fro(path, size_wh, at_most=None):
    """A clip forward and then back, cropped about its middle to the size's shape, and scaled."""
    frames = []
    for frame in itertools.islice(Clip(path), at_most):
        height, width = frame.pixels.shape[:2]
        scale = max(size_wh[0] / width, size_wh[1] / height)
        left, top = (
            round((side - to / scale) / 2)
            for side, to in zip((width, height), size_wh, strict=True)
        )
        frames.append(cv2.resize(frame.pixels[top : height - top, left : width - left], size_wh))
    return frames + frames[::-1]


def encoded(path, frames, count, rate=30):
    """So many frames, looped, in H.264 with a sensor's noise."""
    height, width = frames[0].shape[:2]
    raw = f"-f rawvideo -pix_fmt bgr24 -s {width}x{height} -r {rate} -i -"
    h264 = "-vf noise=alls=3:allf=t -c:v libx264 -preset veryfast -pix_fmt yuv420p"
    with subprocess.Popen(
        ["ffmpeg", "-v", "error", *raw.split(), *h264.split(), path], stdin=subprocess.PIPE
    ) as ffmpeg:
        for frame in itertools.islice(itertools.cycle(frames), count):
            ffmpeg.stdin.write(frame.tobytes())
    return path
