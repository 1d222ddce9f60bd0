import contextlib
import shutil
import subprocess
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import cv2
import numpy as np
import pytest
import simplejpeg
from camera_server import CameraServer, filmed, with_length
from daemon_process import eventually
from hypothesis import given
from hypothesis import strategies as st
from support import portrait, scene, write_clip

from occcam.capture import darkness, frames, live
from occcam.capture.clips import Clip
from occcam.capture.faults import Dark, Lost
from occcam.capture.live import Live
from occcam.capture.network import stream
from occcam.capture.receiver import Receiver, clock
from occcam.core.errors import OcccamError
from occcam.core.results import Frame


def grey(level, size_wh=(160, 120)):
    return np.full((size_wh[1], size_wh[0], 3), level, np.uint8)


@pytest.fixture(autouse=True)
def hasty(monkeypatch):
    for name in ("RETRY_S", "FREEZE_S", "DARK_INTERVAL_S"):
        monkeypatch.setattr(live, name, 0.2)
    monkeypatch.setattr(darkness, "DARK_S", 0.2)


@pytest.fixture
def server():
    with CameraServer(grey(110), rate=60) as server:
        yield server


@pytest.fixture
def camera(server):
    with contextlib.closing(Live(server.url)) as camera:
        yield camera


@pytest.fixture
def decoded(monkeypatch):
    """The shape of each picture that is decoded."""
    shapes, decode = [], simplejpeg.decode_jpeg

    def noted(*arguments, **options):
        shapes.append((pixels := decode(*arguments, **options)).shape)
        return pixels

    monkeypatch.setattr(simplejpeg, "decode_jpeg", noted)
    return shapes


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


def test_skipped_frames_are_not_decoded_and_the_newest_is_taken(server, camera, decoded):
    camera.first()
    server.show(grey(200))
    sent = server.sent
    eventually(lambda: server.sent > sent + 60)
    assert eventually(camera.read).pixels.mean() > 195
    assert len(decoded) == 2


@pytest.mark.parametrize("chunked", [False, True])
def test_a_slow_reader_gets_fresh_frames_of_a_heavy_stream(server, camera, chunked):
    texture = np.random.default_rng(0).integers(0, 60, (480, 640, 3), np.uint8)
    clips = {level: filmed(texture + level, 2) for level in (50, 150)}  # of 200 kB each
    server.chunked = chunked
    for level in (50, 150, 50):
        server.jpegs, sent = clips[level], server.sent
        while server.sent < sent + 3:
            camera.read(0.3, timeout=0.01)
        changed_at = clock()
        while not (frame := camera.read(0.3)) or frame.time < changed_at + 0.05:
            pass
        assert abs(frame.pixels.mean() - level - 31) < 3


def test_an_empty_room_is_decoded_only_to_a_thumbnail(server, camera, decoded):
    server.show(scene((portrait("grace"), 320, 250, 0.7, 0)))
    frame = eventually(lambda: camera.read(occupied=False))
    quick = frame.thumbnail(128)
    assert (frame.size_wh, decoded) == ((640, 480), [(120, 160, 1)])
    whole = frames.JpegFrame(frame._jpeg, 0)
    assert whole.pixels.shape == (480, 640, 3)
    assert cv2.absdiff(quick, whole.thumbnail(128)).max() <= 4  # or it would pass for motion


def test_a_connection_rests_until_a_frame_is_due_or_it_is_stopped():
    fetched = []

    def connect(rest):
        while True:
            fetched.append(clock())
            yield Frame(grey(0), fetched[-1])
            paced.wait()
            rest()

    paced = threading.Event()
    receiver = Receiver(connect)
    receiver.take(0.1, timeout=30)
    paced.set()
    times = [receiver.take(0.1, timeout=30).time for _ in range(4)]
    assert min(np.diff(times)) >= 0.1 and min(np.diff(fetched)) >= 0.099
    receiver.stop(30)
    assert not receiver.alive


def test_a_read_can_be_interrupted_before_or_while_it_waits(server, camera):
    camera.first()
    camera.interrupt()
    assert camera.read(timeout=600) is None
    threading.Timer(0.05, camera.interrupt).start()
    while camera.read(600, timeout=600):
        pass
    assert camera.fault is None and camera.first()


def test_identical_frames_of_an_empty_room_are_no_fault(server, camera):
    server.freeze()
    until = clock() + 4 * live.FREEZE_S
    while clock() < until:
        assert camera.read(timeout=30, occupied=False) and camera.fault is None


def test_a_frame_every_two_seconds_is_no_fault(server, camera):
    server.rate, server.chunked = 0.5, True
    for _ in range(2):
        while not camera.read(0.2):
            assert camera.fault is None
    assert server.connections == 1


def dim_room(gain=1.0):
    """Furniture at levels 3 to 18."""
    patches = np.random.default_rng(1).integers(3, 19, (6, 8, 1)).repeat(3, 2) * gain
    return cv2.resize(patches.astype(np.uint8), (160, 120), interpolation=cv2.INTER_NEAREST)


def with_face(room):
    return cv2.circle(room.copy(), (80, 60), 25, (150, 150, 150), -1)


@pytest.mark.parametrize(
    ("before", "after", "still_watching"),
    [
        (with_face(dim_room()), dim_room(), True),
        (with_face(dim_room(0.8)), dim_room(1.15), True),
        (with_face(grey(0)), grey(5), True),
        (with_face(dim_room()), grey(2), False),
        (with_face(dim_room()), grey(10), False),
        (with_face(grey(18)), grey(2), False),
        (with_face(dim_room(10)), dim_room(), False),
    ],
    ids=["left", "gain", "black", "shutter", "noisy shutter", "plain wall", "light off"],
)
def test_a_dim_room_is_told_from_a_shutter(server, camera, before, after, still_watching):
    server.show(before)
    camera.first()
    server.show(after)
    eventually(lambda: ((frame := camera.read()) and frame.pixels.max() < 40) or camera.fault)
    assert isinstance(camera.fault, Dark) != still_watching
    if still_watching and after.std() > 1:
        server.show(grey(0))
        assert isinstance(fault_of(camera), Dark)


def test_another_size_and_grey_carry_on(server, camera):
    camera.first()
    server.show(grey(90, (320, 200))[..., 0])
    eventually(lambda: (frame := camera.read()) and frame.pixels.shape == (200, 320, 3))
    assert server.connections == 1


def test_a_frozen_camera_stays_lost_through_reconnections(server, camera, monkeypatch):
    camera.first()
    for name in ("STALL_S", "START_S"):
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
    monkeypatch.setattr(darkness, "DARK_S", 2)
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
    with contextlib.suppress(ValueError, Lost):
        frame = frames.JpegFrame(bytes(jpeg[: len(jpeg) - cut // 8]), 0)
        frames.check_size(frame.size_wh, "camera", Lost)
        assert frame.thumbnail(128).shape[1:] == (128,)
        assert frame.pixels.shape == (*frame.size_wh[::-1], 3)


def test_frames_past_the_limits_are_refused(server, camera):
    jpeg = filmed(grey(110))[0]
    size = jpeg.index(b"\xff\xc0") + 5
    server.jpegs = [jpeg[:size] + b"\x75\x30\x75\x30" + jpeg[size + 4 :]]
    assert "megapixels" in str(fault_of(camera))
    server.part = lambda _: b"--frame\r\n\r\n" + bytes(4 << 20)
    eventually(lambda: "32 MB" in str(fault_of(camera)))


def test_a_read_that_never_returns_is_left_behind(camera, monkeypatch):
    release = threading.Event()

    def stuck(_rest):
        release.wait()
        yield

    with monkeypatch.context() as patch:
        patch.setattr(live, "START_S", 0.1)
        patch.setattr(camera.origin, "connect", stuck)
        assert "sends no pictures" in str(fault_of(camera))
    eventually(camera.read)
    release.set()


@pytest.mark.skipif(not shutil.which("ffmpeg"), reason="needs ffmpeg")
def test_other_streams_are_decoded_by_ffmpeg(server, camera, monkeypatch):
    monkeypatch.setattr(stream, "TIMEOUT_S", 30)
    monkeypatch.setattr(live, "START_S", 60)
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
