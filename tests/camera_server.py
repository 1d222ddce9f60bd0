"""A network camera on the loopback interface, which can be made to misbehave."""

import base64
import hashlib
import itertools
import re
import ssl
import threading
import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import cv2
import numpy as np

BASIC = 'Basic realm="camera"'
DIGEST = 'Digest realm="a, b", qop="auth-int, auth"'


def filmed(pixels, count=7):
    """JPEGs of one scene, each with its own sensor noise."""
    noise = np.random.default_rng(0).integers(0, 4, (count, *pixels.shape), np.uint8)
    return [cv2.imencode(".jpg", cv2.add(pixels, grain))[1].tobytes() for grain in noise]


def with_length(jpeg):
    header = b"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: %d\r\n\r\n" % len(jpeg)
    return header + jpeg + b"\r\n"


class CameraServer(ThreadingHTTPServer):
    """Serves `jpegs` round and round as MJPEG. Change its attributes at any time."""

    def __init__(self, pixels, *, rate=30, login=None, certificate=None):
        """`certificate` is a PEM file with its key, for https."""
        super().__init__(("127.0.0.1", 0), _Handler)
        self.rate, self.login, self.scheme = rate, login, "https" if certificate else "http"
        if certificate:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(certificate)
            self.socket = context.wrap_socket(self.socket, server_side=True)
        self.challenges = ["Basic"]
        """The logins on offer: Basic, or the name of a Digest algorithm."""
        self.logins_used = set()
        self.chunked = False
        self.snapshots = False
        """Gives one picture for each request."""
        self.part = with_length
        self.content_type = "multipart/x-mixed-replace; boundary=frame"
        self.redirect = None
        self.stalled = False
        """Stops in the middle of a frame, and keeps the connection open."""
        self.unplugged = False
        """Ends every connection at once."""
        self.connections = self.sent = 0
        self.viewers = set()
        self.show(pixels)
        threading.Thread(target=self.serve_forever, args=[0.05], daemon=True).start()

    @property
    def url(self):
        login = f"{self.login}@" if self.login else ""
        return f"{self.scheme}://{login}127.0.0.1:{self.server_port}/video"

    def show(self, pixels):
        self.jpegs = filmed(pixels)

    def freeze(self):
        self.jpegs = self.jpegs[:1]

    def drop(self):
        """End the present connections, and take new ones."""
        self.viewers.clear()

    def __exit__(self, *_):
        self.drop()
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        camera = self.server
        camera.connections += 1
        if camera.login and not self.is_logged_in(camera):
            self.send_response(401)
            for kind in camera.challenges:
                digest = f'{DIGEST}, nonce="{kind}!", algorithm={kind}'
                self.send_header("WWW-Authenticate", BASIC if kind == "Basic" else digest)
            self.end_headers()
        elif camera.redirect and self.path == "/video":
            self.answer(302, "Location", camera.redirect)
        elif camera.snapshots:
            camera.sent += 1
            self.answer(200, "Content-Type", "image/jpeg")
            self.wfile.write(camera.jpegs[camera.sent % len(camera.jpegs)])
        elif not camera.unplugged:
            camera.viewers.add(self)
            with suppress(OSError):
                self.answer(200, "Content-Type", camera.content_type)
                self.film(camera)
            camera.viewers.discard(self)

    def is_logged_in(self, camera):
        """RFC 7617 and RFC 7616."""
        given = self.headers["Authorization"] or ""
        fields = dict(re.findall(r'(\w+)="?([^",]*)', given))
        kind = fields.get("algorithm", "Basic")
        if not given or kind not in camera.challenges:
            return False
        camera.logins_used.add(kind)
        if kind == "Basic":
            return given == f"Basic {base64.b64encode(camera.login.encode()).decode()}"

        def digest(*parts):
            return hashlib.new(kind.replace("-", ""), ":".join(parts).encode()).hexdigest()

        user, _, password = camera.login.partition(":")
        secret, request = digest(user, "a, b", password), digest("GET", self.path)
        proof = digest(secret, f"{kind}!", fields["nc"], fields["cnonce"], "auth", request)
        return fields["response"] == proof

    def answer(self, status, *header):
        self.send_response(status)
        if self.server.chunked:
            self.send_header("Transfer-Encoding", "chunked")
        self.send_header(*header)
        self.end_headers()

    def film(self, camera):
        due = time.monotonic()
        for index in itertools.count():
            jpegs = camera.jpegs
            part = camera.part(jpegs[index % len(jpegs)])
            if camera.chunked:
                part = b"%x\r\n%s\r\n" % (len(part), part)
            if camera.stalled:
                self.wfile.write(part[: len(part) // 2])
                part = part[len(part) // 2 :]
                while camera.stalled and self in camera.viewers:
                    time.sleep(0.05)
            if camera.unplugged or self not in camera.viewers:
                return
            self.wfile.write(part)
            camera.sent += 1
            due = max(due + 1 / camera.rate, time.monotonic())
            time.sleep(max(due - time.monotonic(), 0))

    def log_message(self, *_):
        pass
