"""Aligned faces to masks and matches."""
