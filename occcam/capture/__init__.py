"""Cameras, streams, clips and pictures, as frames."""
