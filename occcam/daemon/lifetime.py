"""The process's dealings with whoever runs it: stop signals, and systemd's notifications."""

import os
import signal
import socket
import time
from contextlib import suppress
from typing import NoReturn

EXIT_TIME = 1.5


class Lifetime:
    """SIGTERM, SIGHUP and Ctrl-C exit at once until `ready`, and after that set `ending`."""

    def __init__(self) -> None:
        self.ending = self._ready = False
        # Taken out of the environment, which hooks inherit.
        self._address = os.environ.pop("NOTIFY_SOCKET", "")
        os.environ.pop("WATCHDOG_PID", None)
        self._watchdog = int(os.environ.pop("WATCHDOG_USEC", None) or 0) / 1e6
        self._next_beat = 0.0
        signal.signal(signal.SIGALRM, self.exit)
        signal.signal(signal.SIGTERM, self._end)
        signal.signal(signal.SIGINT, self._end)
        if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # as under nohup
            signal.signal(signal.SIGHUP, self._end)

    @property
    def is_service(self) -> bool:
        return bool(self._address)

    def ready(self) -> None:
        self._ready = True
        self.notify("READY=1")

    def beat(self) -> None:
        """Call from the loop, so that systemd restarts a daemon whose loop hangs."""
        if self._watchdog and time.monotonic() > self._next_beat:
            self._next_beat = time.monotonic() + self._watchdog / 4
            self.notify("WATCHDOG=1")

    def notify(self, message: str) -> None:
        """See sd_notify(3)."""
        if self.is_service:
            address = "\0" + self._address[1:] if self._address[0] == "@" else self._address
            with suppress(OSError), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager:
                manager.sendto(message.encode(), socket.MSG_DONTWAIT, address)

    def extend(self) -> None:
        """Once ending, exit in EXIT_TIME whatever blocks, such as a pipe that nobody reads."""
        if self.ending:
            signal.setitimer(signal.ITIMER_REAL, EXIT_TIME)

    def exit(self, *_: object) -> NoReturn:
        """Skip Python's teardown, which aborts if a stalled read in OpenCV returns meanwhile."""
        os._exit(0)

    def _end(self, *_: object) -> None:
        if not self._ready:
            self.exit()
        if not self.ending:
            self.ending = True
            self.notify("STOPPING=1")
            self.extend()
