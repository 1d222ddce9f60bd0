"""Print the tables of docs/accuracy.md, or check occcam against its committed baseline.

    python benchmarks/accuracy.py DATA [--check | --update]

DATA holds train/, eval/, video/ and models/, as docs/accuracy.md describes.
"""

import argparse
import functools
import json
import os
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

import cv2
import numpy as np
from clips import clip_figures
from disguises import cropped, disguised
from peers import PUBLISHED_THRESHOLD, SFACE, YuNetSFace, baselines
from small_faces import WIDTHS, found_when_small
from tables import percent, print_table

from occcam.capture.pictures import read_picture
from occcam.cli.output import progress
from occcam.core.settings import Settings
from occcam.recognition.calibration import Scores, chosen
from occcam.recognition.model import built_in
from occcam.recognition.paper import LAYOUTS, PaperModel, PaperSettings
from occcam.training.evaluate import Answer, outcomes, split
from occcam.training.manifest import read_manifest
from occcam.training.methods import DefaultMethod, PaperMethod, cropper
from occcam.training.occluders import dress
from occcam.verifier.sface import Verifier

BASELINE = Path(__file__).with_name("accuracy.json")
SETS = ("caltech", "cmu", "mfr2", "yale-b")
SMALL = ("caltech", "clear"), ("cmu", "clear"), ("cmu", "sunglasses"), ("mfr2", "mask")
ERROR_RATE = Settings().error_rate
HIDES = {"sunglasses": "eyes", "scarf": "mouth", "mask": "mouth"}
LESS_IS_BETTER = ("strangers_named", "named_as_the_one", "wrong", "seconds")
SLACK = 0.025  # another processor rounds differently, which moves a probe or two


class Nearest:
    """A method that describes each picture by a vector."""

    calibrated = False

    def __init__(self, describe):
        self._describe, self._gallery = describe, []

    def enroll(self, pixels):
        if (vector := self._describe(pixels)) is not None:
            self._gallery.append(vector)
        return vector is not None

    def answer(self, pixels):
        if (vector := self._describe(pixels)) is None:
            return None
        cosines = 1 - np.square(np.array(self._gallery) - vector).sum(axis=1) / 2  # of unit vectors
        return Answer(Scores.raw(cosines))


def remembering(function):
    """Several methods share one alignment of each picture."""
    answers = {}

    def remembered(pixels):
        key = hash(pixels.tobytes())
        return answers[key] if key in answers else answers.setdefault(key, function(pixels))

    return remembered


def others(data, crop):
    """The peer, the paper's presets and its baselines, by name, as makers of methods."""
    studio = [
        read_picture(each.path)
        for name in ("london", "canada")
        for each in read_manifest(data / "train" / name / "manifest.csv")
    ]
    bare = [crop(pixels) for pixels in studio]
    examples = [(face, None) for face in bare]
    for seed, pixels in enumerate(studio[:70]):
        kind, band = [("sunglasses", (0.25, 0.46)), ("scarf", (0.62, 1))][seed % 2]
        if (face := crop(dress(pixels, kind, seed))) is not None:
            examples.append((face, band))
    makers = {"YuNet + SFace": functools.partial(Nearest, remembering(YuNetSFace(data / "models")))}
    for preset in LAYOUTS:
        makers[preset] = functools.partial(
            PaperMethod, PaperModel.fit(examples, preset, PaperSettings()), crop
        )
    return makers | {
        name: functools.partial(Nearest, each) for name, each in baselines(crop, bare).items()
    }


def figures(outcome):
    result = outcome.as_json(ERROR_RATE)
    answered = [(a, truth) for a, truth in zip(outcome.answers, outcome.truths, strict=True) if a]
    if outcome.calibrated:
        alone = [
            answer.nameable
            and chosen(Scores(*np.array(answer.scores)[:, [entry]]).levelled(), ERROR_RATE) == 0
            for answer, truth in answered
            for entry in range(len(answer.scores.values))
            if entry != truth
        ]
        result["named_as_the_one"] = round(float(np.mean(alone)), 5)
        result["covered"] = round(
            np.mean([_covered_rightly(a, outcome.condition) for a in outcome.answers]), 4
        )
    else:
        strangers = [
            np.delete(a.scores.values, truth).max() > PUBLISHED_THRESHOLD for a, truth in answered
        ]
        result["strangers_named"] = np.mean(strangers)
    return result


def _covered_rightly(answer, condition):
    if answer is None:
        return False
    return HIDES[condition] in answer.covered if condition in HIDES else not answer.covered


def by_lightness(sets, results, crop):
    """Errors in thirds of each set's people, by the lightness of their enrolled cheeks."""
    tallies = defaultdict(list)
    for name in SETS:
        gallery, _ = split(sets[name])
        faces = [cv2.cvtColor(crop(read_picture(each.path)), cv2.COLOR_BGR2LAB) for each in gallery]
        lightness = np.array(
            [np.median(face[52:66, np.r_[20:36, 60:76], 0]) / 2.55 for face in faces]
        )
        thirds = lightness.argsort().argsort() * 3 // len(gallery)
        for outcome in results[name]:
            for answer, truth in zip(outcome.answers, outcome.truths, strict=True):
                final = answer.scores.levelled() if answer else np.zeros(0)
                absent = answer and chosen(answer.scores.without(truth).levelled(), ERROR_RATE)
                tallies[thirds[truth]].append(
                    (
                        lightness[truth],
                        bool(answer) and final.argmax() == truth,
                        bool(answer and answer.nameable) and chosen(final, ERROR_RATE) == truth,
                        absent is not None,
                        _covered_rightly(answer, outcome.condition),
                    )
                )
    for third, label in enumerate(("Darkest", "Middle", "Lightest")):
        lightness, *shares = np.mean(tallies[third], axis=0)
        yield [
            label,
            len(tallies[third]),
            f"{lightness:.0f}",
            *(percent(each, 1) for each in shares),
        ]


def worse_than_baseline(measured):
    for key, old in json.loads(BASELINE.read_text()).items():
        new = measured[key]
        if (
            new > old + SLACK * (old > 0) + 0.003
            if key.endswith(LESS_IS_BETTER)
            else new < old - 2 * SLACK
        ):
            yield f"{key}: {new}, where the baseline is {old}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--check", action="store_true", help="exit 1 if worse than the baseline")
    parser.add_argument("--update", action="store_true", help="write the baseline")
    options = parser.parse_args()
    data, model, crop = options.data, built_in()[0], remembering(cropper(aligned=False))
    ours = {
        "occcam": functools.partial(DefaultMethod, model),
        "With verifier": functools.partial(DefaultMethod, model, Verifier(data / "models" / SFACE)),
    }
    makers = dict(ours)
    if not options.check:
        makers |= {"Mask off": functools.partial(DefaultMethod, model, masked=False)} | others(
            data, crop
        )

    sets = {name: read_manifest(data / "eval" / name / "manifest.csv") for name in SETS}
    with tempfile.TemporaryDirectory() as folder:
        everyone = [entry for entries in sets.values() for entry in split(entries)[0]]
        gallery, probes = split(sets["caltech"])
        probes = disguised(probes, data / "eval/mask-cutouts", Path(folder))
        sets["disguised"] = everyone + probes
        sets["cropped"] = cropped(gallery + split(sets["cmu"])[0] + probes, Path(folder))
        results = {
            method: {
                name: list(outcomes(make(), entries, progress)) for name, entries in sets.items()
            }
            for method, make in makers.items()
        }
    table = {
        method: {
            f"{name} {each.condition}": figures(each) for name in sets for each in by_set[name]
        }
        for method, by_set in results.items()
    }
    clips = {method: clip_figures(data, verifier=method != "occcam") for method in ours}
    measured = {
        f"{method}: {row}: {key}": value
        for method in ours
        for row, values in (table[method] | clips[method]).items()
        for key, value in values.items()
        if isinstance(value, float)
    }
    if options.check:
        worse = list(worse_than_baseline(measured))
        print("\n".join(worse) or f"Accuracy holds on {len(measured)} figures.")
        sys.exit(bool(worse))
    if options.update:
        BASELINE.write_text(json.dumps(measured, indent=0) + "\n")
    print_tables(table, clips)
    print_table(
        ["Third", "Probes", "Mean L*", "Rank-1", "Named", "Strangers named", "`covered` right"],
        by_lightness(sets, results["occcam"], crop),
    )
    print_table(
        ["Probes", "Count", *(f"{width} pixels" for width in WIDTHS)],
        (
            [f"{name} {kind}", *found_when_small([e for e in sets[name] if e.condition == kind])]
            for name, kind in SMALL
        ),
    )


def print_tables(table, clips):
    own, verified, peer = table["occcam"], table["With verifier"], table["YuNet + SFace"]

    def ranks(cell):
        return " / ".join(percent(cell[key]) for key in ("rank1", "verified"))

    def names(cell):
        return [
            percent(cell["named"]),
            percent(cell["strangers_named"], 1),
            percent(cell["named_as_the_one"], 2),
        ]

    print_table(
        ["Probes", "Count", *table],
        ([row, own[row]["probes"], *(ranks(each[row]) for each in table.values())] for row in own),
    )
    columns = ["Named", "Strangers, all enrolled", "Strangers, one enrolled"]
    print_table(
        [
            "Probes",
            "Found",
            "`covered` right",
            *columns,
            *(f"Verifier: {each.lower()}" for each in columns),
            "SFace: strangers",
        ],
        (
            [
                row,
                percent(own[row]["found"]),
                percent(own[row]["covered"]),
                *names(own[row]),
                *names(verified[row]),
                percent(peer[row]["strangers_named"]),
            ]
            for row in own
        ),
    )
    print_table(
        ["Clips", "Frames named", "Slowest name (s)", "Frames with a wrong name"],
        (
            [
                f"{method}, {row}",
                percent(each["named"]),
                f"{each['seconds']:.2f}",
                percent(each["wrong"], 1),
            ]
            for method, rows in clips.items()
            for row, each in rows.items()
        ),
    )


if __name__ == "__main__":
    main()
