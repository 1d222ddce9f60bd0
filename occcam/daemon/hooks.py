"""Running the user's programs on events, away from the loop."""

import json
import logging
import os
import signal
import subprocess
import threading
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from queue import SimpleQueue

from occcam.control.protocol import Message

MAX_RUNNING = 16
"""Of one hook, so that one that hangs can neither fill the machine nor crowd out the others."""
LAST_CHANCE = 0.2

log = logging.getLogger(__name__)


class Hooks:
    """Hooks start in the order of their events, and run side by side."""

    def __init__(self, commands: Mapping[str, list[str]], timeout: float) -> None:
        self._commands, self._timeout = commands, timeout
        self._events: SimpleQueue[Message | None] = SimpleQueue()
        self._running: dict[subprocess.Popen[bytes], str] = {}
        self._starter = threading.Thread(target=self._start_all, daemon=True)
        self._starter.start()

    def fire(self, event: Message) -> None:
        if event["event"] in self._commands:
            self._events.put(event)

    def wait(self, give_up: Callable[[], bool]) -> None:
        """Take no more events, and let the hooks run to their end or their time limit."""
        self._events.put(None)
        self._starter.join()
        while self._running and not give_up():
            time.sleep(0.01)

    def close(self) -> None:
        """End the hooks that still run, since nothing would hold them to their time limit."""
        deadline = time.monotonic() + LAST_CHANCE
        self._events.put(None)
        self._starter.join(LAST_CHANCE)
        for process in self._running.copy():
            _finish(process, deadline - time.monotonic())

    def _start_all(self) -> None:
        while event := self._events.get():
            kind = event["event"]
            if list(self._running.copy().values()).count(kind) >= MAX_RUNNING:
                log.warning("the %s hook was skipped: it is running %d times", kind, MAX_RUNNING)
                continue
            try:
                process = subprocess.Popen(
                    self._commands[kind],
                    env=os.environ | {"OCCCAM_EVENT": kind, "OCCCAM_NAME": event.get("name") or ""},
                    stdin=subprocess.PIPE,
                    stdout=2,  # standard output carries only events
                    start_new_session=True,
                )
            except OSError as error:
                log.warning(
                    "the %s hook cannot start %s (%s); correct it in the settings",
                    *(kind, self._commands[kind][0], error.strerror),
                )
                continue
            self._running[process] = kind
            threading.Thread(target=self._attend, args=[process, event], daemon=True).start()

    def _attend(self, process: subprocess.Popen[bytes], event: Message) -> None:
        assert process.stdin
        with suppress(BrokenPipeError), process.stdin:  # an event always fits in the pipe
            process.stdin.write(json.dumps(event).encode() + b"\n")
        if not _finish(process, self._timeout):
            log.warning(
                "the %s hook was stopped after %g s; raise hook_timeout if it needs longer",
                *(event["event"], self._timeout),
            )
        elif process.returncode:
            log.warning("the %s hook failed with status %d", event["event"], process.returncode)
        del self._running[process]


def _finish(process: subprocess.Popen[bytes], patience: float) -> bool:
    """Whether it ended in time. If not, it is killed with all that it started."""
    try:
        process.wait(max(patience, 0))
    except subprocess.TimeoutExpired:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, signal.SIGKILL)
            process.wait()
        return False
    return True
