"""The gallery and the log, in SQLite."""

from occcam.store.people import Store
from occcam.store.writer import LogWriter

__all__ = ["LogWriter", "Store"]
