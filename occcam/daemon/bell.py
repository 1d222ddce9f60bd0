"""How other threads get the loop's attention."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from queue import Empty, SimpleQueue


class Bell:
    """Wakes the loop, whether it rests or waits for a frame, and tells when it has acted."""

    def __init__(self, interrupt: Callable[[], None]) -> None:
        """`interrupt` ends the loop's wait for a frame."""
        self._interrupt = interrupt
        self._rings: SimpleQueue[threading.Event] = SimpleQueue()

    def ring(self, patience: float | None = 0) -> None:
        """Wake the loop, and wait this long for it to act on whatever has changed."""
        self._rings.put(heeded := threading.Event())
        self._interrupt()
        heeded.wait(patience)

    def ring_from_signal(self) -> None:
        """Only the queue is safe to use in a signal handler."""
        self._rings.put(threading.Event())

    @contextmanager
    def heeded(self, patience: float) -> Iterator[None]:
        """For the loop: wait this long for a ring, and then act on all changes in the block."""
        rings = []
        if patience:
            with suppress(Empty):
                rings.append(self._rings.get(timeout=patience))
        while not self._rings.empty():
            rings.append(self._rings.get())
        yield
        for ring in rings:
            ring.set()
