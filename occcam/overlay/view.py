"""The former name of `canvas.Overlay`."""

from occcam.overlay.canvas import Overlay

View = Overlay
