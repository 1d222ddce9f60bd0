"""From the people being followed to visits, the lock and their events."""

from occcam.core.events import Event, Update
from occcam.core.records import IN_USE
from occcam.presence.lock import Checkpoint
from occcam.presence.presence import Presence

__all__ = ["IN_USE", "Checkpoint", "Event", "Presence", "Update"]
