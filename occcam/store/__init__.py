"""The gallery and the log: in a SQLite file, or on a PostgreSQL server that stations share."""

from occcam.store.opening import open_store
from occcam.store.store import Store
from occcam.store.writer import LogWriter

__all__ = ["LogWriter", "Store", "open_store"]
