"""Names along real clips, each person enrolled from one other clip or picture."""

from functools import cache
from typing import NamedTuple

import numpy as np
from costs import OCCCAM, cost, new_home

from occcam import Recognizer
from occcam.capture.clips import Clip
from occcam.core.results import Frame
from occcam.evaluation.manifest import read_manifest

SFACE = "models/face_recognition_sface_2021dec_int8bq.onnx"
TURNING = "video/head-pose-face-detection-female.gif"


class Shot(NamedTuple):
    """Frames of one person."""

    person: str
    frames: list
    rate: float


class Seen(NamedTuple):
    """What became of a shot, frame by frame."""

    right: np.ndarray
    wrong: np.ndarray
    tracks: set


@cache
def shot(path, person):
    clip = Clip(path)
    return Shot(person, [each.pixels for each in clip], clip.rate)


@cache
def cast(data, folder):
    """A set's portraits by name, as `occcam enroll --source` picks them, and its other clips."""
    entries = read_manifest(data / folder / "manifest.csv")
    portraits = {e.person: portrait(data, e.path) for e in entries if e.condition == "enroll"}
    return portraits, [shot(e.path, e.person) for e in entries if e.condition != "enroll"]


@cache
def portrait(data, clip):
    with new_home(data):
        cost(OCCCAM, "enroll", "Subject", "--source", clip)
        with Recognizer.open() as recognizer:
            return recognizer.gallery.portrait("Subject")


@cache
def network(data):
    return Recognizer(verifier=data / SFACE).gallery.snapshot.network


def knowing(data, portraits, *, verifier):
    recognizer = Recognizer(verifier=verifier and network(data))
    for name, pixels in portraits.items():
        recognizer.enroll(name, pixels, twin=True)
    return recognizer


def watch(recognizer, shots, **configs):
    """Show the shots as one video, cut together."""
    video = recognizer.video(recording=True, **configs)
    now = 0
    for person, frames, rate in shots:
        names, tracks = [], set()
        for pixels in frames:
            _, faces, subjects = video.analyse(Frame(pixels, now := now + 1 / rate))
            names.append({face.name for face in faces} - {None})
            tracks |= {each.track for each in subjects if each.name == person}
        right, wrong = np.array([(person in each, bool(each - {person})) for each in names]).T
        yield Seen(right, wrong, tracks)


def to_and_fro(data):
    person, frames, rate = shot(data / "video/moods.mp4", "Subject")
    return Shot(person, frames + frames[::-1], rate)


def clip_figures(data, *, verifier):
    """For each trial: the share of frames named, the slowest name, and wrong names."""
    signers, signing = cast(data, "video")
    office, blinking = cast(data, "video/zju")
    halves = [dict(list(office.items())[start::2]) for start in (0, 1)]
    trials = {
        "four signers, all enrolled": ([signers], signing),
        "four signers, each enrolled alone": ([dict([each]) for each in signers.items()], signing),
        "ZJU, each half of ten enrolled": (halves, blinking),
        "a turning head": ([{"T": portrait(data, data / TURNING)}], [shot(data / TURNING, "T")]),
        "moods, forward and back": (
            [{"Subject": portrait(data, data / "video/moods.mp4")}],
            [to_and_fro(data)],
        ),
    }
    figures = {}
    for label, (galleries, shots) in trials.items():
        known, wrong = [], []
        for portraits in galleries:
            recognizer = knowing(data, portraits, verifier=verifier)
            for each in shots:
                (seen,) = watch(recognizer, [each])
                wrong.append(seen.wrong)
                known += [(seen.right, each.rate)] if each.person in portraits else []
        figures[label] = {
            "named": round(np.concatenate([right for right, _ in known]).mean(), 4),
            "seconds": round(max(np.append(r, True).argmax() / rate for r, rate in known), 2),
            "wrong": round(np.concatenate(wrong).mean(), 4),
        }
    return figures
