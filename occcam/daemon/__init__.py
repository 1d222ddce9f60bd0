"""The loop, its socket, its hooks and its service."""
