import os
import subprocess

import pytest
from camera_server import CameraServer
from support import json_lines, occcam, portrait, scene, swaying, write_clip

from occcam.capture import cameras
from occcam.capture.camera import Camera
from occcam.cli.setup import Terminal
from occcam.core import paths, settings
from occcam.daemon import service
from occcam.store import Store
from occcam.upkeep import hooks, setup

SWAY_UNIT = ["systemd-run", "--user", "--collect", "--unit=occcam-lock"]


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
    assert done.stderr.count("without the verifier, so far fewer faces get a name") == 1
    assert "secret" not in done.stdout + done.stderr
    assert [person["name"] for person in json_lines(occcam("list", "--json").stdout)] == ["Grace"]
    found = settings.load()
    assert (found.camera, found.owner) == (camera.url, "Grace")
    assert found.hooks == {"away": ["loginctl", "lock-session"]}
    assert programs.calls.count("loginctl lock-session") == 1
    assert programs.calls[-1] == "systemctl --user restart occcam.service"


def test_a_leaver_is_taken_back_but_one_face_gets_no_second_name(home):
    clip = write_clip(home / "ada.avi", swaying(portrait("grace"), 12))
    with Store(paths.database()) as store:
        store.add_person("Ada", b"picture", {})
        store.remove(store.person("Ada"), keep_visits=True)
    refusal = occcam("enroll", "Ada", "--source", clip, status=1).stderr
    assert "was removed" in refusal
    assert "--replace" in refusal
    occcam("setup", "--yes", "--name", "ada", "--source", clip)
    assert [person["name"] for person in json_lines(occcam("list", "--json").stdout)] == ["Ada"]
    assert settings.load().owner == "Ada"
    refusal = occcam("setup", "--yes", "--name", "Bo", "--source", clip, status=1).stderr
    assert "enrolled as Ada; run setup again" in refusal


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
    hook = settings.load().hooks["away"]
    assert hook[:5] == [*SWAY_UNIT, "--property=ExitType=cgroup"]
    assert programs.calls[-2:] == [
        "systemctl --user import-environment WAYLAND_DISPLAY",
        " ".join(hook),
    ]
    answering("n", "", "", "n", "n")
    assert settings.load().hooks == {}


@pytest.mark.parametrize(
    ("version", "lifetime"), [(249, "KillMode=process"), (252, "ExitType=cgroup")]
)
@pytest.mark.parametrize(
    "command", [["setup", "--yes"], ["service", "install"], ["service", "refresh"]]
)
def test_a_stored_lock_that_would_kill_a_forking_locker_is_mended(
    enrolled, programs, command, version, lifetime
):
    programs.add("systemctl", f"echo systemd {version}")
    settings.change(hooks={"away": [*SWAY_UNIT, "swaylock"]})
    occcam(*command)
    mended = settings.load().hooks["away"]
    assert (mended[:5], mended[-1]) == ([*SWAY_UNIT, f"--property={lifetime}"], "swaylock")
    hooks.mend_lock()
    assert settings.load().hooks["away"] == mended


def test_someone_who_makes_calls_is_offered_the_idle_camera_before_the_service_starts(
    enrolled, programs, home
):
    programs.add("systemctl", f'[ "$2" != restart ] || cp "{enrolled}" "{home}/at-start"')
    assert "onlookers are noticed later" in answering("n", "", "", "n", "y", "y", "").stderr
    assert 'camera_use = "idle"' in (home / "at-start").read_text()
    occcam("setup", "--yes")
    answering("n", "", "", "n", "n")
    assert settings.load().camera_use == "idle"
    answering("n", "", "", "n", "n", "n")
    assert settings.load().camera_use == "continuous"


def test_notifications_are_offered_kept_and_taken_out(enrolled):
    answering("n", "", "", "y", "", "y", "n", "n", "", "y")
    occcam("setup", "--yes")
    assert settings.load().hooks == {"away": hooks.LOCK_SESSION, **hooks.NOTIFICATIONS}
    settings.change(hooks={"onlooker": ["my-bell"]})
    answering("n", "", "", "", "n", "n", "n")
    assert settings.load().hooks == {"away": hooks.LOCK_SESSION, "onlooker": ["my-bell"]}


@pytest.mark.parametrize(
    ("first", "fetches"), [([], True), ([""], True), (["Y"], True), (["no"], False)]
)
def test_piped_answers_may_hold_one_for_the_verifier(enrolled, first, fetches):
    done = answering(*first, "Ada", "n", "n", "n")
    assert ("Fetching the verifier" in done.stderr) == fetches
    assert (settings.load().owner, settings.load().hooks) == ("Ada", {})


def test_in_a_terminal_the_verifier_is_fetched_unasked(enrolled):
    keyboard, terminal = os.openpty()
    with os.fdopen(keyboard, "wb", buffering=0) as keys, os.fdopen(terminal) as stdin:
        keys.write(b"\n" + b"n\n" * 6)
        said = occcam("setup", stdin=stdin).stderr
    assert said.index("Fetching the verifier") < said.index("?")


def test_another_persons_lock_and_the_users_own_hook_are_left_alone(enrolled):
    settings.change(owner="Ada", hooks={"away": ["my-locker"]})
    with Store(paths.database()) as store:
        store.add_person("Bo", b"picture", {})
    for name in ("Bo", "Ada"):
        answering("n", name, "", "n")
        assert (settings.load().owner, settings.load().hooks) == ("Ada", {"away": ["my-locker"]})


@pytest.mark.parametrize(("answers", "words"), [([], "--yes"), (["n", "", "perhaps"], "'perhaps'")])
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
        nodes = [tmp_path / f"video{n}" for n in range(count)]
        found = [Camera(node, "Webcam", str(node), ()) for node in nodes]
        found += [Camera(node, "Webcam", f"pipewire:{node.name}", ()) for node in nodes]
        monkeypatch.setattr(cameras, "list_cameras", lambda: found)
        by_address = {None: found[0]} | {camera.address: camera for camera in found}
        monkeypatch.setattr(cameras, "find_camera", by_address.get)
        return setup.choose_source(Terminal(take_defaults=True), None, configured)

    assert chosen(1) is None
    assert chosen(2) == str(tmp_path / "video0")
    assert chosen(1, "/dev/video987") == str(tmp_path / "video0")
    assert chosen(2, "pipewire:video1") == "pipewire:video1"
