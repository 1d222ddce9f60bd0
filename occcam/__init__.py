"""Recognise people from one picture each, even with part of the face covered."""
