"""Recognised faces to visits and events."""

from occcam.core.events import Event, Update
from occcam.presence.presence import Presence

__all__ = ["Event", "Presence", "Update"]
