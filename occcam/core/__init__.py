"""Typed values, events, errors, names, times, settings and paths, which every part may use."""
