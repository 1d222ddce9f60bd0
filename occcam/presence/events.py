"""What presence tells the world, and what it tells the log."""

from dataclasses import dataclass, field
from typing import Any

from occcam.records import Change
from occcam.times import iso


@dataclass(frozen=True, slots=True)
class Event:
    kind: str
    time: float
    details: dict[str, Any] = field(default_factory=dict)
    """The other JSON fields: for a visit's event, at least `visit` and `name`."""

    def as_json(self) -> dict[str, Any]:
        return {"event": self.kind, "time": iso(self.time), **self.details}


@dataclass(slots=True)
class Update:
    events: list[Event] = field(default_factory=list)
    changes: list[Change] = field(default_factory=list)
