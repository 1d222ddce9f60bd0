"""The real daemon on a mocked desktop."""

import json
import sys

import pytest
from camera_server import filmed
from daemon_process import configure, daemon, enroll, eventually, logged_states
from desktops import mock_desktop
from support import portrait, scene, swaying

from occcam.control import client


@pytest.fixture
def desktop(monkeypatch):
    with mock_desktop(monkeypatch) as desktop:
        yield desktop


def patched(module, assignment):
    """Runs the command with something of a daemon's module replaced."""
    script = f"import os, sys, occcam.cli; from occcam.daemon import {module}\n"
    script += f"{module}.{assignment}\ndel sys.argv[0]; occcam.cli.main()"
    return [sys.executable, "-c", script]


def test_the_camera_is_released_for_another_user_a_locked_screen_and_sleep(camera, desktop):
    enroll()
    configure("release_when_locked = true")
    desktop.start_logind()
    desktop.log_in("mine", active=False)
    with daemon(camera.url) as run:
        run.reaches("seat-taken")
        assert not camera.connections
        desktop.set("mine", Active=True)
        run.next("arrived")
        for state, change in {
            "seat-taken": lambda now: desktop.set("mine", Active=not now),
            "screen-locked": lambda now: desktop.set("mine", LockedHint=now),
            "asleep": desktop.sleep,
        }.items():
            change(True)
            run.reaches(state)
            run.until(lambda: not camera.viewers)
            assert client.status()["present"] is None
            change(False)
            run.until(lambda: client.status()["fps"])

        # A camera takes a moment to come back after a sleep.
        desktop.sleep(True)
        run.until(lambda: not desktop.sleep_delays())
        camera.unplugged, connections = True, camera.connections
        desktop.sleep(False)
        run.until(lambda: camera.connections > connections)
        camera.unplugged = False
        run.until(lambda: client.status()["fps"])
        assert run.stop() == 0
    assert run.kinds() == ["arrived", "left", "stopped"]
    assert logged_states() == {"watching", "seat-taken", "screen-locked", "asleep"}


def test_a_lingering_account_watches_whoever_is_logged_in(camera, desktop):
    enroll()
    desktop.start_logind()
    desktop.log_in("student", user=4242)
    with daemon(camera.url) as run:
        assert run.next("arrived")["name"] == "Grace"


def test_a_hook_gets_the_display_of_a_desktop_that_started_later(camera, desktop, tmp_path):
    note = tmp_path / "note"
    configure(f"[hooks]\nstopped = {json.dumps(['sh', '-c', f'sleep 2; echo $DISPLAY > {note}'])}")
    with daemon(camera.url) as run:
        run.reaches("watching")
        desktop.export("DISPLAY=:77")
        assert run.stop() == 0
    assert note.read_text() == ":77\n"


def test_typing_holds_off_the_lock_of_an_empty_looking_desk(camera, desktop):
    enroll()
    configure('owner = "Grace"\naway_after = 5\nleave_after = 6')
    desktop.start_mutter()
    with daemon(camera.url) as run:
        desktop.type_until(lambda: run.events("arrived"))
        camera.show(scene())
        desktop.type_until(lambda: run.events("left"))
        assert not run.events("away")
        assert run.next("away")["reason"] == "absent"


def test_idle_use_frees_the_camera_for_typing_and_keeps_the_visit_and_the_lock(camera, desktop):
    enroll()
    configure('owner = "Grace"\naway_after = 6\ncamera_use = "idle"')
    desktop.start_mutter()
    with daemon(camera.url) as run:
        run.next("arrived")
        for _ in range(2):
            desktop.type_until(lambda: client.status()["state"] == "in-use" and not camera.viewers)
            assert client.status()["present"] == ["Grace"]
            run.until(lambda: client.status()["fps"])

        desktop.type_until(lambda: client.status()["state"] == "in-use")
        with client.request("frames") as stream:  # as `watch` does
            desktop.type_until(lambda: "faces" in client.reply(stream))
        desktop.type_until(lambda: client.status()["state"] == "in-use")
        assert run.kinds() == ["arrived"]
        camera.show(scene())
        assert run.next("away")["reason"] == "absent"
    assert logged_states() == {"watching", "in-use"}


def test_the_next_look_locks_on_a_stranger_who_has_taken_over_the_keyboard(camera, desktop):
    enroll()
    configure('owner = "Grace"\ncamera_use = "idle"')
    desktop.start_mutter()
    with daemon(
        camera.url, under=patched("looks", "SHORTEST_GAP_S = looks.LONGEST_GAP_S = 7")
    ) as run:
        run.next("arrived")
        desktop.type_until(lambda: client.status()["state"] == "in-use")
        camera.jpegs = [filmed(frame, 1)[0] for frame in swaying(portrait("eileen"), 57)]
        connections = camera.connections
        (away,) = desktop.type_until(lambda: run.events("away"))
        assert away["reason"] == "stranger"
        assert camera.connections <= connections + 2  # one look, whose login takes two


def test_a_sleep_that_nobody_announces_is_no_lost_camera(camera, tmp_path):
    """The machine cannot really sleep, so a file says for how long it has."""
    slept = tmp_path / "slept"
    clock = patched("loop", f"_slept_s = lambda: 28_800 * os.path.exists({str(slept)!r})")
    with daemon(camera.url, under=clock) as run:
        run.until(lambda: client.status()["fps"])
        slept.touch()
        camera.unplugged, connections = True, camera.connections
        run.until(lambda: camera.connections > connections + 1)
        camera.unplugged = False
        run.until(lambda: client.status()["fps"])
        assert run.stop() == 0
    assert "camera-lost" not in run.kinds()
    assert logged_states() == {"watching", "asleep"}


def test_idle_use_watches_where_no_desktop_tells_of_input(camera):
    configure('camera_use = "idle"')
    with daemon(camera.url) as run:
        run.next("arrived")
        eventually(lambda: "does not report keyboard" in "".join(run.complaints))
