import io
import json
import socket
import stat
import subprocess
import sys
import threading
from contextlib import ExitStack, closing, suppress

import numpy as np
import pytest
from daemon_process import Command, eventually
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from support import mask_of, occcam

from occcam.control import client, frames, protocol
from occcam.core.errors import OcccamError
from occcam.core.results import Box, Face, Frame
from occcam.daemon import server as server_module
from occcam.daemon.server import Server, sole_daemon


class Controls:
    def __init__(self):
        self.pauses = []
        self.pause = self.pauses.append

    def status(self):
        return {"state": "watching", "source": "/dev/video0", "pid": 42, "detail": None}

    def resume(self):
        pass

    def shows(self, source):
        return source is None


@pytest.fixture
def controls():
    return Controls()


@pytest.fixture
def server(controls):
    with sole_daemon() as path, closing(Server(path)) as server:
        server.start(controls)
        yield server


def connect():
    connection = socket.socket(socket.AF_UNIX)
    connection.connect(str(protocol.folder() / "socket"))
    return connection


def answer_to(request):
    with connect() as connection, connection.makefile("rb") as stream:
        with suppress(BrokenPipeError):
            connection.sendall(request)
        return json.loads(stream.readline())


def test_only_the_user_can_open_the_socket(server):
    assert stat.S_IMODE(protocol.folder().stat().st_mode) == 0o700
    assert stat.S_IMODE((protocol.folder() / "socket").stat().st_mode) == 0o600


def test_a_second_daemon_is_told_who_has_the_camera(server):
    with pytest.raises(OcccamError, match="process 42, on /dev/video0"), sole_daemon():
        pass
    assert client.status()["state"] == "watching"


def test_a_runtime_folder_may_have_a_long_path(tmp_path, monkeypatch, controls):
    monkeypatch.setenv("XDG_RUNTIME_DIR", str(tmp_path / ("long" * 40)))
    with sole_daemon() as path, closing(Server(path)) as server:
        server.start(controls)
        assert client.status()["state"] == "watching"
    assert client.status()["state"] == "stopped"


def test_with_no_daemon_each_command_says_so():
    stopped = occcam("status", "--json", status=1)
    assert json.loads(stopped.stdout) == {"state": "stopped", "present": None, "fps": 0}
    assert "verifier is absent" in occcam("status", status=1).stdout
    for command in ("status", "events", "pause", "resume"):
        assert occcam(command, status=1).stderr.count("not running") == 1


def test_status_and_pause_import_nothing_heavy(server, controls):
    script = (
        "import sys; from occcam.cli.commands import app\n"
        "for words in ['status', '--json'], ['pause', '1h']: app(words, standalone_mode=False)\n"
        "assert not {'numpy', 'cv2', 'sqlalchemy', 'PIL'} & sys.modules.keys()"
    )
    subprocess.run([sys.executable, "-c", script], check=True)
    assert controls.pauses == [3600]


@pytest.mark.parametrize(
    ("request_", "cause"),
    [
        (b"x" * 1_000_000, "at most 4096 bytes"),
        (b"[" * 4000 + b"\n", "one JSON object"),
        (b"\xff\n", "one JSON object"),
        (b'{"command": ["status"]}\n', "must be status"),
        (b'{"command": "pause", "seconds": NaN}\n', "more than 0 seconds"),
        (b'{"command": "pause", "seconds": "1"}\n', "more than 0 seconds"),
        (b'{"command": "pause", "seconds": 1e99}\n', "at most a year"),
    ],
    ids=lambda value: repr(value[:40]),
)
def test_bad_requests_are_refused_with_the_cause(server, controls, request_, cause):
    assert cause in answer_to(request_)["error"]
    assert not controls.pauses


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.dictionaries(
        st.sampled_from(["command", "seconds", "source"]),
        st.sampled_from(["status", "pause", "frames", None, [], {}]) | st.floats() | st.text(),
    )
)
def test_every_request_is_answered(server, request_):
    assert answer_to(protocol.encode(request_)).keys() & {"state", "error"}


def test_clients_that_never_read_hold_up_nobody(server):
    with connect() as deaf, connect() as blind, connect(), Command("events") as listener:
        deaf.sendall(b'{"command": "events"}\n')
        blind.sendall(b'{"command": "frames"}\n')
        listener.until(lambda: server.publish({"event": "hello"}) or listener.events())
        for batch in range(10):
            for _ in range(500):
                server.publish({"event": "many", "padding": "x" * 200})
            server.show(Frame(np.zeros((720, 1280, 3), np.uint8), batch), [])
            listener.until(lambda batch=batch: len(listener.events("many")) == 500 * (batch + 1))
        eventually(lambda: not server.viewed)
        assert client.status()["state"] == "watching"
        with deaf.makefile("rb") as backlog:
            assert b"events were lost" in backlog.readlines()[-1]


def test_clients_are_limited_and_the_dead_make_room(controls, monkeypatch):
    monkeypatch.setattr(server_module, "MAX_CLIENTS", 3)
    with sole_daemon() as path, closing(Server(path)) as server:
        server.start(controls)
        threads = set(threading.enumerate())
        with ExitStack() as stack:
            for _ in range(3):
                stack.enter_context(client.request("events"))
            eventually(lambda: len(set(threading.enumerate()) - threads) == 3)
            with pytest.raises(OcccamError, match="3 clients already"):
                client.status()
        eventually(lambda: set(threading.enumerate()) <= threads)
        assert client.status()["state"] == "watching"


def test_a_frame_from_another_version_is_one_line():
    header = {"time": 0, "pixels": {"shape": [1], "type": "uint8"}, "faces": [{"box": [0] * 4}]}
    with pytest.raises(OcccamError, match="another version"):
        frames.unpack(header, io.BytesIO(b"0"))


def test_frames_and_faces_arrive_as_they_were(server):
    random = np.random.default_rng(0)
    frame = Frame(random.integers(0, 256, (720, 1280, 3), np.uint8), 12.5)
    face = Face(
        *(
            Box(1, 2, 3, 4),
            "Zoë",
            "Zoë",
            np.float32(4.5),
            mask_of(("01", "10")),
            ("eyes",),
            7,
            -3.0,
            2.0,
        ),
        aligned=frame.pixels[:112, :96],
        grid=random.random((5, 4, 2), np.float32),
    )
    with client.request("frames") as stream:
        assert client.reply(stream)["shown"]
        eventually(lambda: server.viewed)
        server.show(frame, [face])
        header = eventually(lambda: "faces" in (message := client.reply(stream)) and message)
        same_frame, (same_face,) = frames.unpack(header, stream)
    assert same_frame.time == 12.5 and np.array_equal(same_frame.pixels, frame.pixels)
    for name in Face.__slots__:
        assert np.array_equal(getattr(same_face, name), getattr(face, name))
    assert isinstance(same_face.box, Box) and same_face.mask_strings == face.mask_strings
