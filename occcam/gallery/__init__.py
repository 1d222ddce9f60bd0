"""The enrolled people as recognition needs them: portraits in, templates out."""
