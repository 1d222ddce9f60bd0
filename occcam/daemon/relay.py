"""Standard output and error that never hold up whoever writes to them."""

import os
import select
import threading
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

MAX_LINES = 2000
"""So many lines wait for a stopped terminal or a full pipe. Beyond that the oldest are dropped."""
MAX_LINE_BYTES = 16_384
LAST_WAIT_S = 0.5


@contextmanager
def relayed(descriptor: int, on_hang_up: Callable[[], None] = lambda: None) -> Iterator[None]:
    """Put a pipe that is always drained in the descriptor's place.

    That also covers native libraries and hooks, which write to the descriptor itself.
    """
    target, (outlet, inlet) = os.dup(descriptor), os.pipe()
    os.dup2(inlet, descriptor)
    os.close(inlet)
    lines: deque[bytes] = deque(maxlen=MAX_LINES)
    news = threading.Condition()

    def keep(line: bytes) -> None:
        with news:
            lines.append(line)
            news.notify()

    def take() -> bytes:
        with news:
            news.wait_for(lambda: lines)
            return lines.popleft()

    def drain() -> None:
        with os.fdopen(outlet, "rb") as pipe:
            while line := pipe.readline(MAX_LINE_BYTES):
                keep(line)
        keep(b"")

    def deliver() -> None:
        while line := take():
            with suppress(OSError):  # such as a full disk, which must not stop the watching
                try:
                    _write(target, line)
                except BrokenPipeError:
                    on_hang_up()
        os.close(target)

    threading.Thread(target=drain, name="drain", daemon=True).start()
    (courier := threading.Thread(target=deliver, name="deliver", daemon=True)).start()
    try:
        yield
    finally:
        os.dup2(target, descriptor)
        courier.join(LAST_WAIT_S)


def _write(descriptor: int, data: bytes) -> None:
    while data:
        select.select([], [descriptor], [])  # another program may have made it non-blocking
        data = data[os.write(descriptor, data) :]
