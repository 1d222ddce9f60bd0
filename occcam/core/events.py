"""What occcam tells the world, and what it tells the log."""

from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any

from occcam.core.records import Change
from occcam.core.times import iso


class Kind(StrEnum):
    """Every kind of event. All but `FRAME` can have a hook."""

    ARRIVED = "arrived"
    IDENTIFIED = "identified"
    OCCLUSION = "occlusion"
    LEFT = "left"
    AWAY_SOON = "away-soon"
    AWAY = "away"
    BACK = "back"
    ONLOOKER = "onlooker"
    CAMERA_BUSY = "camera-busy"
    CAMERA_DARK = "camera-dark"
    CAMERA_LOST = "camera-lost"
    CAMERA_BACK = "camera-back"
    PAUSED = "paused"
    RESUMED = "resumed"
    STOPPED = "stopped"
    FRAME = "frame"


@dataclass(frozen=True, slots=True)
class Event:
    """Something that happened, as hooks and other programs are told of it."""

    kind: str
    time: float
    details: dict[str, Any] = field(default_factory=dict)
    """The other JSON fields: for a visit's event, at least `visit` and `name`."""

    def as_json(self) -> dict[str, Any]:
        return {"event": self.kind, "time": iso(self.time), **self.details}


@dataclass(slots=True)
class Update:
    """What one step of `presence` gives: events to tell, and changes to write to the log."""

    events: list[Event] = field(default_factory=list)
    changes: list[Change] = field(default_factory=list)
