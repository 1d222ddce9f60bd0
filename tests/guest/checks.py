"""One user's first day with the service, in order. `tests/guest/run` runs this in its guest."""

import json
import os
import signal
import subprocess
import threading
import time
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest
from daemon_process import eventually
from guest.camera import PATIENCE, Camera, reaches, shell

from occcam.control import client
from occcam.core import settings
from occcam.daemon import service

TRIALS = 10
posted = []


class Listener(BaseHTTPRequestHandler):
    def do_POST(self):
        posted.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
        self.send_response(204)
        self.end_headers()

    def log_message(self, *_):
        pass


@pytest.fixture(scope="module")
def camera():
    assert Path("/etc/hostname").read_text() == "guest\n", "run this through tests/guest/run"
    camera = Camera()
    camera.plug()
    yield camera
    print("\n" + shell("journalctl --user -u occcam --no-pager -o short-monotonic"))


@pytest.fixture(autouse=True)
def nothing_from_earlier():
    posted.clear()


def events():
    return [event["event"] for event in posted]


def unit(name):
    return shell(f"systemctl --user show occcam --value -p {name}")


def streams(camera):
    """Whether another program gets a frame."""
    command = f"v4l2-ctl -d {camera.device} --stream-mmap --stream-count 1 --verbose 2>&1 || true"
    return "cap dqbuf" in shell(command)


def test_setup_enrols_and_starts_a_service_whose_hooks_reach_the_network(camera):
    listener = HTTPServer(("127.0.0.1", 0), Listener)
    threading.Thread(target=listener.serve_forever, daemon=True).start()
    post = ["curl", "-sS", "--json", "@-", f"http://localhost:{listener.server_port}"]
    settings.change(hooks=dict.fromkeys(settings.HOOK_EVENTS, post), hook_timeout=60)
    drop_in = Path(f"{service.unit_file()}.d/slow.conf")
    drop_in.parent.mkdir(parents=True)
    drop_in.write_text(f"[Service]\nTimeoutStartSec={PATIENCE}\n")

    assert "platform-vivid.0-video-index0" in shell("occcam cameras")
    shell("occcam setup", input="n\nGrace\ny\n")
    assert shell("systemctl --user is-enabled occcam") == "enabled"
    reaches("watching", ["Grace"])
    eventually(lambda: "Grace" in [event.get("name") for event in posted])
    process = Path(f"/proc/{unit('MainPID')}/status").read_text()
    assert "NoNewPrivs:\t1" in process
    assert "Seccomp:\t2" in process
    assert "FAIL" not in shell("occcam doctor")


def test_enrolling_again_goes_through_the_daemon(camera):
    shell("occcam enroll Grace --replace")
    reaches("watching", ["Grace"])
    assert "camera-busy" not in events()


def test_a_pause_releases_the_camera(camera):
    client.ask("pause", seconds=None)
    assert streams(camera)
    client.ask("resume")
    reaches("watching", ["Grace"])


def test_a_call_makes_it_busy_and_nobody_leaves(camera):
    client.ask("pause", seconds=None)
    command = ["v4l2-ctl", "-d", camera.device, "--stream-mmap"]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as call:
        time.sleep(3)
        client.ask("resume")
        reaches("camera-busy")
        time.sleep(settings.load().away_after + 10)
        assert client.status()["state"] == "camera-busy"
        assert call.poll() is None
        call.terminate()
    waited = reaches("watching")
    print(f"\nwatching again {waited} s after the call")
    assert waited > 100
    reaches("watching", ["Grace"])
    assert events().count("camera-busy") == 1
    assert not {"left", "away"} & set(events())


@pytest.mark.parametrize("notice", [None, 0.1])
def test_it_yields_to_another_program(camera, notice):
    """Some programs stream at once, and others list the cameras a moment before."""
    first_tries = []
    for _ in range(TRIALS):
        reaches("watching", streaming=True)
        if notice:
            os.close(os.open(camera.device, os.O_RDONLY))
            time.sleep(notice)
        first_tries.append(streams(camera))
        time.sleep(1)
        assert streams(camera), "the retry failed"
        reaches("camera-busy")
        client.ask("resume")  # in place of the wait after a call
    print(f"\nnotice {notice or 0} s: {first_tries.count(False)} of {TRIALS} first tries failed")
    assert not {"left", "away"} & set(events())


def test_unplugged_and_back_under_another_number(camera):
    reaches("watching", ["Grace"])
    unplugging = threading.Thread(target=camera.unplug)
    unplugging.start()
    lost = reaches("camera-lost")
    unplugging.join()
    time.sleep(settings.load().away_after + 5)
    camera.plug(number=3)
    back = reaches("watching")
    print(f"\nlost after {lost} s, back after {back} s")
    assert max(lost, back) < 10
    assert client.status()["source"] == "/dev/video3"
    reaches("watching", ["Grace"])
    assert events().count("camera-lost") == 1
    assert not {"left", "away"} & set(events())


def test_the_owner_leaves_and_comes_back(camera):
    camera.show("nobody")
    eventually(lambda: {"left", "away"} <= set(events()), PATIENCE)
    camera.show("person")
    eventually(lambda: "back" in events(), PATIENCE)


def test_the_watchdog_restarts_a_hung_daemon(camera):
    assert unit("NRestarts") == "0"
    os.kill(client.status()["pid"], signal.SIGSTOP)
    eventually(lambda: time.sleep(1) or unit("NRestarts") == "1", PATIENCE)
    reaches("watching", ["Grace"])
    journal = shell("journalctl --user -u occcam --no-pager -o cat")
    assert "Watchdog timeout" in journal
    assert "Traceback" not in journal
    assert "Grace" not in journal
    assert "tflite" not in journal.lower()


def test_the_service_starts_without_a_camera_and_waits_for_one(camera):
    camera.unplug()
    shell("occcam service install")
    reaches("camera-lost")
    camera.plug()
    reaches("watching", ["Grace"])


def test_uninstall_stops_it_and_keeps_the_data(camera):
    shell("occcam service uninstall")
    assert client.status()["state"] == "stopped"
    assert unit("LoadState") == "not-found"
    assert streams(camera)
    assert "Grace" in shell("occcam log --json")
