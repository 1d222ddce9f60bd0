import os
import socket
import struct
import subprocess
import threading
from contextlib import closing

import pytest
from daemon_process import eventually
from desktops import mock_desktop, needs, running, sway

from occcam.desktop import idle, wayland
from occcam.desktop.display import desktop_environment
from occcam.desktop.idle import IdleTime
from occcam.desktop.session import Session, SessionState
from occcam.desktop.survey import survey


@pytest.fixture
def desktop(monkeypatch):
    with mock_desktop(monkeypatch) as desktop:
        yield desktop


def test_nothing_is_known_without_a_desktop():
    assert Session(lambda: None).state == SessionState()
    assert [(feature.name, feature.found) for feature in survey()] == [
        *(("session", False), ("idle time", False))
    ]


def test_the_session_is_followed(desktop):
    desktop.start_logind()
    desktop.log_in("mine")
    session = Session(lambda: None)
    assert session.state == SessionState(locked=False)
    assert survey()[0].found
    desktop.set("mine", LockedHint=True)
    eventually(lambda: session.state.locked)
    desktop.log_in("other", user=4242)
    desktop.set("mine", Active=False)
    eventually(lambda: session.state.seat_taken)
    desktop.log_in("console", active=False)
    desktop.set("console", Active=True)
    eventually(lambda: session.state == SessionState(locked=False))
    desktop.daemon.kill()
    eventually(lambda: session.state == SessionState())


def test_an_account_with_no_session_has_no_seat_to_lose(desktop):
    desktop.start_logind()
    desktop.log_in("other", user=4242)
    assert Session(lambda: None).state == SessionState()
    assert "no login session" in survey()[0].detail


def test_sleep_waits_for_the_camera_each_time(desktop):
    desktop.start_logind()
    released = threading.Semaphore(0)
    session = Session(lambda: session.state.asleep and released.acquire())
    for _ in range(2):
        eventually(desktop.sleep_delays)
        desktop.sleep(True)
        eventually(lambda: session.state.asleep)
        assert [delay[3] for delay in desktop.sleep_delays()] == ["delay"]
        released.release()
        eventually(lambda: not desktop.sleep_delays())
        desktop.sleep(False)
        eventually(lambda: not session.state.asleep)


def test_the_display_is_that_of_the_desktop_as_it_is_now(desktop, monkeypatch):
    desktop.export("WAYLAND_DISPLAY=wayland-3", "DISPLAY=:5", "PATH=/odd")
    found = desktop_environment(service=False)
    assert (found["WAYLAND_DISPLAY"], found["PATH"]) == ("wayland-3", os.environ["PATH"])
    monkeypatch.setenv("DISPLAY", ":1")
    assert desktop_environment(service=True)["DISPLAY"] == ":5"
    assert desktop_environment(service=False)["DISPLAY"] == ":1"


def test_gnomes_idle_time_is_followed_from_whenever_gnome_starts(desktop, monkeypatch):
    inputs = []
    monkeypatch.setattr(idle, "LAST_RETRY_S", 1)
    followed = IdleTime(service=True, on_input=lambda: inputs.append(followed.idle_s))
    followed.searched.wait()
    assert followed.idle_s is None
    desktop.start_mutter()
    eventually(lambda: (followed.idle_s or 0) > 599)
    assert followed.steady_s == 0
    desktop.type_until(lambda: followed.steady_s > 1)
    assert inputs[-1] < 60
    # Its thread is parked at its next search, or it would find the desktops of later tests.
    parked = threading.Event()
    monkeypatch.setattr(idle, "find_source", lambda **_: parked.set() or threading.Event().wait())
    desktop.daemon.kill()
    eventually(parked.is_set)
    assert followed.idle_s is None


def test_sway_is_found_and_tells_of_input():
    with sway() as display:
        name, _, readings = idle.find_source(service=True, prompt=True)
        assert name == "Wayland"
        assert wayland.GAP_S in readings
        subprocess.run(["wtype", "a"], env=os.environ | {"WAYLAND_DISPLAY": display}, check=True)
        assert next(readings) == 0
        assert wayland.GAP_S in readings
    with pytest.raises(ConnectionResetError):
        next(readings)


@pytest.mark.parametrize(("version", "opcode", "after_a_long_run"), [(1, 1, None), (2, 2, 0)])
def test_ext_idle_notify_is_trusted_through_a_video_only_from_version_2(
    version, opcode, after_a_long_run, monkeypatch
):
    """Debian 12's Sway has only the older protocol, so a script plays the compositor."""
    monkeypatch.setattr(wayland, "LONGEST_RUN_S", 0)
    path = f"{os.environ['XDG_RUNTIME_DIR']}/wayland-0"
    script = struct.pack("IHHII8sI", 2, 0, 28, 7, 8, b"wl_seat", 9)
    script += struct.pack("IHHII24sI", 2, 0, 44, 8, 21, b"ext_idle_notifier_v1", version)
    script += struct.pack("IHHI", 3, 0, 12, 0)
    clients = []

    def greet():
        clients.append(server.accept()[0])
        clients[0].sendall(script)

    with socket.create_server(path, family=socket.AF_UNIX) as server:
        threading.Thread(target=greet).start()
        _, first, readings = idle.find_source(service=True, prompt=True)
        with closing(readings), clients[0] as client:
            assert client.recv(999).endswith(struct.pack("IHHIII", 5, opcode, 20, 6, 500, 4))
            assert first == after_a_long_run
            client.sendall(struct.pack("IHH", 6, 0, 8))
            assert next(readings) == wayland.GAP_S


def test_x11_tells_of_input(monkeypatch):
    needs("Xvfb", "xdotool")
    with running("Xvfb", "-displayfd", "1", "-nolisten", "tcp", stdout=subprocess.PIPE) as server:
        monkeypatch.setenv("DISPLAY", f":{int(server.stdout.readline())}")
        name, _, readings = idle.find_source(service=False, prompt=True)
        assert name == "X11"
        before = next(idle_s for idle_s in readings if idle_s > 1)
        eventually(lambda: subprocess.run(["xdotool", "key", "a"]) and next(readings) < before)
        server.terminate()
        server.wait()
        with pytest.raises(ConnectionError):
            next(readings)
