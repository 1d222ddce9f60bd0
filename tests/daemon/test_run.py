"""The real daemon on a loopback camera, through faults, pauses and restarts."""

import json
import signal

import numpy as np
import pytest
from daemon_process import (
    Command,
    at_desk,
    daemon,
    eventually,
    logged_states,
    seconds,
    visits,
)
from support import occcam, scene

from occcam.control import client
from occcam.core import paths

EMPTY = scene()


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
