"""What many tests share: the real command, two public-domain portraits, and clips of them."""

import json
import subprocess
import sys
from functools import cache
from pathlib import Path

import cv2
import numpy as np

OCCCAM = str(Path(sys.executable).with_name("occcam"))


def occcam(*arguments, status=0, **options):
    """Run the installed command, and check its exit status."""
    done = subprocess.run(
        [OCCCAM, *map(str, arguments)], capture_output=True, text=True, timeout=300, **options
    )
    assert done.returncode == status, done.stderr
    return done


def json_lines(text):
    return [json.loads(line) for line in text.splitlines()]


@cache
def portrait(who):
    """Grace Hopper ("grace") or Eileen Collins ("eileen"), in BGR."""
    if who == "grace":
        from matplotlib.cbook import get_sample_data

        return cv2.imread(str(get_sample_data("grace_hopper.jpg", asfileobj=False)))
    from skimage.data import astronaut

    return cv2.resize(astronaut()[:256, 100:356, ::-1], (512, 512), interpolation=cv2.INTER_CUBIC)


def scene(*people, size_wh=(640, 480)):
    """A grey room with portraits in it, each as (pixels, centre x, centre y, scale, degrees)."""
    frame = np.full((size_wh[1], size_wh[0], 3), 110, np.uint8)
    for pixels, x, y, scale, degrees in people:
        centre = (pixels.shape[1] / 2, pixels.shape[0] / 2)
        matrix = cv2.getRotationMatrix2D(centre, degrees, scale)
        matrix[:, 2] += np.subtract((x, y), centre)
        cv2.warpAffine(pixels, matrix, size_wh, frame, borderMode=cv2.BORDER_TRANSPARENT)
    return frame


def swaying(pixels, count):
    """Frames of one person moving gently at the desk."""
    for index in range(count):
        yield scene((pixels, 320 + 15 * np.sin(index / 9), 250, 0.7, 4 * np.sin(index / 13)))


def write_clip(path, frames, fps=10):
    frames = list(frames)
    writer = cv2.VideoWriter(
        str(path), cv2.VideoWriter.fourcc(*"MJPG"), fps, frames[0].shape[1::-1]
    )
    for frame in frames:
        writer.write(frame)
    writer.release()
    return path


def mask_of(strips):
    """A face's mask, from a string of 0 and 1 for each strip."""
    return np.array([[mark == "1" for mark in strip] for strip in strips]).T
