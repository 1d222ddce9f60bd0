"""How the daemon's process starts, stops and crashes, and what it tells systemd."""

import os
import signal
import socket
import sqlite3
import subprocess
import sys
import time
from contextlib import closing

import pytest
from daemon_process import at_desk, configure, daemon, enroll, eventually, seconds, visits
from support import occcam, scene

from occcam.control import client
from occcam.core import paths

EMPTY = scene()


@pytest.mark.parametrize("source", ["rtsp:/admin:S3cr@host/live", "admin:S3cr@host", "h?pwd=S3cr"])
def test_a_mistyped_url_is_refused_without_its_password(source):
    configure(f'camera = "{source}"')
    assert "S3cr" not in occcam("run", status=1).stderr


@pytest.mark.parametrize(
    ("source", "cause"),
    [("/dev/video77", "no camera at"), ("gone.mp4", "No such file"), (__file__, "not a video")],
)
def test_a_bad_source_is_one_line_and_changes_nothing(source, cause):
    done = occcam("run", "--source", source, status=1)
    (line,) = done.stderr.splitlines()
    assert cause in line and source in line
    assert not done.stdout and not paths.data_folder().exists()


def test_a_live_run_imports_nothing_that_it_does_not_use(camera):
    enroll()
    with daemon(camera.url, env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"}) as run:
        run.next("arrived")
        run.stop()
    imported = {line.split()[-1] for line in run.complaints}
    unused = {"av", "rich", "paho", "alembic", "scipy", "sklearn", "matplotlib"}
    assert "cv2" in imported and not imported & unused


def test_a_crash_leaves_a_closed_visit_and_room_for_the_next_daemon(camera):
    enroll()
    with daemon(camera.url) as run:
        run.next("arrived")
        eventually(visits)
        run.stop(signal.SIGKILL)
    killed = time.time()
    assert client.status()["state"] == "stopped"
    with daemon(camera.url) as run:
        assert run.next("arrived")["visit"] == 2
        assert run.stop() == 0
    first, second = visits()
    assert seconds(first["start"]) <= seconds(first["end"]) < killed < seconds(second["start"])


def test_a_locked_database_delays_only_the_log_even_past_a_stop(camera):
    enroll()
    camera.show(EMPTY)
    with daemon(camera.url) as run, closing(sqlite3.connect(paths.database())) as other:
        run.reaches("watching")
        other.execute("BEGIN EXCLUSIVE")
        camera.show(at_desk())
        assert run.next("arrived")["name"] == "Grace"
        run.until(lambda: "delayed" in "".join(run.complaints))
        assert run.stop() == 0
    assert [visit["name"] for visit in visits()] == ["Grace"]


@pytest.mark.parametrize("module", ["typer", "cv2"])
@pytest.mark.parametrize(
    ("command", "how", "status"),
    [("run", signal.SIGTERM, 0), ("run", signal.SIGINT, 0), ("demo", signal.SIGINT, 130)],
)
def test_a_stop_during_the_imports_is_clean(module, command, how, status):
    script = (
        "import signal, sys, occcam.cli\n"
        "def stop(event, details):\n"
        f"    if event == 'import' and details[0] == {module!r}: signal.raise_signal({how:d})\n"
        "sys.addaudithook(stop); occcam.cli.main()"
    )
    done = subprocess.run([sys.executable, "-c", script, command], capture_output=True)
    assert (done.returncode, done.stderr) == (status, b"")


def test_one_folder_may_serve_for_everything(camera, monkeypatch):
    monkeypatch.setenv("XDG_DATA_HOME", os.environ["XDG_RUNTIME_DIR"])
    with daemon(camera.url) as run:
        run.next("arrived")


def test_a_service_waits_for_its_camera_and_reports_to_systemd(camera, fired):
    address = f"{os.environ['XDG_RUNTIME_DIR']}/notify"
    camera.unplugged = True
    environment = os.environ | {"NOTIFY_SOCKET": address, "WATCHDOG_USEC": "1000000"}
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind(address)
        systemd.settimeout(90)
        with daemon(camera.url, env=environment) as run:
            assert [systemd.recv(99) for _ in range(2)] == [b"STATUS=camera-lost", b"READY=1"]
            assert client.status()["state"] == "camera-lost"
            assert [systemd.recv(99) for _ in range(3)] == [b"WATCHDOG=1"] * 3
            camera.unplugged = False
            assert run.until(fired) == ["arrived Grace"]
            assert run.stop() == 0
