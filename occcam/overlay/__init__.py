"""Drawing, and the window."""
