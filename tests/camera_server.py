"""A network camera on the loopback interface, which can be made to misbehave."""

import base64
import itertools
import threading
import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import cv2
import numpy as np


def filmed(pixels, count=7):
    """JPEGs of one scene, each with its own sensor noise."""
    noise = np.random.default_rng(0).integers(0, 4, (count, *pixels.shape), np.uint8)
    return [cv2.imencode(".jpg", cv2.add(pixels, grain))[1].tobytes() for grain in noise]


def with_length(jpeg):
    header = b"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: %d\r\n\r\n" % len(jpeg)
    return header + jpeg + b"\r\n"


class CameraServer(ThreadingHTTPServer):
    """Serves `jpegs` round and round as MJPEG. Change its attributes at any time."""

    def __init__(self, pixels, *, rate=30, login=None):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.rate, self.login = rate, login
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
        return f"http://{login}127.0.0.1:{self.server_port}/video"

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
        login = camera.login and f"Basic {base64.b64encode(camera.login.encode()).decode()}"
        if login and self.headers["Authorization"] != login:
            self.answer(401, "WWW-Authenticate", 'Basic realm="camera"')
        elif camera.redirect and self.path == "/video":
            self.answer(302, "Location", camera.redirect)
        elif not camera.unplugged:
            camera.viewers.add(self)
            with suppress(ConnectionError):
                self.answer(200, "Content-Type", camera.content_type)
                self.film(camera)
            camera.viewers.discard(self)

    def answer(self, status, *header):
        self.send_response(status)
        self.send_header(*header)
        self.end_headers()

    def film(self, camera):
        due = time.monotonic()
        for index in itertools.count():
            jpegs = camera.jpegs
            part = camera.part(jpegs[index % len(jpegs)])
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
