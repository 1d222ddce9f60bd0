import os
import shutil
import signal
import stat
import subprocess
from contextlib import ExitStack, contextmanager

import cv2
import numpy as np
import pytest
from camera_server import CameraServer
from daemon_process import eventually
from PIL import ImageGrab
from support import OCCCAM, occcam, portrait, swaying, write_clip

from occcam import Recognizer
from occcam.core import paths
from occcam.overlay import paint
from occcam.store import Store
from occcam.training.occluders import dress

EILEEN = portrait("eileen")
needs_x = pytest.mark.skipif(
    not all(map(shutil.which, ["Xvfb", "openbox", "xdotool", "wmctrl"])),
    reason="needs Xvfb, openbox, xdotool and wmctrl",
)


@pytest.fixture
def enrolled():
    with Store(paths.database()) as store:
        Recognizer(storage=store).enroll("Zoë", EILEEN)


@contextmanager
def running(*command, **options):
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, **options) as process:
        try:
            yield process
        finally:
            process.terminate()


@contextmanager
def x_server(*options):
    command = ["Xvfb", *options, "-displayfd", "1", "-noreset", "-screen", "0", "1280x720x24"]
    with running(*command, stdout=subprocess.PIPE) as server:
        yield f":{int(server.stdout.readline())}"


@contextmanager
def window_manager():
    """Without one, Qt now and then maps a window and never paints it."""
    with running("openbox", stdout=subprocess.DEVNULL):
        eventually(lambda: subprocess.run(["wmctrl", "-m"], capture_output=True).returncode == 0)
        yield


@pytest.fixture
def desktop(monkeypatch):
    with x_server() as display:
        monkeypatch.setenv("DISPLAY", display)
        with window_manager():
            yield


def amount_of(colour, pixels):
    return cv2.countNonZero(cv2.inRange(pixels, np.subtract(colour, 25), np.add(colour, 25)))


def on_screen(colour):
    screen = np.asarray(ImageGrab.grab(xdisplay=os.environ["DISPLAY"]))
    return amount_of(colour[::-1], screen) > 500


def frames_of(path):
    video = cv2.VideoCapture(str(path))
    while (frame := video.read()[1]) is not None:
        yield frame


@needs_x
@pytest.mark.parametrize("closing", ["xdotool key q", "xdotool key Escape", "wmctrl -c occcam"])
def test_the_window_names_the_person_and_closes(desktop, enrolled, closing):
    with (
        CameraServer(EILEEN, rate=10) as camera,
        running(OCCCAM, "watch", "--source", camera.url) as watch,
    ):
        eventually(lambda: watch.poll() is not None or on_screen(paint.KNOWN))
        subprocess.run(closing.split(), check=True)
        assert (watch.wait(60), watch.stderr.read()) == (0, "")


@needs_x
def test_a_file_plays_in_the_window(desktop, enrolled, tmp_path):
    clip = write_clip(tmp_path / "a.avi", swaying(EILEEN, 60))
    with running(OCCCAM, "watch", "--source", clip) as watch:
        eventually(lambda: watch.poll() is not None or on_screen(paint.KNOWN))
        assert on_screen(paint.KNOWN)
        assert (watch.wait(60), watch.stderr.read()) == (0, "")


@needs_x
def test_losing_the_display_is_one_line(enrolled, monkeypatch):
    with CameraServer(EILEEN, rate=10) as camera, ExitStack() as session:
        monkeypatch.setenv("DISPLAY", session.enter_context(x_server()))
        with window_manager(), running(OCCCAM, "watch", "--source", camera.url) as watch:
            eventually(lambda: watch.poll() is not None or on_screen(paint.KNOWN))
            session.close()
            assert watch.wait(60) == 1
            (line,) = watch.stderr.readlines()
    assert "the display has gone" in line


@needs_x
def test_closing_the_enrolment_preview_enrols_nobody(desktop):
    with (
        CameraServer(dress(EILEEN, "scarf"), rate=10) as camera,
        running(OCCCAM, "enroll", "Ada", "--source", camera.url) as enroll,
    ):
        eventually(lambda: enroll.poll() is not None or on_screen(paint.UNKNOWN))
        subprocess.run(["wmctrl", "-c", "occcam"], check=True)
        assert enroll.wait(60) == 1
        assert "preview was closed" in enroll.stderr.read()
    assert occcam("list", "--json").stdout == ""


@pytest.mark.parametrize(("wayland", "advice"), [("", "ssh -X"), ("wayland-0", "XWayland")])
def test_without_a_display_watch_says_why(monkeypatch, wayland, advice):
    monkeypatch.setenv("WAYLAND_DISPLAY", wayland)
    (line,) = occcam("watch", "--source", "a.avi", status=1).stderr.splitlines()
    assert advice in line
    assert "--output" in line


@needs_x
def test_a_dead_display_aborts_nothing(tmp_path, monkeypatch):
    # A high number, which no other test's server takes over.
    with x_server(f":{1000 + os.getpid() % 9000}") as display:
        monkeypatch.setenv("DISPLAY", f"unix/{display}")
    clip = write_clip(tmp_path / "a.avi", swaying(EILEEN, 12))
    (line,) = occcam("watch", "--source", clip, status=1).stderr.splitlines()
    assert "DISPLAY" in line
    assert occcam("enroll", "Ada", "--source", clip).stdout == "Enrolled Ada\n"


def test_a_clip_is_written_whole_with_name_and_shading(tmp_path, enrolled):
    frames = [*swaying(EILEEN, 10), *swaying(dress(EILEEN, "sunglasses"), 15)]
    video = tmp_path / "marked.mp4"
    done = occcam("watch", "--source", write_clip(tmp_path / "a.avi", frames), "--output", video)
    assert done.stdout + done.stderr == ""
    assert stat.S_IMODE(video.stat().st_mode) == 0o600
    written = list(frames_of(video))
    assert len(written) == 25
    bare, covered = written[9][:, :640].astype(int), written[-1][:, :640].astype(int)
    assert amount_of(paint.KNOWN, written[-1]) > 500
    violet = [(view[..., 0] - view[..., 1] > 70).sum() for view in (bare, covered)]
    assert violet[1] > violet[0] + 500
    assert occcam("log", "--json").stdout == ""


def test_the_source_is_never_written_over(tmp_path):
    clip = write_clip(tmp_path / "a.avi", swaying(EILEEN, 2))
    before = clip.read_bytes()
    (tmp_path / "link.avi").symlink_to(clip)
    done = occcam("watch", "--source", tmp_path / "link.avi", "--output", clip, status=1)
    assert "source itself" in done.stderr
    assert clip.read_bytes() == before


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_a_stopped_recording_plays(tmp_path, stop):
    def has_video():
        return any(path.stat().st_size > 1000 for path in tmp_path.rglob("*.mp4"))

    video = tmp_path / "live.mp4"
    with (
        CameraServer(EILEEN, rate=10) as camera,
        running(OCCCAM, "watch", "--source", camera.url, "--output", video) as watch,
    ):
        eventually(lambda: watch.poll() is not None or has_video())
        watch.send_signal(stop)
        assert watch.wait(60) == 0
    assert len(list(frames_of(video))) > 1
