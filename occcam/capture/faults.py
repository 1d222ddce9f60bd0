"""The ways in which a live source fails to show anything. Each message has the cause and fix."""

from occcam.core.errors import OcccamError


class Fault(OcccamError):
    state: str


class Lost(Fault):
    state = "camera-lost"


class Busy(Fault):
    state = "camera-busy"


class Dark(Fault):
    state = "camera-dark"
