"""Measuring a model on a manifest."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

import numpy as np

from occcam.capture.pictures import read_picture
from occcam.core.errors import OcccamError
from occcam.core.results import Array, Pixels
from occcam.recognition.calibration import Scores, chosen
from occcam.training.manifest import Entry
from occcam.training.progress import Progress

_IMPOSTOR_PAIRS = 1000


class Answer(NamedTuple):
    """What a method makes of a probe."""

    scores: Scores
    nameable: bool = False
    """Whether enough of the face is in view for a name."""
    covered: tuple[str, ...] = ()


class Method(Protocol):
    calibrated: bool

    def enroll(self, pixels: Pixels) -> bool:
        """Add the picture to the gallery, if it has a face."""

    def answer(self, pixels: Pixels) -> Answer | None: ...


@dataclass(frozen=True)
class Outcome:
    """One condition's probes. A probe in which no face was found has no answer."""

    condition: str
    answers: list[Answer | None]
    truths: list[int | None]
    """Each probe's own gallery entry; none if that is missing or has no face."""
    listed: list[bool]
    """Whether the manifest gives each probe's person a gallery picture."""
    calibrated: bool

    def pairs(self) -> tuple[Array, Array]:
        """The scores of the true pairs, with minus infinity for a miss, and of all the others."""
        true, others = [], [np.empty(0)]
        for answer, truth, listed in zip(self.answers, self.truths, self.listed, strict=True):
            scores = answer and (
                answer.scores.levelled() if self.calibrated else answer.scores.values
            )
            if listed:
                true.append(-np.inf if scores is None or truth is None else scores[truth])
            if scores is not None:
                others.append(scores if truth is None else np.delete(scores, truth))
        return np.array(true), np.concatenate(others)

    def as_json(self, error_rate: float) -> dict[str, Any]:
        true, others = self.pairs()
        found = [(a, truth) for a, truth in zip(self.answers, self.truths, strict=True) if a]
        first = sum(answer.scores.values.argmax() == truth for answer, truth in found)
        verified = named = strangers = None
        if len(others) >= _IMPOSTOR_PAIRS:
            bar = np.sort(others)[-1 - len(others) // _IMPOSTOR_PAIRS]
            verified = _share((true > bar).sum(), len(true))
        if self.calibrated:
            nameable = [(answer.scores, truth) for answer, truth in found if answer.nameable]
            right = [
                truth is not None and chosen(scores.levelled(), error_rate) == truth
                for scores, truth in nameable
            ]
            absent = (
                scores if truth is None else scores.without(truth) for scores, truth in nameable
            )
            wrong = [chosen(scores.levelled(), error_rate) is not None for scores in absent]
            named, strangers = _share(sum(right), len(true)), _share(sum(wrong), len(self.answers))
        return {
            "condition": self.condition,
            "probes": len(self.answers),
            "found": _share(len(found), len(self.answers)),
            "rank1": _share(first, len(true)),
            "verified": verified,
            "named": named,
            "strangers_named": strangers,
        }


def split(entries: Sequence[Entry]) -> tuple[list[Entry], list[Entry]]:
    """The gallery pictures and the probes."""
    gallery = [entry for entry in entries if entry.condition == "enroll"]
    probes = [entry for entry in entries if entry.condition != "enroll"]
    if not (gallery and probes):
        raise OcccamError(
            "the manifest needs pictures with the condition enroll, and probes with any other"
        )
    person, count = Counter(entry.person for entry in gallery).most_common(1)[0]
    if count > 1:
        raise OcccamError(f"{person} has {count} pictures with the condition enroll; keep one")
    return gallery, probes


def outcomes(method: Method, entries: Sequence[Entry], progress: Progress) -> Iterator[Outcome]:
    gallery, probes = split(entries)
    enrolled = [
        entry.person
        for entry in progress(gallery, "Enrolling")
        if method.enroll(read_picture(entry.path))
    ]
    if not enrolled:
        raise OcccamError(
            "no gallery picture has a face; for tight crops and a paper preset, pass --aligned"
        )
    index = {person: place for place, person in enumerate(enrolled)}
    listed = {entry.person for entry in gallery}
    for condition in dict.fromkeys(entry.condition for entry in probes):
        some = [entry for entry in probes if entry.condition == condition]
        answers = [method.answer(read_picture(entry.path)) for entry in progress(some, condition)]
        yield Outcome(
            condition,
            answers,
            [index.get(e.person) for e in some],
            [e.person in listed for e in some],
            method.calibrated,
        )


def _share(count: float, total: int) -> float | None:
    return round(float(count / total), 4) if total else None
