"""The capture code alone, against the kernel's V4L2. `tests/guest/run FOLDER driver` runs this."""

import subprocess
import time
from contextlib import ExitStack, closing
from pathlib import Path

import cv2
import pytest
from daemon_process import eventually
from guest.camera import PATIENCE, shell

from occcam.capture import cameras, frames, v4l2
from occcam.capture.camera import Mode
from occcam.capture.faults import Busy, Lost
from occcam.capture.live import Live

DEVICE = Path("/dev/video0")


def plug(number):
    """A webcam that shows colour bars, with no text."""
    shell(f"sudo modprobe vivid node_types=1 num_inputs=1 input_types=0 vid_cap_nr={number}")
    shell(f"udevadm settle && v4l2-ctl -d {number} --set-ctrl osd_text_mode=2,test_pattern=1")


@pytest.fixture(scope="module", autouse=True)
def webcam():
    plug(0)


def streams():
    command = "v4l2-ctl --stream-mmap --stream-count 1 --verbose 2>&1 || true"
    return "cap dqbuf" in shell(command)


def assert_colour_bars(pixels, *, grey=False):
    """White, yellow, cyan, green, magenta, red, blue and black, each to within 20 of 255."""
    bars = cv2.resize(pixels, (8, 1), interpolation=cv2.INTER_LINEAR)[0].astype(int)
    truth = [(255 * (n % 2 == 0), 255 * (n < 4), 255 * (n % 4 < 2)) for n in range(8)]
    assert abs(bars - truth)[[0, 7] if grey else ...].max() < 20, bars


@pytest.mark.parametrize("format", frames.LAYOUTS)
def test_each_format_gives_true_colours(format):
    with closing(v4l2.Capture(DEVICE)) as capture:
        assert capture.start(Mode(format, 640, 480, 25)) == (format, 640, 480, 25)
        frame = eventually(lambda: capture.read(1))
    assert_colour_bars(frame.pixels, grey=format in frames.GREY_FORMATS)


def test_reopening_is_no_call_and_another_program_gets_the_camera():
    with closing(Live(None, share=True)) as camera:
        for _ in range(5):
            camera.close()
            camera.first()
        assert str(camera.origin.mode) == "640x480 YUYV at 25 fps"
        with DEVICE.open("r+b", buffering=0):
            time.sleep(1)
            assert streams()
        assert isinstance(eventually(lambda: not camera.read() and camera.fault), Busy)


def test_a_v4l2_camera_comes_through_pipewire_too_and_is_still_given_up():
    with ExitStack() as stack:
        for program in ("pipewire", "wireplumber"):
            stack.callback(subprocess.Popen(program, stderr=subprocess.DEVNULL).kill)
            time.sleep(3)
        direct, through = eventually(
            lambda: time.sleep(1) or (len(found := cameras.list_cameras()) == 2 and found), PATIENCE
        )
        assert through.is_pipewire and through.device == direct.device
        with closing(Live(None, share=True)) as camera:  # listening for microphones is no call
            for _ in range(10):
                camera.first()
        camera = stack.enter_context(closing(Live(through.address, share=True)))
        assert_colour_bars(eventually(camera.read, 30).pixels)
        print(f"\n{camera.origin.name}, {camera.origin.mode}")
        eventually(streams, 30)
        assert isinstance(eventually(lambda: not camera.read() and camera.fault), Busy)


def test_it_is_lost_when_unplugged_and_found_under_another_number():
    with closing(Live("0", share=True)) as camera:
        eventually(camera.read)
        shell("echo vivid.0 | sudo tee /sys/bus/platform/drivers/vivid/unbind")
        eventually(lambda: not camera.read(occupied=False) and isinstance(camera.fault, Lost))
        # The module goes only once every program has closed the device.
        eventually(lambda: Path("/sys/module/vivid/refcnt").read_text().strip() == "0")
        shell("sudo rmmod vivid")
        plug(3)
        assert_colour_bars(eventually(camera.read).pixels)
        assert camera.origin.name == "/dev/video3"
