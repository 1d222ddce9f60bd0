"""The bytes of an HTTP stream that pile up in its socket while the reader sleeps."""

import fcntl
import socket
import sys
import termios

import requests

BUFFER_BYTES = 2 << 20
"""Bytes that the socket can hold before the camera has to wait."""


class Backlog:
    """A second handle on a response's socket, to measure and skip what waits in it."""

    def __init__(self, response: requests.Response) -> None:
        body = response.raw
        self._socket = None if body.closed else socket.socket(fileno=socket.dup(body.fileno()))
        # TLS and chunks must be read in order to stay in step.
        self._skippable = response.url.startswith("http:") and not body.chunked
        if self._socket:
            # Linux grows the buffer to fit this mark, and far beyond the cap on SO_RCVBUF.
            for mark in (BUFFER_BYTES, 1):
                self._socket.setsockopt(socket.SOL_SOCKET, socket.SO_RCVLOWAT, mark)

    @property
    def size(self) -> int:
        if not self._socket:
            return 0
        return int.from_bytes(fcntl.ioctl(self._socket, termios.FIONREAD, bytes(4)), sys.byteorder)

    def discard(self, keep: int) -> bool:
        """Drop all but the last bytes, with no copy (tcp(7), MSG_TRUNC). Says whether it did."""
        if not self._socket or not self._skippable or (excess := self.size - keep) <= 0:
            return False
        self._socket.recv(excess, socket.MSG_TRUNC)
        return True

    def close(self) -> None:
        if self._socket:
            self._socket.close()
