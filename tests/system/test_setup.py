import subprocess

import pytest
from camera_server import CameraServer
from support import json_lines, occcam, portrait, scene

from occcam.capture import cameras
from occcam.cli import setup
from occcam.core import paths, settings
from occcam.core.errors import OcccamError
from occcam.daemon import service
from occcam.store import Store


def answering(*answers, options=(), status=0):
    piped = "".join(f"{answer}\n" for answer in answers)
    return occcam("setup", *options, input=piped, status=status)


@pytest.fixture
def enrolled(configure):
    """Ada is known, so that setup needs no picture from its camera."""
    with Store(paths.database()) as store:
        store.add_person("Ada", b"picture", {})
    with CameraServer(scene(), login="ada:secret") as camera:
        yield configure(f'# Mine\ncamera = "{camera.url}"\n')


def test_from_nothing_to_a_service_that_knows_the_user(programs):
    with CameraServer(scene((portrait("grace"), 320, 250, 0.7, 0)), login="ada:secret") as camera:
        done = answering("", "Grace", "y", "", "y", "", options=["--source", camera.url])
    assert "Going on without the verifier" in done.stderr
    assert "secret" not in done.stdout + done.stderr
    assert [person["name"] for person in json_lines(occcam("list", "--json").stdout)] == ["Grace"]
    found = settings.load()
    assert (found.camera, found.owner) == (camera.url, "Grace")
    assert found.hooks == {"away": ["loginctl", "lock-session"]}
    assert programs.calls.count("loginctl lock-session") == 1
    assert programs.calls[-1] == "systemctl --user restart occcam.service"


def test_running_it_again_with_the_defaults_changes_nothing(enrolled, programs):
    answering("n", "", "", "y", "", "", "")
    before = enrolled.read_text()
    assert "# Mine" in before
    occcam("setup", "--yes", stdin=subprocess.DEVNULL)
    assert enrolled.read_text() == before
    assert programs.calls.count("loginctl lock-session") == 1
    answering("n", "ADA", "", "no", "n")
    assert settings.load().hooks == {}


@pytest.mark.parametrize(("script", "answers"), [("", ["n"]), ("exit 1", [])])
def test_a_lock_that_fails_its_trial_stays_off(enrolled, programs, script, answers):
    programs.add("loginctl", script)
    assert "Locking stays off" in answering("n", "", "", "y", "", *answers, "n").stderr
    assert settings.load().hooks == {}
    assert not service.unit_file().exists()


def test_on_sway_the_locker_runs_outside_the_unit(enrolled, programs, monkeypatch):
    monkeypatch.setenv("SWAYSOCK", "sway")
    programs.add("swaylock")
    answering("n", "", "", "y", "", "y", "n")
    assert settings.load().hooks["away"] == setup.LOCK_SWAY
    assert programs.calls == [
        "systemctl --user import-environment WAYLAND_DISPLAY",
        " ".join(setup.LOCK_SWAY),
    ]


def test_another_persons_lock_and_the_users_own_hook_are_left_alone(enrolled):
    settings.change(owner="Ada", hooks={"away": ["my-locker"]})
    with Store(paths.database()) as store:
        store.add_person("Bo", b"picture", {})
    for name in ("Bo", "Ada"):
        answering("n", name, "", "n")
        assert (settings.load().owner, settings.load().hooks) == ("Ada", {"away": ["my-locker"]})


@pytest.mark.parametrize(("answers", "words"), [([], "--yes"), (["perhaps"], "'perhaps'")])
def test_without_a_usable_answer_it_stops(enrolled, programs, answers, words):
    done = answering(*answers, status=1)
    assert words in done.stderr.splitlines()[-1]
    assert "secret" not in done.stderr
    assert programs.calls == []


def test_a_missing_camera_changes_nothing():
    done = answering(options=["--source", "/dev/video987"], status=1)
    assert done.stderr.count("\n") == 1
    assert not paths.config_file().exists()
    assert not paths.data_folder().exists()


def test_the_camera_is_saved_only_where_there_is_a_choice(monkeypatch, tmp_path):
    def chosen(count, configured=None):
        found = [cameras.Camera(tmp_path / f"video{n}", "Webcam", "usb", ()) for n in range(count)]
        monkeypatch.setattr(cameras, "list_cameras", lambda: found)
        return setup._choose_source(setup._Asker(silent=True), None, configured)

    monkeypatch.setattr(cameras, "DEVICES", tmp_path)
    assert chosen(1) is None
    assert chosen(2) == str(tmp_path / "video0")
    assert chosen(1, "/dev/video987") == str(tmp_path / "video0")
    with pytest.raises(OcccamError, match="no camera was found"):
        chosen(0)
