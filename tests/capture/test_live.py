import contextlib
import shutil
import socket
import subprocess
import threading
import time
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import cv2
import numpy as np
import pytest
from camera_server import CameraServer, filmed, with_length
from daemon_process import eventually
from hypothesis import given
from hypothesis import strategies as st
from support import write_clip

from occcam.capture import live, streams
from occcam.capture.clips import Clip
from occcam.capture.faults import Dark, Lost
from occcam.capture.live import Live
from occcam.capture.receiver import Receiver, clock
from occcam.core.errors import OcccamError


def grey(level, size_wh=(160, 120)):
    return np.full((size_wh[1], size_wh[0], 3), level, np.uint8)


@pytest.fixture(autouse=True)
def hasty(monkeypatch):
    for name in ("RETRY_TIME", "FREEZE_TIME", "DARK_TIME"):
        monkeypatch.setattr(live, name, 0.2)


@pytest.fixture
def server():
    with CameraServer(grey(110), rate=60) as server:
        yield server


@pytest.fixture
def camera(server):
    with contextlib.closing(Live(server.url)) as camera:
        yield camera


def fault_of(camera):
    return eventually(lambda: not camera.read() and camera.fault)


@pytest.mark.parametrize(
    "part",
    [
        with_length,
        lambda jpeg: b"--frame\r\nContent-Type: image/jpeg\r\n\r\n" + jpeg + b"\r\n",
        lambda jpeg: b"--other\nContent-type: image/jpeg\n\n" + jpeg + b"\n",
        lambda jpeg: b"--frame\r\nContent-Type: image/jpeg\r\n\r\n" + jpeg,
        lambda jpeg: b"\r\n--frame\r\ncontent-length:%d\r\nX-Time: 1\r\n\r\n" % len(jpeg) + jpeg,
        lambda jpeg: with_length(jpeg + bytes(700)),
    ],
    ids=["length", "no length", "other boundary", "no line end", "lower case", "padded"],
)
@pytest.mark.parametrize("kind", ["multipart/x-mixed-replace;boundary=frame", "text/plain"])
def test_mjpeg_is_read_in_every_dialect(server, camera, part, kind):
    server.part, server.content_type = part, kind
    for _ in range(3):
        assert abs(eventually(camera.read).pixels.mean() - 111) < 2
    assert server.connections == 1


def test_skipped_frames_are_not_decoded_and_the_newest_is_taken(server, camera, monkeypatch):
    decoded, decode = [], cv2.imdecode
    monkeypatch.setattr(cv2, "imdecode", lambda *args: decoded.append(1) or decode(*args))
    camera.first()
    server.show(grey(200))
    sent = server.sent
    eventually(lambda: server.sent > sent + 60)
    assert eventually(camera.read).pixels.mean() > 195
    assert len(decoded) == 2


def test_frames_that_are_not_due_are_not_even_fetched():
    fetched, come = [], []

    def connection():
        while True:
            time.sleep(0.002)
            come.append(1)
            yield lambda: fetched.append(1) or b"frame"

    receiver = Receiver(connection())
    assert receiver.take(clock() + 1000, timeout=0.05) is None
    before, count = len(fetched), len(come)
    eventually(lambda: len(come) > count + 20)
    assert len(fetched) == before
    assert receiver.take(clock(), timeout=30).content == b"frame"
    receiver.stop(30)
    assert not receiver.alive


def test_another_size_and_grey_carry_on(server, camera):
    camera.first()
    server.show(grey(90, (320, 200))[..., 0])
    eventually(lambda: (frame := camera.read()) and frame.pixels.shape == (200, 320, 3))
    assert server.connections == 1


def test_a_frozen_camera_stays_lost_through_reconnections(server, camera, monkeypatch):
    camera.first()
    for name in ("STALL_TIME", "START_TIME"):
        monkeypatch.setattr(live, name, 0.5)
    server.freeze()
    eventually(lambda: "frozen" in str(fault_of(camera)))
    connections = server.connections
    while server.connections < connections + 2:
        assert camera.read() is None and isinstance(camera.fault, Lost)
    server.show(grey(110))
    eventually(camera.read)
    assert camera.fault is None


@pytest.mark.parametrize("noise", [0, 8])
def test_a_shutter_is_dark_and_not_frozen(server, camera, noise):
    server.show(grey(noise))
    if not noise:
        server.freeze()
    assert isinstance(fault_of(camera), Dark)
    server.show(grey(25))  # dusk, at the very edge
    sent = server.sent
    while server.sent < sent + 60:
        assert camera.read() is None
    server.show(grey(40))
    eventually(camera.read)
    assert camera.fault is None and server.connections == 1


def test_an_infrared_camera_gives_only_its_lit_frames(server, camera, monkeypatch):
    monkeypatch.setattr(live, "DARK_TIME", 2)
    server.jpegs = [jpeg for lit in filmed(grey(110)) for jpeg in (lit, filmed(grey(0))[0])]
    for _ in range(15):  # this interval would otherwise land on the dark ones each time
        while not (frame := camera.read(4.5 / 60)):
            assert camera.fault is None
        assert frame.pixels.mean() > 100


def test_damaged_frames_are_skipped_in_silence(server, capfd):
    good = filmed(np.random.default_rng(0).integers(100, 120, (120, 160, 3), np.uint8))
    padded = [jpeg[:-2] + bytes(range(1, 99)) + jpeg[-2:] for jpeg in good]  # libjpeg warns
    halves = [jpeg[: len(jpeg) // 2] for jpeg in filmed(grey(200))]
    server.jpegs = [*halves, b"no picture", b"\xff\xd8\xff\xd9", *padded]
    with contextlib.closing(Live(server.url)) as camera:
        for _ in range(15):
            assert abs(eventually(camera.read).pixels.mean() - 111) < 3
    assert capfd.readouterr() == ("", "")


@given(st.lists(st.tuples(st.integers(0, 700), st.integers(0, 255)), max_size=6), st.integers(0, 9))
def test_no_damage_to_a_frame_is_more_than_a_fault(changes, cut):
    jpeg = bytearray(filmed(grey(110), 1)[0])
    for place, value in changes:
        jpeg[place] = value
    with contextlib.suppress(Lost):
        pixels = live.decode(bytes(jpeg[: len(jpeg) - cut // 8]), "camera")
        assert pixels is None or pixels.shape[2] == 3


def test_frames_past_the_limits_are_refused(server, camera):
    jpeg = filmed(grey(110))[0]
    size = jpeg.index(b"\xff\xc0") + 5
    server.jpegs = [jpeg[:size] + b"\x75\x30\x75\x30" + jpeg[size + 4 :]]
    assert "megapixels" in str(fault_of(camera))
    server.part = lambda _: b"--frame\r\nContent-Length: 99999999999\r\n\r\n"
    eventually(lambda: "32 MB" in str(fault_of(camera)))


def test_a_read_that_never_returns_is_left_behind(camera, monkeypatch):
    release = threading.Event()

    def stuck():
        release.wait()
        yield

    with monkeypatch.context() as patch:
        patch.setattr(live, "START_TIME", 0.1)
        patch.setattr(camera.origin, "connect", stuck)
        assert "sends no pictures" in str(fault_of(camera))
    eventually(camera.read)
    release.set()


def test_a_login_is_used_and_never_shown():
    with CameraServer(grey(110), login="ada:p@ss w/rd") as server:
        place = f"127.0.0.1:{server.server_port}/video"
        with contextlib.closing(Live(f"http://ada:p%40ss%20w%2Frd@{place}")) as camera:
            assert camera.first().pixels.shape == (120, 160, 3)
        with pytest.raises(Lost, match="refuses the login") as refusal:
            Live(f"http://ada:hunter2@{place}?key=hunter2").first()
        assert "hunter2" not in str(refusal.value)


@pytest.mark.parametrize(
    "url",
    [
        "http://ada:hunter2@127.0.0.1:{}/a b",
        "https://ada:hunter2@127.0.0.1:{}",
        "rtsp://ada:hunter2@127.0.0.1:{}/hunter2",
        "http://ada:hunter2/x@127.0.0.1:{}/",
        "http://ada:hunter2@[127.0.0.1:{}/",
        "ftp://ada:hunter2@127.0.0.1:{}/",
    ],
)
def test_no_failure_shows_a_password(url, capfd):
    with socket.socket() as deaf, pytest.raises(OcccamError) as failure:
        deaf.bind(("127.0.0.1", 0))
        Live(url.format(deaf.getsockname()[1])).first()
    assert "hunter2" not in str(failure.value)
    assert capfd.readouterr() == ("", "")


def test_neither_a_proxy_nor_a_redirect_leads_to_another_host(server, camera, monkeypatch):
    with CameraServer(grey(110)) as other:
        monkeypatch.setenv("http_proxy", f"http://127.0.0.1:{other.server_port}")
        monkeypatch.setenv("no_proxy", "")
        server.redirect = "/moved"
        camera.first()
        server.redirect = f"http://localhost:{other.server_port}/video"
        server.drop()
        eventually(lambda: "302" in str(fault_of(camera)))
        assert other.connections == 0


def test_a_snapshot_url_is_named_as_such(server, camera):
    server.content_type = "image/jpeg"
    assert "single picture" in str(fault_of(camera))


@pytest.mark.skipif(not shutil.which("ffmpeg"), reason="needs ffmpeg")
def test_other_streams_are_decoded_by_ffmpeg(server, camera, monkeypatch):
    monkeypatch.setattr(streams, "TIMEOUT", 30)
    monkeypatch.setattr(live, "START_TIME", 60)
    film = "ffmpeg -v error -f lavfi -i testsrc=size=160x120:duration=12 -f mpegts -"
    video = subprocess.run(film.split(), capture_output=True, check=True).stdout
    server.jpegs = [video[start : start + 3760] for start in range(0, len(video), 3760)]
    server.part, server.content_type = bytes, "video/mp2t"
    assert camera.first().pixels.shape == (120, 160, 3)
    assert server.connections == 1  # a second one, FFmpeg's own, could be redirected
    camera.close()
    eventually(lambda: not server.viewers)
    camera.first()
    server.unplugged = True
    assert isinstance(fault_of(camera), Lost)


HLS = "#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\n{}.ts\n#EXT-X-ENDLIST\n"
CONCAT = "ffconcat version 1.0\nfile {}\n"


@pytest.mark.parametrize(("playlist", "cause"), [(HLS, "is a playlist"), (CONCAT, "no video")])
def test_a_playlist_leads_to_no_other_server(server, camera, tmp_path, playlist, cause):
    with CameraServer(grey(110)) as other:
        text = playlist.format(other.url).encode()
        server.jpegs, server.part, server.content_type = [text + b"#" * 2**20], bytes, "video/mp2t"
        assert cause in str(fault_of(camera))
        for name in ("list.m3u8", "list.mp4"):
            (tmp_path / name).write_bytes(text)
            with pytest.raises(OcccamError, match="not a video"):
                Clip(tmp_path / name)
        assert other.connections == 0


def test_the_url_of_a_recording_is_named_as_such(tmp_path):
    write_clip(tmp_path / "clip.avi", [grey(110)] * 3)
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path)
    with HTTPServer(("127.0.0.1", 0), handler) as files:
        threading.Thread(target=files.handle_request, daemon=True).start()
        with contextlib.closing(Live(f"http://127.0.0.1:{files.server_port}/clip.avi")) as camera:
            assert "recording" in str(fault_of(camera))
