"""A PostgreSQL connection that gives up on a server which has stopped answering.

libpq's own timeouts cover connecting and a broken network. They miss a frozen server or proxy,
whose kernel goes on acknowledging every packet.
"""

import time
from collections.abc import Generator, Iterator
from contextlib import contextmanager
from typing import Any

import psycopg

from occcam.store.database import PATIENCE_S


class ImpatientConnection(psycopg.Connection[Any]):
    silence_s = 1.5 * PATIENCE_S
    """The longest wait for the server's next byte, which may itself be waiting for a lock."""

    @contextmanager
    def patient(self, silence_s: float) -> Iterator[None]:
        """Wait this long within the block."""
        self.silence_s = silence_s
        try:
            yield
        finally:
            del self.silence_s

    def wait(self, gen: Any, *arguments: Any, **options: Any) -> Any:
        return super().wait(self._timed(gen), *arguments, **options)

    def _timed(self, operation: Generator[Any, Any, Any]) -> Generator[Any, Any, Any]:
        """Pass on psycopg's exchange: it yields what to wait for, and is sent what is ready.

        Ten times a second it is sent that nothing is.
        """
        try:
            awaited, heard_at = next(operation), time.monotonic()
            while True:
                if ready := (yield awaited):
                    heard_at = time.monotonic()
                elif time.monotonic() - heard_at > self.silence_s:
                    self.pgconn.finish()
                    raise psycopg.OperationalError(f"no answer in {self.silence_s:g} s")
                awaited = operation.send(ready)
        except StopIteration as end:
            return end.value
