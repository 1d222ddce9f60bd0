"""Recognising people from one picture each, even when part of the face is covered."""

__version__ = "0.2.0"
