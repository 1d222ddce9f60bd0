"""Streaming from a network camera.

HTTP is never left to FFmpeg, which would follow redirects and playlists to any host. MJPEG is
split here too, so that skipped frames stay undecoded.
"""

import os
import re
import threading
import urllib.request as web
from contextlib import closing, suppress
from functools import partial
from http.client import HTTPException, HTTPResponse, InvalidURL
from typing import Any
from urllib.error import HTTPError
from urllib.parse import quote, unquote, urlsplit

from occcam.capture import native
from occcam.capture.faults import Lost
from occcam.capture.receiver import Connection
from occcam.core.errors import OcccamError
from occcam.core.settings import without_credentials

TIMEOUT = 6.0
MAX_JPEG = 32 << 20
_ENDLESS = 10**9  # some cameras give a stream such a length
_LENGTH = re.compile(rb"content-length:\s*(\d{1,12})", re.IGNORECASE)


class Stream:
    """No message quotes a library's own, which may hold the URL and so a password."""

    mode = None

    def __init__(self, url: str) -> None:
        self.address, self.name = url, without_credentials(url)
        try:
            self._url = urlsplit(url)
            valid = self._url.hostname and self._url.port != 0
        except ValueError:
            valid = False
        if not valid or self._url.scheme not in ("http", "https", "rtsp", "rtsps"):
            raise OcccamError(
                f"{self.name} is not an http or rtsp URL; check it, and write a / ? or # "
                "in a password as %2F, %3F or %23"
            )

    def connect(self) -> Connection:
        if self._url.scheme.startswith("rtsp"):
            yield from self._decoded(self._url.geturl())
        try:
            with closing(self._request()) as response:
                if response.headers.get_content_maintype() == "image":
                    raise self._lost("gives a single picture", "use the URL of its stream")
                yield from self._parts(response) if _is_mjpeg(response) else self._piped(response)
        except HTTPError as error:
            error.close()
            if error.code in (401, 403):
                raise self._lost("refuses the login", "check the user and password") from None
            raise self._lost(f"answers with HTTP status {error.code}") from None
        except (InvalidURL, ValueError, HTTPException, OSError) as error:
            cause = getattr(getattr(error, "reason", error), "strerror", None)
            raise self._lost(f"does not answer ({cause or 'no reply'})") from None

    def _request(self) -> HTTPResponse:
        bare = self._url._replace(netloc=self._url.netloc.rpartition("@")[2])
        address = quote(bare.geturl(), safe="%/:=&?~#+!$,;'@()*[]")
        logins = web.HTTPPasswordMgrWithDefaultRealm()
        if self._url.username is not None:
            password = unquote(self._url.password or "")
            logins.add_password(None, bare.netloc, unquote(self._url.username), password)
        opener = web.build_opener(
            web.ProxyHandler({}),
            _SameHostRedirects(),
            web.HTTPDigestAuthHandler(logins),
            web.HTTPBasicAuthHandler(logins),
        )
        response: HTTPResponse = opener.open(address, timeout=TIMEOUT)
        return response

    def _parts(self, response: HTTPResponse) -> Connection:
        """Cameras get boundaries wrong, so a part is known by its length or by JPEG's markers."""
        length, jpeg = 0, bytearray()
        while line := response.readline(1 << 16):
            if jpeg or line.startswith(b"\xff\xd8"):
                jpeg += line
                if re.search(rb"\xff\xd9\0*(\r?\n)*(--[ -~]*\r?\n)?\Z", line[-256:]):
                    yield partial(bytes, jpeg)
                    jpeg = bytearray()
                elif len(jpeg) > MAX_JPEG:
                    raise self._too_large()
            elif found := _LENGTH.match(line):
                length = int(found[1])
            elif length > MAX_JPEG:
                raise self._too_large()
            elif length and line.isspace():
                yield partial(bytes, response.read(length))
                length = 0
            else:
                yield None
        raise self._lost("ended its stream")

    def _piped(self, response: HTTPResponse) -> Connection:
        if response.peek(7).startswith(b"#EXTM3U"):
            raise self._lost("is a playlist", "use the camera's MJPEG or RTSP URL")
        if response.length is not None and response.length < _ENDLESS:
            raise self._lost("is a page or a recording", "use a live stream, or download it")
        outlet, inlet = os.pipe()
        threading.Thread(target=_pour, args=[response, inlet], daemon=True).start()
        with os.fdopen(outlet, "rb"):
            yield from self._decoded(f"pipe:{outlet}")

    def _decoded(self, location: str) -> Connection:
        capture = native.open_with_ffmpeg(location, timeout=TIMEOUT)
        try:
            if not capture.isOpened():
                raise self._lost("gives no video")
            native.check_size(native.size_of(capture), self.name, Lost)
            while capture.grab():
                yield lambda: capture.retrieve()[1]
            raise self._lost("ended its stream")
        finally:
            capture.release()

    def _too_large(self) -> Lost:
        return self._lost(f"sends frames of over {MAX_JPEG >> 20} MB", "use a smaller size")

    def _lost(self, cause: str, fix: str = "check the camera and its URL") -> Lost:
        return Lost(f"{self.name} {cause}; {fix}")


def _is_mjpeg(response: HTTPResponse) -> bool:
    kind = response.headers.get_content_maintype()
    return kind == "multipart" or response.peek(4).lstrip().startswith(b"--")


def _pour(response: HTTPResponse, inlet: int) -> None:
    """Until either end closes. A response that another thread has closed fails in odd ways."""
    with suppress(Exception), os.fdopen(inlet, "wb") as pipe:
        while chunk := response.read1(1 << 16):
            pipe.write(chunk)
            pipe.flush()


class _SameHostRedirects(web.HTTPRedirectHandler):
    def redirect_request(self, request: web.Request, *details: Any) -> web.Request | None:
        if urlsplit(details[-1]).hostname != urlsplit(request.full_url).hostname:
            return None
        return super().redirect_request(request, *details)
