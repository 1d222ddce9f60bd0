"""Draws a script's frames. Figures are scaled and rolled in steps, so that a cache has most."""

import math
from functools import cache, lru_cache

import cv2
import numpy as np
from working_day_cast import prop
from working_day_script import HEIGHT, WIDTH, Pose

SCALE_STEP = 1.04


class Stage:
    def __init__(self, script, data):
        self._script = script
        self._rng = rng = np.random.default_rng([script.number, 1])
        self._room = _room(script, data, rng)
        self._coat = _coat(script.seat, rng)
        self._sway_hz, self._phases = rng.uniform(0.03, 0.2, 3), rng.uniform(0, 7, 3)

    def poses(self, time):
        """Who is on the stage and where, the farthest first."""
        poses = []
        for index, figure in enumerate(self._script.figures):
            if figure.on_stage(time):
                pose = Pose(*figure.path.at(time))
                waves = pose.sway * np.sin(2 * np.pi * self._sway_hz * time + self._phases + index)
                x, y = np.add(pose[:2], waves[:2] * pose.width * (0.06, 0.025))
                poses.append((figure, pose._replace(x=x, y=y), round(waves[2] * 1.4) * 2))
        return sorted(poses, key=lambda each: (each[0].role in ("owner", "intruder"), each[1].y))

    def draw(self, time):
        script, frame = self._script, self._room.copy()
        room_gain, desk_gain, slope = script.light.at(time)
        if any(start <= time < end for start, end in script.coats):
            _paste(frame, *self._coat, 0, 0)
        for figure, pose, roll in self.poses(time):
            if figure.role == "owner" and desk_gain != room_gain:
                frame = cv2.convertScaleAbs(frame, alpha=room_gain / desk_gain)
                room_gain = desk_gain
            _draw_figure(frame, figure, pose, roll, time)
        if (room_gain, slope) != (1, 0):
            frame = cv2.multiply(frame, _lamp(round(room_gain, 2), round(slope, 2)), scale=1 / 128)
        top = self._rng.integers(HEIGHT)
        return cv2.add(frame, _noise()[top : top + HEIGHT], frame)


def _draw_figure(frame, figure, pose, roll, time):
    actor, size = figure.actor, round(math.log(pose.width, SCALE_STEP))
    pixels, mask, x, y = _sprite(actor, actor.key(time, pose.tilt, pose.pan), size, roll)
    _paste(frame, pixels, mask, pose.x - x, pose.y - y)
    for kind, start, end, across in figure.props:
        if start <= time < end:
            lowered = max(1 - min(time - start, end - time) / 0.4, 0)
            pixels, mask, x, y = _prop(kind, actor, size)
            left, top = pose.x + across * pose.width - x, pose.y + lowered * pose.width - y
            _paste(frame, pixels, mask, left, top)


@lru_cache(maxsize=400)
def _sprite(actor, key, size, roll):
    """Pixels, their mask and the face's centre. The last row is drawn out to make a body."""
    x, y, width = actor.face
    scale, cutout = SCALE_STEP**size / width, actor.cutout(key)
    method = cv2.INTER_AREA if scale < 0.7 else cv2.INTER_LINEAR
    cutout = cv2.resize(cutout, None, fx=scale, fy=scale, interpolation=method)
    x, y = x * scale, y * scale
    if roll:
        matrix = cv2.getRotationMatrix2D((x, len(cutout)), roll, 1)
        cutout = cv2.warpAffine(
            cutout, matrix, cutout.shape[1::-1], borderMode=cv2.BORDER_REPLICATE
        )
        x, y = matrix @ (x, y, 1)
    body = max(HEIGHT - len(cutout), 0) + 40
    cutout = cv2.copyMakeBorder(cutout, 0, body, 0, 0, cv2.BORDER_REPLICATE)
    return *_split(cutout), x, y


@lru_cache(maxsize=8)
def _prop(kind, actor, size):
    (pixels, (x, y)), scale = prop(kind, actor), SCALE_STEP**size / 100
    return *_split(cv2.resize(pixels, None, fx=scale, fy=scale)), x * scale, y * scale


def _split(bgra):
    return cv2.cvtColor(bgra, cv2.COLOR_BGRA2BGR), cv2.extractChannel(bgra, 3) >> 7


def _paste(frame, pixels, mask, left, top):
    left, top = round(left), round(top)
    target = frame[
        max(top, 0) : max(top + len(mask), 0), max(left, 0) : max(left + len(mask[0]), 0)
    ]
    if target.size:
        height, width = target.shape[:2]
        part = np.s_[max(-top, 0) : max(-top, 0) + height, max(-left, 0) : max(-left, 0) + width]
        cv2.copyTo(pixels[part], mask[part], target)


def _room(script, data, rng):
    """A real empty room or a drawn one, often with faces on the wall, and a chair."""
    if rng.random() < 0.3:
        real = cv2.VideoCapture(str(data / "video/one-by-one-person-detection.mp4")).read()[1]
        room = cv2.resize(real, (WIDTH, HEIGHT))
    else:
        room = _cloth(rng, rng.uniform(120, 210) + rng.uniform(-15, 15, 3), 3)
        for left, top in rng.integers(0, (WIDTH - 60, HEIGHT - 100), (rng.integers(2, 6), 2)):
            for book in range(rng.integers(1, 12)):
                colour = rng.uniform(30, 200) + rng.uniform(-30, 30, 3)
                room[top + rng.integers(15) : top + 90, left + 14 * book :][:, :13] = colour

    posters = sorted(data.glob("eval/caltech/*.jpg"))
    pictures = [script.owner.portrait(), cv2.imread(str(posters[rng.integers(len(posters))]))]
    for picture, left in zip(pictures, rng.permutation([10, WIDTH - 160]), strict=True):
        if rng.random() < 0.5:
            height, width = picture.shape[:2]
            square, top = picture[:, (width - height) // 2 :][:, :height], rng.integers(10, 120)
            room[top - 4 : top + 154, left - 4 : left + 154] = 40
            room[top : top + 150, left : left + 150] = cv2.resize(
                square, (150, 150), interpolation=cv2.INTER_AREA
            )

    x, y, width = map(round, script.seat[:3])
    chair = rng.uniform(20, 90, 3).tolist()
    cv2.ellipse(room, (x, y + 2 * width), (width, round(1.4 * width)), 0, 0, 360, chair, -1)
    if rng.random() < 0.5:  # a headrest, just where her head was
        cv2.ellipse(room, (x, y + width // 5), (width // 2, width // 2), 0, 0, 360, chair, -1)
    return cv2.GaussianBlur(room, (3, 3), 0)


def _coat(seat, rng):
    """Hung over the chair, with shoulders and a hood."""
    x, y, width = map(round, seat[:3])
    mask = np.zeros((HEIGHT, WIDTH), np.uint8)
    cv2.ellipse(
        mask, (x, y + 2 * width), (round(1.25 * width), round(1.4 * width)), 0, 0, 360, 1, -1
    )
    cv2.ellipse(mask, (x, y + width // 4), (width // 2, round(0.6 * width)), 0, 0, 360, 1, -1)
    return _cloth(rng, rng.uniform(25, 70) + rng.uniform(-10, 10, 3), 12), mask


def _cloth(rng, colour, unevenness):
    folds = cv2.resize(rng.normal(0, unevenness, (8, 30)), (WIDTH, HEIGHT), None, 0, 0, 2)
    return (colour + folds[..., None]).clip(0, 255).astype(np.uint8)


@lru_cache(maxsize=2)
def _lamp(gain, slope):
    row = (128 * gain * (1 + slope * np.linspace(-1, 1, WIDTH))).clip(0, 255).astype(np.uint8)
    return cv2.repeat(row.repeat(3).reshape(1, WIDTH, 3), HEIGHT, 1)


@cache
def _noise():
    """A sensor's noise, for two frames' height."""
    return np.random.default_rng(0).binomial(16, 0.3, (2 * HEIGHT, WIDTH, 3)).astype(np.uint8)
