"""Frames to aligned faces."""
