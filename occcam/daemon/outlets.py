"""Everywhere that an event goes: hooks, the socket, the broker and standard output."""

from collections.abc import Callable
from dataclasses import dataclass

from occcam.control.protocol import Message
from occcam.core.events import Event, Kind
from occcam.daemon.hooks import Hooks
from occcam.daemon.mqtt import Publisher
from occcam.daemon.server import Server


@dataclass
class Outlets:
    """`tell` prints an event. Only a live source has a `server` and a `broker`."""

    station: str
    tell: Callable[[Message], None]
    discreet: bool
    """Whether the output is kept where `remove` cannot erase it, and so must hold no visit."""
    hooks: Hooks
    server: Server | None = None
    broker: Publisher | None = None

    def announce(self, event: Event) -> None:
        """Send the event everywhere. A `frame` event is only printed."""
        if event.kind != Kind.FRAME:
            fields = self._fields(event)
            self.hooks.fire(fields)
            if self.server:
                self.server.publish(fields)
            if self.broker:
                self.broker.tell(fields)
        self.print(event)

    def print(self, event: Event) -> None:
        if not (self.discreet and event.details.keys() & {"visit", "name", "faces"}):
            self.tell(self._fields(event))

    def show(self, status: Callable[[], Message]) -> None:
        """Give the broker the daemon's status, which is worked out only if there is one."""
        if self.broker:
            self.broker.show(status())

    def _fields(self, event: Event) -> Message:
        return event.as_json() | {"station": self.station}
