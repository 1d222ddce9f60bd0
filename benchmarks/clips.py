"""Naming people in clips: four signers, enrolled together and each alone, and a turning head."""

import os
import subprocess
import sys
import tempfile
from contextlib import closing
from pathlib import Path
from unittest.mock import patch

import numpy as np

from occcam import Recognizer
from occcam.capture.clips import Clip
from occcam.training.evaluate import split
from occcam.training.manifest import Entry, read_manifest

OCCCAM = Path(sys.executable).with_name("occcam")


def occcam(*arguments):
    subprocess.run([OCCCAM, *arguments], check=True, capture_output=True)


def clip_figures(data, *, verifier):
    gallery, clips = split(read_manifest(data / "video/manifest.csv"))
    turning = [Entry(data / "video/head-pose-face-detection-female.gif", "Turner", "clip")]
    trials = {
        "all four enrolled": ([gallery], clips),
        "one enrolled": ([[each] for each in gallery], clips),
        "a turning head": ([turning], turning),
    }
    result = {}
    for label, (choices, shown) in trials.items():
        runs = [run for choice in choices for run in _runs(data, choice, shown, verifier)]
        known = [np.array(right) for right, _, enrolled, _ in runs if enrolled]
        rates = [rate for _, _, enrolled, rate in runs if enrolled]
        result[label] = {
            "named": round(np.concatenate(known).mean(), 4),
            "seconds": round(
                max(
                    (np.append(right, True).argmax() / rate)
                    for right, rate in zip(known, rates, strict=True)
                ),
                2,
            ),
            "wrong": round(np.concatenate([wrong for _, wrong, _, _ in runs]).mean(), 4),
        }
    return result


def _runs(data, enrolled, clips, verifier):
    """For each clip: which frames have the right name, which a wrong one, and what it is."""
    with (
        tempfile.TemporaryDirectory() as home,
        patch.dict(os.environ, XDG_DATA_HOME=home, XDG_CONFIG_HOME=home),
    ):
        if verifier:
            occcam("verifier", "install", "--from", data / "models")
        for each in enrolled:
            occcam("enroll", each.person, "--source", each.path)
        with Recognizer.open() as recognizer:
            for entry in clips:
                with closing(Clip(entry.path)) as clip:
                    video = recognizer.video(recording=True)
                    names = [{f.name for f in video.analyse(each).faces} - {None} for each in clip]
                right, wrong = zip(
                    *((entry.person in each, bool(each - {entry.person})) for each in names),
                    strict=True,
                )
                yield right, wrong, any(each.person == entry.person for each in enrolled), clip.rate
