"""Measuring a model on manifests of pictures."""
