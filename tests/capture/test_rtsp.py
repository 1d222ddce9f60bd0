import re
import shutil
import socketserver
import struct
import subprocess
import threading
from contextlib import closing, suppress
from itertools import takewhile

import pytest
from daemon_process import eventually

from occcam.capture import live
from occcam.capture.faults import Lost
from occcam.capture.live import Live
from occcam.capture.network import stream

FILM = "ffmpeg -v error -f lavfi -i testsrc=size=160x120:duration=60 -g 10 -bf 0 -f h264 -"
DESCRIPTION = "v=0\r\ns=camera\r\nm=video 0 RTP/AVP 96\r\na=rtpmap:96 H264/90000\r\n"


class RtspCamera(socketserver.StreamRequestHandler):
    """Just enough of RFC 2326 and RFC 6184: H.264 units, whole, on the same connection."""

    def handle(self):
        with suppress(ConnectionError):
            while request := b"".join(takewhile(bytes.strip, self.rfile)).decode():
                body = DESCRIPTION if request.startswith("DESCRIBE") else ""
                sequence = re.search(r"CSeq: \d+", request)[0]
                self.wfile.write(
                    f"RTSP/1.0 200 OK\r\n{sequence}\r\nSession: 1\r\n"
                    "Transport: RTP/AVP/TCP;unicast;interleaved=0-1\r\n"
                    f"Content-Length: {len(body)}\r\n\r\n{body}".encode()
                )
                if request.startswith("PLAY"):
                    return self.play()
        return None

    def play(self):
        for index, unit in enumerate(self.server.units):
            if self.server.hang_up.wait(0.02):
                return
            packet = struct.pack(">BBHII", 0x80, 0x80 | 96, index, index * 3600, 1) + unit
            self.wfile.write(struct.pack(">cBH", b"$", 0, len(packet)) + packet)


@pytest.mark.skipif(not shutil.which("ffmpeg"), reason="needs ffmpeg")
def test_an_rtsp_camera_is_watched_lost_and_found_again(capfd, monkeypatch):
    monkeypatch.setattr(stream, "TIMEOUT_S", 30)
    monkeypatch.setattr(live, "START_S", 60)
    video = subprocess.run(FILM.split(), capture_output=True, check=True).stdout
    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), RtspCamera) as server:
        server.units, server.hang_up = re.split(b"\0\0\0?\1", video)[1:], threading.Event()
        server.daemon_threads = True
        threading.Thread(target=server.serve_forever, daemon=True).start()
        with closing(Live(f"rtsp://127.0.0.1:{server.server_address[1]}/video")) as camera:
            assert camera.first().pixels.shape == (120, 160, 3)
            server.hang_up.set()
            assert isinstance(eventually(lambda: not camera.read() and camera.fault), Lost)
            server.hang_up.clear()
            eventually(camera.read)
        server.shutdown()
    assert capfd.readouterr() == ("", "")
