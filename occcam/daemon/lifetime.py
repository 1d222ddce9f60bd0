"""The process's dealings with whoever runs it: stop signals, and systemd's notifications."""

import os
import signal
import socket
import time
from collections.abc import Callable
from contextlib import suppress
from typing import NoReturn

EXIT_WAIT_S = 1.5


class Lifetime:
    """SIGTERM, SIGHUP and Ctrl-C exit at once until `ready`, and after that set `ending`."""

    def __init__(self) -> None:
        self.ending = self._ready = False
        self.status = 0
        self.on_end: Callable[[], None] = lambda: None
        """Called in the signal handler, so it may take no lock."""
        self._journal = os.environ.get("JOURNAL_STREAM")
        # Taken out of the environment, which hooks inherit.
        self._address = os.environ.pop("NOTIFY_SOCKET", "")
        os.environ.pop("WATCHDOG_PID", None)
        self._watchdog_s = int(os.environ.pop("WATCHDOG_USEC", None) or 0) / 1e6
        self._next_beat = 0.0
        signal.signal(signal.SIGALRM, self.exit)
        signal.signal(signal.SIGTERM, self._end)
        signal.signal(signal.SIGINT, self._end)
        if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # as under nohup
            signal.signal(signal.SIGHUP, self._end)

    @property
    def is_service(self) -> bool:
        return bool(self._address)

    def is_journal(self, descriptor: int) -> bool:
        """Whether what is written there goes to the journal. See systemd.exec(5)."""
        file = os.fstat(descriptor)
        return self._journal == f"{file.st_dev}:{file.st_ino}"

    def ready(self) -> None:
        self._ready = True
        self.notify("READY=1")

    def beat(self) -> None:
        """Call from the loop, so that systemd restarts a daemon whose loop hangs."""
        if self._watchdog_s and time.monotonic() > self._next_beat:
            self._next_beat = time.monotonic() + self._watchdog_s / 4
            self.notify("WATCHDOG=1")

    def notify(self, message: str) -> None:
        """See sd_notify(3)."""
        if self.is_service:
            address = "\0" + self._address[1:] if self._address[0] == "@" else self._address
            with suppress(OSError), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager:
                manager.sendto(message.encode(), socket.MSG_DONTWAIT, address)

    def extend(self, seconds: float = 0) -> None:
        """Once ending, exit soon after these seconds whatever blocks, such as an unread pipe."""
        if self.ending:
            signal.setitimer(signal.ITIMER_REAL, seconds + EXIT_WAIT_S)

    def fail(self) -> None:
        """End as after a stop signal, but with the status 1. Any thread may call this."""
        if not self.ending:
            self.status, self.ending = 1, True

    def exit(self, *_: object) -> NoReturn:
        """Skip Python's teardown, which aborts if a stalled read in OpenCV returns meanwhile."""
        os._exit(self.status)

    def _end(self, *_: object) -> None:
        if not self._ready:
            self.exit()
        if not self.ending:
            self.ending = True
            self.on_end()
            self.notify("STOPPING=1")
            self.extend()
