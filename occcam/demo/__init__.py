"""A short made-up film, through the real pipeline, presence and log."""
