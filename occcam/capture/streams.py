"""Streaming from a network camera. MJPEG is read here, so that skipped frames stay undecoded."""

import re
import urllib.request as web
from contextlib import closing
from functools import partial
from http.client import HTTPException, HTTPResponse, InvalidURL
from typing import Any
from urllib.error import HTTPError
from urllib.parse import quote, unquote, urlsplit

import cv2

from occcam.capture import native
from occcam.capture.faults import Lost
from occcam.capture.receiver import Connection
from occcam.errors import OcccamError
from occcam.settings import without_credentials

TIMEOUT = 6.0
MAX_JPEG = 32 << 20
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
        if self._url.scheme.startswith("http"):
            try:
                with closing(self._request()) as response:
                    if response.headers.get_content_maintype() == "image":
                        raise self._lost("gives a single picture", "use the URL of its stream")
                    if _is_mjpeg(response):
                        yield from self._parts(response)
            except HTTPError as error:
                error.close()
                if error.code in (401, 403):
                    raise self._lost("refuses the login", "check the user and password") from None
                raise self._lost(f"answers with HTTP status {error.code}") from None
            except (InvalidURL, ValueError, HTTPException, OSError) as error:
                cause = getattr(getattr(error, "reason", error), "strerror", None)
                raise self._lost(f"does not answer ({cause or 'no reply'})") from None
        yield from self._decoded_by_ffmpeg()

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

    def _decoded_by_ffmpeg(self) -> Connection:
        capture = native.open_with_ffmpeg(self._url.geturl(), timeout=TIMEOUT)
        try:
            if not capture.isOpened():
                raise self._lost("gives no video")
            if self._url.scheme.startswith("http") and capture.get(cv2.CAP_PROP_FRAME_COUNT) > 1:
                raise self._lost("is a recording", "download it and give the file")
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


class _SameHostRedirects(web.HTTPRedirectHandler):
    def redirect_request(self, request: web.Request, *details: Any) -> web.Request | None:
        if urlsplit(details[-1]).hostname != urlsplit(request.full_url).hostname:
            return None
        return super().redirect_request(request, *details)
