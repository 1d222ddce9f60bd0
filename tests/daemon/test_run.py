"""The real daemon process, on files and on a loopback camera."""

import json
import os
import pty
import re
import shutil
import signal
import socket
import sqlite3
import subprocess
import sys
import termios
import time
from contextlib import closing
from datetime import datetime
from itertools import takewhile
from pathlib import Path

import cv2
import numpy as np
import pytest
from daemon_process import Command, at_desk, configure, daemon, enroll, eventually, logged_states
from desktops import running
from support import OCCCAM, json_lines, occcam, portrait, scene, swaying, write_clip

from occcam.control import client, protocol
from occcam.core import paths
from occcam.core.errors import OcccamError
from occcam.daemon import feed as feed_module
from occcam.daemon.feed import open_feed

EMPTY = scene()


def visits():
    return json_lines(occcam("log", "--json").stdout)


def seconds(iso):
    return datetime.fromisoformat(iso).timestamp()


@pytest.fixture
def clip(tmp_path):
    return write_clip(tmp_path / "clip.avi", [*swaying(portrait("grace"), 20), *[EMPTY] * 45])


def test_a_file_is_logged_on_its_own_timeline_and_runs_no_hook_that_may_lock(clip, fired):
    done = occcam("run", "--source", clip, "--json", "--frames")
    events = json_lines(done.stdout)
    frames = [event for event in events if event["event"] == "frame"]
    assert len(frames) == 65
    assert seconds(frames[-1]["time"]) - seconds(frames[0]["time"]) == pytest.approx(6.4, abs=0.01)
    assert frames[19]["faces"][0]["name"] == "Grace"
    assert [frame["index"] for frame in frames] == list(range(65))
    assert {event["station"] for event in events} == {socket.gethostname()}
    assert seconds(frames[-1]["time"]) < time.time() and not logged_states()
    others = {(event["event"], event["name"]) for event in events if event not in frames}
    assert others == {(kind, "Grace") for kind in ("arrived", "left", "away-soon", "away")}
    (visit,) = visits()
    assert seconds(visit["end"]) == pytest.approx(seconds(frames[19]["time"]), abs=0.01)
    assert (done.stderr, fired()) == ("", ["arrived Grace"])
    assert not protocol.folder().exists()
    lines = occcam("run", "--source", clip).stdout.splitlines()
    assert lines[0][10:] == "Grace arrived (visit 2)"


def test_a_recording_is_logged_at_its_start_or_not_at_all(clip):
    enroll()
    assert "Grace arrived" in occcam("run", "--source", clip, "--no-log").stdout
    assert "future" in occcam("run", "--source", clip, "--start", "tomorrow", status=1).stderr
    assert "video file" in occcam("run", "--source", "77", "--start", "1h", status=1).stderr
    assert not visits()
    occcam("run", "--source", clip, "--start", "2024-03-01 09:00")
    (visit,) = visits()
    assert visit["start"].startswith("2024-03-01T09:00:00")


@pytest.mark.parametrize("source", ["rtsp:/admin:S3cr@host/live", "admin:S3cr@host", "h?pwd=S3cr"])
def test_a_mistyped_url_is_refused_without_its_password(source):
    configure(f'camera = "{source}"')
    assert "S3cr" not in occcam("run", status=1).stderr


def test_a_run_on_a_file_waits_for_its_hooks(tmp_path):
    clip = write_clip(tmp_path / "clip.avi", swaying(portrait("grace"), 8))
    configure('[hooks]\narrived = ["sh", "-c", "sleep 1; echo $OCCCAM_EVENT hook"]')
    assert "arrived hook" in occcam("run", "--source", clip).stderr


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


def test_faults_are_told_once_and_are_never_absence(camera, fired):
    with daemon(camera.url) as run:
        run.next("arrived")
        assert client.status()["present"] == ["Grace"]

        camera.stalled = True
        run.reaches("camera-lost")
        assert client.status()["present"] is None
        camera.show(at_desk(size_wh=(800, 600)))
        camera.stalled = False
        run.next("camera-back")

        camera.unplugged, connections = True, camera.connections
        run.until(lambda: camera.connections > connections + 3)
        camera.show(np.zeros_like(EMPTY))
        camera.unplugged = False
        run.reaches("camera-dark")
        camera.show(at_desk())
        run.next("camera-back", 2)
        expected = ["arrived", "camera-lost", "camera-back"]
        expected += ["camera-lost", "camera-dark", "camera-back"]
        assert run.kinds() == expected

        # She goes while the camera is frozen: that is told only once it is back.
        camera.freeze()
        lost = run.next("camera-lost", 3)
        camera.show(EMPTY)
        left = run.next("left")
        run.next("away")
        assert run.kinds()[len(expected) :][:2] == ["camera-lost", "camera-back"]
        assert seconds(left["end"]) < seconds(lost["time"])

        camera.show(at_desk())
        run.next("back")
        run.until(lambda: len(fired()) == 6)
        camera.stalled = True
        assert run.stop() == 0
    kinds = ("arrived", "arrived", "away", "away-soon", "back", "left")
    assert sorted(fired()) == [*(f"{kind} Grace" for kind in kinds), "stopped"]
    assert [visit["name"] for visit in visits()] == ["Grace", "Grace"]
    assert run.kinds()[-2:] == ["left", "stopped"]
    assert len(run.complaints) == 1
    assert "hunter2" not in "".join(run.lines + run.complaints)
    assert logged_states() == {"watching", "camera-lost", "camera-dark"}


def test_a_pause_releases_the_camera_and_nobody_leaves(camera, fired, clip):
    with daemon(camera.url) as run:
        run.next("arrived")
        refusal = occcam("run", "--source", camera.url, status=1).stderr
        assert f"process {run.process.pid}" in refusal and "hunter2" not in refusal
        assert "present: Grace" in occcam("status").stdout

        with Command("events") as listener:
            listener.until(lambda: client.ask("pause") and client.ask("resume") and listener.lines)
            assert "until `occcam resume`" in occcam("pause").stdout
            assert occcam("status").stdout.count("paused") == 1
            eventually(lambda: not camera.viewers)
            status = json.loads(occcam("status", "--json").stdout)
            assert (status["state"], status["present"], status["fps"]) == ("paused", None, 0)
            connections = camera.connections
            occcam("run", "--source", clip)
            assert client.status()["state"] == "paused" and camera.connections == connections
            occcam("resume")
            run.until(lambda: client.status()["fps"])

            occcam("pause", "4", "seconds")
            run.until(lambda: client.status()["fps"])
            assert set(run.kinds()) == {"arrived", "paused", "resumed"}
            paused, resumed = run.events()[-2:]
            assert seconds(resumed["time"]) == pytest.approx(seconds(paused["until"]), abs=3)
            listener.until(lambda: listener.events()[-1] == resumed)
            assert run.stop(signal.SIGINT) == 0
            assert listener.wait() == 0
            assert listener.kinds()[-1] == "stopped"
    assert set(fired()) == {"arrived Grace", "paused", "stopped"}
    assert client.status()["state"] == "stopped"


def test_a_pause_lasts_its_time_through_a_crash_and_a_reboot(camera, monkeypatch, tmp_path):
    with daemon(camera.url) as run:
        run.reaches("watching")
        assert "verifier is absent" in occcam("status").stdout
        client.ask("pause", seconds=3600)
        until = run.next("paused")["until"]
    monkeypatch.setenv("XDG_RUNTIME_DIR", str(tmp_path / "after the reboot"))
    connections = camera.connections
    with daemon(camera.url) as run:
        assert seconds(run.next("paused")["until"]) == pytest.approx(seconds(until), abs=1)
        run.reaches("paused")
        assert camera.connections == connections
        client.ask("resume")
        run.until(lambda: client.status()["fps"])
    assert not list(paths.data_folder().glob("paused*"))


def test_the_lock_fires_though_the_daemon_was_killed_and_the_light_goes_off(camera, fired):
    with daemon(camera.url) as run:
        run.next("arrived")
    camera.show(EMPTY)
    with daemon(camera.url) as run:
        run.next("away-soon")
        camera.show(np.zeros_like(EMPTY))
        assert run.next("away")["reason"] == "absent"
        run.until(lambda: "away Grace" in fired())


def test_commands_share_the_daemons_frames_and_it_learns_of_new_people(camera):
    with daemon(camera.url) as run:
        assert run.next("arrived")["name"] is None
        occcam("enroll", "Grace")
        assert run.next("identified")["name"] == "Grace"
        with open_feed(camera.url) as feed:
            occcam("rename", "Grace", "Amazing Grace")
            run.until(lambda: client.status()["present"] == ["Amazing Grace"])
            results = iter(feed)
            eventually(lambda: [face.name for face in next(results)[1]] == ["Amazing Grace"])
            assert feed.recognizer.gallery.aligned("Amazing Grace") is not None
            assert (feed.live, feed.trouble, len(camera.viewers)) == (True, None, 1)
            camera.unplugged = True
            frame, faces = eventually(lambda: (result := next(results)) and feed.trouble and result)
            assert not faces and frame.pixels.shape == (480, 640, 3)
            camera.unplugged = False
            eventually(lambda: next(results)[1] and not feed.trouble)
            assert run.stop() == 0
            with pytest.raises(OcccamError, match="not running"):
                list(results)


def test_a_feed_of_its_own_camera_gives_up_when_that_stays_lost(camera, monkeypatch):
    enroll()
    with open_feed(camera.url) as feed:
        results = iter(feed)
        eventually(lambda: [face.name for face in next(results)[1]] == ["Grace"])
        monkeypatch.setattr(feed_module, "GIVE_UP_TIME", 0.5)
        next(results)
        camera.unplugged = True
        with pytest.raises(OcccamError, match="check the camera"):
            list(results)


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


def test_a_stop_ends_a_run_whose_output_nobody_reads(tmp_path):
    enroll()
    clip = write_clip(tmp_path / "clip.avi", swaying(portrait("grace"), 60))
    command = [OCCCAM, "run", "--source", clip, "--json", "--frames"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, pipesize=4096) as run:
        eventually(lambda: "pipe_write" in Path(f"/proc/{run.pid}/wchan").read_text() or visits())
        run.terminate()
        assert run.wait(90) == 0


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


def test_output_to_a_full_disk_does_not_stop_the_daemon(camera, fired):
    command = [OCCCAM, "run", "--source", camera.url]
    with (
        Path("/dev/full").open("w") as full,
        subprocess.Popen(command, stdout=full, stderr=full) as run,
    ):
        try:
            eventually(fired)
            assert client.ask("pause")["state"] == "paused"
        finally:
            run.terminate()
    assert run.returncode == 0


def test_a_stopped_terminal_does_not_stop_the_daemon(camera, tmp_path):
    enroll()
    hook = ["sh", "-c", f"head -c 300000 /dev/zero; touch {tmp_path}/done"]
    configure(f"[hooks]\narrived = {json.dumps(hook)}")
    terminal, its_end = pty.openpty()
    termios.tcflow(its_end, termios.TCOOFF)
    command = [OCCCAM, "run", "--source", camera.url, "--frames"]
    with running(*command, stdout=its_end, stderr=its_end) as run:
        eventually((tmp_path / "done").exists)
        assert client.ask("pause")["state"] == "paused"
        termios.tcflow(its_end, termios.TCOON)
        with os.fdopen(terminal, "rb") as screen:
            assert any(b"Grace arrived" in line for line in screen)
            run.terminate()
            assert run.wait(90) == 0
    os.close(its_end)


def test_one_folder_may_serve_for_everything(camera, monkeypatch):
    monkeypatch.setenv("XDG_DATA_HOME", os.environ["XDG_RUNTIME_DIR"])
    with daemon(camera.url) as run:
        run.next("arrived")


def test_the_daemon_ends_with_its_reader(camera):
    command = [OCCCAM, "run", "--source", camera.url, "--frames"]
    with running(*command, stdout=subprocess.PIPE) as run:
        assert b"in view" in run.stdout.readline()
        run.stdout.close()
        assert run.wait(90) == 1


@pytest.mark.parametrize("told_by", ["JOURNAL_STREAM", "NOTIFY_SOCKET"])
def test_no_name_or_visit_reaches_the_journal(camera, told_by, tmp_path):
    enroll()
    hook = json.dumps(["sh", "-c", f"cat; echo $OCCCAM_NAME >&2; touch {tmp_path}/done; false"])
    configure(f'owner = "Grace"\n[hooks]\narrived = {hook}')
    journal, stream = socket.socketpair()
    identity = os.fstat(stream.fileno())
    environment = os.environ | {told_by: f"{identity.st_dev}:{identity.st_ino}"}
    command = [OCCCAM, "run", "--source", camera.url, "--frames"]
    with running(*command, stdout=stream, stderr=stream, env=environment) as run, journal:
        stream.close()
        lines = journal.makefile()
        text = "".join(takewhile(lambda line: "a hook (sh) failed" not in line, lines))
        client.ask("pause")
        run.terminate()
        text += lines.read()
    assert (tmp_path / "done").exists() and "paused" in text
    assert not re.search("Grace|visit|arrived|left|in view", text)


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


def test_retention_is_applied(clip):
    enroll()
    occcam("run", "--source", clip)
    with closing(sqlite3.connect(paths.database())) as database, database:
        database.execute('UPDATE visits SET start = start - 9e5, "end" = "end" - 9e5')
    configure("retention_days = 7")
    occcam("run", "--source", clip)
    assert [visit["visit"] for visit in visits()] == [2]


@pytest.mark.skipif(not shutil.which("strace"), reason="needs strace")
def test_no_ip_socket_is_opened_except_to_the_camera(camera, clip, tmp_path):
    """Traced in the kernel, so that native libraries count too."""
    trace = tmp_path / "trace"
    strace = ["strace", "-fA", "--seccomp-bpf", "-e", "trace=socket,connect,execve", "-o", trace]
    picture = tmp_path / "grace.png"
    cv2.imwrite(str(picture), portrait("grace"))
    for words in (
        ["enroll", "Grace", "--image", picture],
        ["run", "--source", clip],
        ["report", "--output", tmp_path / "report.png"],
    ):
        subprocess.run([*strace, OCCCAM, *words], check=True, capture_output=True)
    service = os.environ | {"NOTIFY_SOCKET": str(tmp_path / "notify")}
    with daemon("/dev/video77", under=strace, env=service) as run:
        run.reaches("camera-lost")
        os.kill(client.status()["pid"], signal.SIGTERM)
        assert run.wait() == 0
    assert "execve" in trace.read_text() and "AF_INET" not in trace.read_text()

    camera.login = None  # a login takes a second connection
    with daemon(camera.url, under=strace) as run:
        run.next("arrived")
        os.kill(client.status()["pid"], signal.SIGTERM)
        assert run.wait() == 0
    # On import, urllib3 makes an IPv6 socket to see whether it can, and never connects it.
    lines = [line for line in trace.read_text().splitlines() if "AF_INET" in line]
    opened, connected = (line for line in lines if "socket(AF_INET6, SOCK_STREAM" not in line)
    assert "socket(AF_INET, SOCK_STREAM" in opened
    assert f'htons({camera.server_port}), sin_addr=inet_addr("127.0.0.1")' in connected
