"""What the log holds: `presence` makes these values and `store` keeps them."""

from collections.abc import Iterator
from typing import Any, NamedTuple, TypeAlias

from occcam.core.results import Mask
from occcam.core.times import iso

WATCHING = "watching"
STOPPED = "stopped"


class Person(NamedTuple):
    id: int
    name: str
    enrolled: float

    def as_json(self) -> dict[str, Any]:
        return {"name": self.name, "enrolled": iso(self.enrolled)}


class Sighting(NamedTuple):
    """How a face looked from `time` until the visit's next sighting."""

    time: float
    score: float
    covered: tuple[str, ...]
    mask: Mask

    def as_json(self) -> dict[str, Any]:
        time, score, covered, mask = self
        return {"time": iso(time), "score": round(score, 2), "covered": covered, "mask": mask}


class Visit(NamedTuple):
    """One stay. `end` is when the face was last seen, so a crash leaves no visit open."""

    number: int
    person: Person | None
    start: float
    end: float
    sightings: tuple[Sighting, ...]

    @property
    def name(self) -> str | None:
        return self.person.name if self.person else None

    def looks(self) -> Iterator[tuple[Sighting, float, float]]:
        """Each sighting, with the start and end of the part of the visit that it stands for."""
        edges = [self.start, *(sighting.time for sighting in self.sightings[1:]), self.end]
        return zip(self.sightings, edges, edges[1:], strict=False)

    def as_json(self) -> dict[str, Any]:
        return {
            "visit": self.number,
            "name": self.name,
            "start": iso(self.start),
            "end": iso(self.end),
            "sightings": [sighting.as_json() for sighting in self.sightings],
        }


class Period(NamedTuple):
    """A stretch of time in one state: watching, or the reason why not."""

    state: str
    start: float
    end: float

    def as_json(self) -> dict[str, Any]:
        return {"state": self.state, "start": iso(self.start), "end": iso(self.end)}


class Withdrawal(NamedTuple):
    """A stranger's visit turned out to be part of a known person's."""

    number: int


class Alert(NamedTuple):
    """A lock (`away`) with its reason, or an `onlooker`, and the visit that it concerns."""

    kind: str
    time: float
    visit: int | None
    reason: str | None = None


Change: TypeAlias = Visit | Period | Withdrawal
"""A visit or period replaces its earlier version. A visit's sightings are added to the old."""
