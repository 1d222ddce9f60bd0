"""Building and measuring models."""
