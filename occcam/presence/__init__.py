"""Recognised faces to visits and events."""
