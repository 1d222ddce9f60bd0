"""The gallery and the log, in SQLite."""
