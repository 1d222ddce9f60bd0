"""The daemon's socket. Each client has a thread, so that none can hold up the loop."""

import fcntl
import os
import select
import socket
import threading
import time
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Protocol

from occcam.control import client, frames, protocol
from occcam.control.protocol import Message
from occcam.core.errors import OcccamError
from occcam.core.results import Face, Frame

MAX_CLIENTS = 256
MAX_UNREAD_EVENTS = 1000
REQUEST_WAIT_S = 5.0
LAST_WAIT_S = 0.2


class Controls(Protocol):
    """What clients may ask of the daemon, from any thread."""

    def status(self) -> Message: ...
    def pause(self, seconds: float | None) -> None: ...
    def resume(self) -> None: ...
    def shows(self, source: str | None) -> bool: ...


@contextmanager
def sole_daemon() -> Iterator[str]:
    """Hold the lock that makes this the user's one daemon, and give the path for its socket."""
    try:
        protocol.folder().mkdir(0o700, parents=True, exist_ok=True)
        protocol.folder().chmod(0o700)
    except OSError as error:
        raise OcccamError(
            f"cannot use {protocol.folder()} ({error.strerror}); "
            "set XDG_RUNTIME_DIR to a folder of your own"
        ) from None
    with protocol.private_folder() as folder:
        # Not the folder itself, which the store locks where it is also the data folder.
        lock = os.open(f"{folder}/daemon.lock", os.O_RDWR | os.O_CREAT, 0o600)
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            if "pid" in client.status():  # an earlier release, which takes another lock
                raise BlockingIOError
        except BlockingIOError:
            other = client.status()
            who = f"as process {other['pid']}, on {other['source']}" if "pid" in other else "here"
            raise OcccamError(
                f"the daemon is already running {who}; use `occcam watch` or `occcam events`, "
                "or stop it first (`systemctl --user stop occcam`)"
            ) from None
        else:
            yield f"{folder}/socket"
        finally:
            os.close(lock)


class Server:
    """Answers clients from `start` on. The loop hands it events and frames, and never waits."""

    def __init__(self, path: str) -> None:
        self._path = Path(path)
        self._free_slots = threading.Semaphore(MAX_CLIENTS)
        self._new_event, self._new_frame = threading.Condition(), threading.Condition()
        self._inboxes: dict[socket.socket, deque[Message]] = {}
        self._newest: tuple[Frame, list[Face]] | None = None
        self._viewed_at = -1.0
        self._path.unlink(missing_ok=True)  # left by a crash
        self._listener = socket.socket(socket.AF_UNIX)
        self._listener.bind(path)
        self._path.chmod(0o600)
        self._listener.listen(MAX_CLIENTS)

    def start(self, controls: Controls) -> None:
        self._controls = controls
        threading.Thread(target=self._accept, daemon=True).start()

    @property
    def viewed(self) -> bool:
        """Whether some client is taking frames."""
        return time.monotonic() - self._viewed_at < 1

    def publish(self, event: Message) -> None:
        """Queue an event for every client that follows them."""
        with self._new_event:
            for inbox in self._inboxes.values():
                inbox.append(event)
            self._new_event.notify_all()

    def show(self, frame: Frame, faces: list[Face]) -> None:
        """Offer the newest frame. A client that is still busy with an earlier one skips it."""
        with self._new_frame:
            self._newest = frame, faces
            self._new_frame.notify_all()

    def close(self) -> None:
        """Give those who listen a moment to get the last events."""
        deadline = time.monotonic() + LAST_WAIT_S
        while any(self._inboxes.copy().values()) and time.monotonic() < deadline:
            time.sleep(0.01)
        self._path.unlink(missing_ok=True)
        self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()

    def _accept(self) -> None:
        with suppress(OSError):  # closed
            while True:
                connection, _ = self._listener.accept()
                if self._free_slots.acquire(blocking=False):
                    threading.Thread(target=self._serve, args=[connection], daemon=True).start()
                    continue
                with connection, suppress(OSError):
                    refusal = f"the daemon has {MAX_CLIENTS} clients already; close some"
                    connection.sendall(protocol.encode({"error": refusal}))

    def _serve(self, connection: socket.socket) -> None:
        with suppress(OSError, EOFError), connection, connection.makefile("rb") as stream:
            try:
                connection.settimeout(REQUEST_WAIT_S)
                request = protocol.receive(stream, protocol.MAX_REQUEST_BYTES)
                connection.settimeout(None)
                self._answer(request, connection)
            except ValueError as error:
                connection.sendall(protocol.encode({"error": str(error)}))
            finally:
                self._free_slots.release()

    def _answer(self, request: Message, connection: socket.socket) -> None:
        match request.get("command"), request.get("seconds"), request.get("source"):
            case "events", _, _:
                return self._send_events(connection)
            case "frames", _, str() | None as source:
                return self._send_frames(connection, source)
            case "pause", None, _:
                self._controls.pause(None)
            case "pause", int() | float() as seconds, _ if 0 < seconds <= protocol.MAX_PAUSE_S:
                self._controls.pause(seconds)
            case "pause", _, _:
                raise ValueError("a pause must last more than 0 seconds, and at most a year")
            case "resume", _, _:
                self._controls.resume()
            case command, _, _ if command != "status":
                raise ValueError("`command` must be status, events, frames, pause or resume")
        return connection.sendall(protocol.encode(self._controls.status()))

    def _send_events(self, connection: socket.socket) -> None:
        inbox: deque[Message] = deque(maxlen=MAX_UNREAD_EVENTS)
        hang_up = select.poll()
        hang_up.register(connection, select.POLLHUP)
        with self._new_event:
            self._inboxes[connection] = inbox
        try:
            while not hang_up.poll(0):
                with self._new_event:
                    self._new_event.wait_for(lambda: inbox, timeout=2)
                while inbox:
                    connection.sendall(protocol.encode(inbox[0]))
                    if len(inbox) == inbox.maxlen:
                        raise ValueError("events were lost as they were not read; read faster")
                    inbox.popleft()
        finally:
            with self._new_event:
                del self._inboxes[connection]

    def _send_frames(self, connection: socket.socket, source: str | None) -> None:
        shown = self._controls.shows(source)
        connection.sendall(protocol.encode(self._controls.status() | {"shown": shown}))
        sent = self._newest
        while shown:
            self._viewed_at = time.monotonic()
            with self._new_frame:
                if self._newest is sent:
                    self._new_frame.wait(0.4)
                before, sent = sent, self._newest
            if sent and sent is not before:
                for part in frames.pack(*sent):
                    connection.sendall(part)
            else:
                connection.sendall(protocol.encode(self._controls.status()))
