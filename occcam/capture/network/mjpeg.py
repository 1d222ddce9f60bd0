"""Finding the newest whole picture in a stream of JPEGs, without reading those before it."""

from occcam.capture.frames import segments

START, END = b"\xff\xd8", b"\xff\xd9"


class Splitter:
    """Cameras get boundaries and lengths wrong, so a picture is known by JPEG's own markers."""

    def __init__(self, first: bytes) -> None:
        # A picture follows the blank line after its headers or, where there are none, another
        # picture. This tells its start from that of a thumbnail inside it.
        self._before = END if first.startswith(START) else b"\n"
        self._pending = bytearray(self._before)
        self._searched = 0
        self.feed(first)

    def __len__(self) -> int:
        return len(self._pending)

    def feed(self, data: bytes) -> None:
        self._pending += data

    def restart(self) -> None:
        """Forget the picture that was begun, since some of its bytes have been skipped."""
        self._pending.clear()
        self._searched = 0

    def newest(self) -> bytes | None:
        """The last whole picture since the one that was returned before."""
        pending, limit = self._pending, len(self._pending)
        searched, self._searched = self._searched, limit
        if pending.rfind(END, max(searched - 1, 0)) < 0:
            return None
        while (found := pending.rfind(self._before + START, 0, limit)) >= 0:
            start = found + len(self._before)
            if (end := pending.find(END, max(segments(pending, start)), limit)) >= 0:
                jpeg = bytes(pending[start : end + len(END)])
                del pending[:end]
                self._searched = len(pending)
                return jpeg
            limit = start
        return None
