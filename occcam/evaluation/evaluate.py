"""Measuring a method on a manifest."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

import numpy as np

from occcam.capture.pictures import read_picture
from occcam.core.errors import OcccamError
from occcam.core.results import Array, Pixels
from occcam.evaluation.manifest import Entry
from occcam.evaluation.progress import Progress
from occcam.recognition.decision import Decision

PROBE_COLUMNS = (
    *("path", "person", "condition", "own_score", "closest", "score"),
    *("threshold", "verdict", "name", "reason", "covered"),
)
_IMPOSTOR_PAIRS = 1000


class Answer(NamedTuple):
    """What a method makes of a probe."""

    scores: Array
    """Against each enrolled picture; higher is more alike."""
    decide: Callable[[Array], Decision] | None = None
    """From the scores of any gallery. None for a method that only ranks."""
    covered: tuple[str, ...] = ()


class Method(Protocol):
    gives_names: bool

    def enroll(self, pixels: Pixels) -> bool:
        """Add the picture to the gallery, if it has a face."""

    def answer(self, pixels: Pixels) -> Answer | None:
        """None if the picture has no face."""


class Probe(NamedTuple):
    entry: Entry
    answer: Answer | None
    own: int | None
    """Its person's place in the gallery; none if their picture is missing or has no face."""
    listed: bool
    """Whether the manifest gives its person a gallery picture."""

    @property
    def own_score(self) -> float:
        """Minus infinity if either picture has no face."""
        return self.answer.scores[self.own] if self.answer and self.own is not None else -np.inf

    @property
    def other_scores(self) -> Array:
        """Against the gallery without its own person, to which it is a stranger."""
        if not self.answer:
            return np.empty(0)
        return np.delete(self.answer.scores, [] if self.own is None else [self.own])

    @property
    def ranks_first(self) -> bool:
        return bool(self.answer and self.answer.scores.argmax() == self.own)

    @property
    def is_named(self) -> bool:
        return self.own is not None and self._named(as_stranger=False) == self.own

    @property
    def is_named_as_stranger(self) -> bool:
        return self._named(as_stranger=True) is not None

    def _named(self, *, as_stranger: bool) -> int | None:
        if not (self.answer and self.answer.decide):
            return None
        return self.answer.decide(self.other_scores if as_stranger else self.answer.scores).entry


@dataclass(frozen=True)
class Outcome:
    """One condition's probes."""

    condition: str
    probes: list[Probe]
    gallery: list[str]
    gives_names: bool

    def pairs(self) -> tuple[Array, Array]:
        """The scores of the true pairs, and of all the others."""
        true = np.array([probe.own_score for probe in self.probes if probe.listed])
        return true, np.concatenate([probe.other_scores for probe in self.probes])

    def as_json(self) -> dict[str, Any]:
        probes, (true, others) = self.probes, self.pairs()
        verified = named = strangers = None
        if len(others) >= _IMPOSTOR_PAIRS:
            bar = np.sort(others)[-1 - len(others) // _IMPOSTOR_PAIRS]
            verified = _share((true > bar).sum(), len(true))
        if self.gives_names:
            named = _share(sum(probe.is_named for probe in probes), len(true))
            strangers = _share(sum(probe.is_named_as_stranger for probe in probes), len(probes))
        return {
            "condition": self.condition,
            "probes": len(probes),
            "found": _share(sum(bool(probe.answer) for probe in probes), len(probes)),
            "rank1": _share(sum(probe.ranks_first for probe in probes), len(true)),
            "verified": verified,
            "named": named,
            "strangers_named": strangers,
        }

    def rows(self) -> Iterator[dict[str, str | float | None]]:
        """For each probe, those of `PROBE_COLUMNS` that it has."""
        for probe in self.probes:
            entry, answer = probe.entry, probe.answer
            row: dict[str, str | float | None]
            row = {"path": str(entry.path), "person": entry.person, "condition": self.condition}
            if not answer:
                yield row | {"reason": "no face was found"}
                continue
            row["own_score"] = None if probe.own is None else round(float(probe.own_score), 3)
            row["closest"] = self.gallery[answer.scores.argmax()]
            row["score"] = round(float(answer.scores.max()), 3)
            row["covered"] = " ".join(answer.covered)
            if answer.decide:
                verdict, named, threshold, reason = answer.decide(answer.scores)
                row |= {
                    "threshold": round(threshold, 3),
                    "verdict": verdict.value,
                    "reason": reason,
                }
                row["name"] = None if named is None else self.gallery[named]
            yield row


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
    """Enrol the gallery, and answer the probes of each condition in turn."""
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
    places = {person: place for place, person in enumerate(enrolled)}
    listed = {entry.person for entry in gallery}
    for condition in dict.fromkeys(entry.condition for entry in probes):
        some = progress([entry for entry in probes if entry.condition == condition], condition)
        answered = [
            Probe(
                it, method.answer(read_picture(it.path)), places.get(it.person), it.person in listed
            )
            for it in some
        ]
        yield Outcome(condition, answered, enrolled, method.gives_names)


def _share(count: float, total: int) -> float | None:
    return round(float(count / total), 4) if total else None
