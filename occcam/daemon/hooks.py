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
from occcam.core.secrets import redacted

MAX_RUNNING = 16
"""How often one hook may run at once. One that hangs must not fill the machine."""
LAST_WAIT_S = 0.2

logger = logging.getLogger(__name__)


class Hooks:
    """Hooks start in the order of their events, and run side by side.

    `discreet` is for a standard error that is kept, as the journal is. A hook's output may name
    somebody, so it is discarded. A complaint would date a visit, so each is made only once and
    names the program in place of the event.
    """

    def __init__(
        self,
        commands: Mapping[str, list[str]],
        timeout: float,
        *,
        environment: Callable[[], dict[str, str]] = os.environ.copy,
        discreet: bool = False,
    ) -> None:
        self._commands, self._timeout = commands, timeout
        self._environment, self._discreet = environment, discreet
        self._complaints: set[str] = set()
        self._events: SimpleQueue[Message | None] = SimpleQueue()
        self._running: dict[subprocess.Popen[bytes], str] = {}
        self._starter = threading.Thread(target=self._start_all, daemon=True)
        self._starter.start()

    def fire(self, event: Message) -> None:
        """Have the event's hook started, if it has one."""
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
        deadline = time.monotonic() + LAST_WAIT_S
        self._events.put(None)
        self._starter.join(LAST_WAIT_S)
        for process in self._running.copy():
            _finish(process, deadline - time.monotonic())

    def _start_all(self) -> None:
        # The daemon's standard output carries only events.
        output = subprocess.DEVNULL if self._discreet else 2
        while event := self._events.get():
            kind = event["event"]
            if list(self._running.copy().values()).count(kind) >= MAX_RUNNING:
                self._complain(kind, f"was skipped: it is running {MAX_RUNNING} times")
                continue
            # As UTF-8, since the locale's own encoding may lack the name's letters.
            name = os.fsdecode((event.get("name") or "").encode())
            own = {"OCCCAM_EVENT": kind, "OCCCAM_NAME": name}
            try:
                process = subprocess.Popen(
                    self._commands[kind],
                    env=self._environment() | own,
                    stdin=subprocess.PIPE,
                    stdout=output,
                    stderr=output,
                    start_new_session=True,
                )
            except (OSError, UnicodeError) as error:
                cause = getattr(error, "strerror", "the locale lacks some of its letters")
                fault = f"cannot start {self._program(kind)} ({cause})"
                self._complain(kind, f"{fault}; correct it in the settings")
                continue
            self._running[process] = kind
            threading.Thread(target=self._attend, args=[process, event], daemon=True).start()

    def _attend(self, process: subprocess.Popen[bytes], event: Message) -> None:
        assert process.stdin
        with suppress(BrokenPipeError), process.stdin:  # an event always fits in the pipe
            process.stdin.write(json.dumps(event).encode() + b"\n")
        if not _finish(process, self._timeout):
            fault = f"was stopped after {self._timeout:g} s; raise hook_timeout if it needs longer"
            self._complain(event["event"], fault)
        elif process.returncode:
            self._complain(event["event"], f"failed with status {process.returncode}")
        del self._running[process]

    def _program(self, kind: str) -> str:
        """The program's name for a message. A whole command typed as one word is cut short."""
        program, *arguments = self._commands[kind][0].split()
        return redacted(program) + (" ..." if arguments else "")

    def _complain(self, kind: str, fault: str) -> None:
        if not self._discreet:
            logger.warning("the %s hook %s", kind, fault)
        elif (complaint := f"a hook ({self._program(kind)}) {fault}") not in self._complaints:
            self._complaints.add(complaint)
            logger.warning("%s", complaint)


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
