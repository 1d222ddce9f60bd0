"""The real daemon on a loopback camera, while things happen to its database."""

import socket

import cv2
import pytest
from camera_server import CameraServer
from daemon_process import at_desk, daemon
from in_process import command
from store_records import names, stored
from support import occcam, portrait

from occcam.core import paths, settings
from occcam.store import open_store


def named(running, name):
    return [event for event in running.events("arrived", "identified") if event["name"] == name]


@pytest.fixture
def enroll(home):
    def enroll(name):
        cv2.imwrite(str(home / "face.png"), portrait(name.lower()))
        command("enroll", name, "--image", home / "face.png")

    return enroll


def test_moving_the_database_away_and_restoring_it_loses_nothing(enroll, home):
    enroll("Grace")
    command("export", home / "backup.zip")
    with CameraServer(at_desk("eileen"), rate=10) as camera, daemon(camera.url) as running:
        enroll("Eileen")
        running.until(lambda: named(running, "Eileen"))
        paths.database().rename(home / "moved.db")
        occcam("import", home / "backup.zip")
        camera.show(at_desk("grace"))
        running.until(lambda: named(running, "Grace"))
        occcam("import", "--merge", home / "moved.db")
        assert running.stop() == 0
    assert not [line for line in running.complaints if "disk" in line]
    with open_store() as store:
        assert names(store) == ["Grace", "Eileen"]
        assert {("Grace",), ("Eileen",)} <= set(stored(store, "name"))


def test_a_daemon_outlasts_the_server_and_learns_of_newcomers(enroll, url, postgres):
    enroll("Grace")
    postgres.stop()
    with CameraServer(at_desk("grace"), rate=10) as camera, daemon(camera.url) as running:
        running.until(lambda: named(running, "Grace"))
        postgres.start()
        with pytest.MonkeyPatch.context() as elsewhere:
            elsewhere.setenv("XDG_DATA_HOME", str(paths.data_folder().with_name("elsewhere")))
            enroll("Eileen")
        camera.show(at_desk("eileen"))
        running.until(lambda: named(running, "Eileen"))
        assert running.stop() == 0
    told = {(each["visit"], name) for name in ("Grace", "Eileen") for each in named(running, name)}
    with open_store() as store:
        assert [visit for visit in stored(store, "number", "name") if visit[1]] == sorted(told)


def test_a_stop_is_told_although_the_server_never_answers(enroll, url, home):
    enroll("Grace")
    with socket.create_server(("127.0.0.1", 0)) as silent:
        port = silent.getsockname()[1]
        hooks = {"stopped": ["touch", str(home / "stopped")]}
        settings.change(database=f"postgresql://127.0.0.1:{port}/lab", hooks=hooks)
        with CameraServer(at_desk(), rate=10) as camera, daemon(camera.url) as running:
            running.until(lambda: named(running, "Grace"))
            assert running.stop() == 0
    assert running.kinds()[-2:] == ["left", "stopped"] and (home / "stopped").exists()
