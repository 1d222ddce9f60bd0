"""Choosing the picture to enrol: from a camera, a clip, a file or a folder."""
