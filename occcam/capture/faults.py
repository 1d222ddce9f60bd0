"""The ways in which a live source fails to show anything. Each message has the cause and fix."""

from occcam.core.errors import OcccamError
from occcam.core.events import Kind


class Fault(OcccamError):
    state: Kind


class Lost(Fault):
    state = Kind.CAMERA_LOST


class Busy(Fault):
    state = Kind.CAMERA_BUSY


class Dark(Fault):
    state = Kind.CAMERA_DARK
