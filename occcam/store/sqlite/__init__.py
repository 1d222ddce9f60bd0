"""A SQLite file, which may be on a full disk or a network disk, or be moved while it is open."""

from occcam.store.sqlite.file import File

__all__ = ["File"]
