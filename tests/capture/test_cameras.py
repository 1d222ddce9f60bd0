"""Plain files stand in for the nodes, with real inotify; only the driver's answers are made up."""

import contextlib
import errno
import fcntl
import os
import struct
from pathlib import Path

import cv2
import numpy as np
import pytest

from occcam.capture import cameras, rivals
from occcam.capture.cameras import Camera, Mode, check_free, find_camera, list_cameras
from occcam.capture.device import Device
from occcam.capture.faults import Busy, Lost

WEBCAM = [("YUYV", 640, 480, 30), ("YUYV", 1280, 720, 10), ("MJPG", 1280, 720, 30)]
INFRARED = [("GREY", 340, 340, 30)]


class Driver:
    def __init__(self, folder):
        self.folder, self.nodes, self.busy = folder, {}, False

    def plug(self, number, name, modes, port=None):
        path = self.folder / f"video{number}"
        path.touch()
        self.nodes[path] = name, modes
        if port:
            link = self.folder / "v4l/by-path" / port
            link.parent.mkdir(parents=True, exist_ok=True)
            link.unlink(missing_ok=True)
            link.symlink_to(path)
        return path

    def ioctl(self, descriptor, request, asked):
        name, modes = self.nodes[Path(f"/proc/self/fd/{descriptor}").readlink()]
        index, code, *size = struct.unpack_from("4I", asked)
        of_format = [mode for mode in modes if mode[0].encode() == struct.pack("I", code)]
        answer = bytearray(asked)
        try:
            match request & 0xFF:
                case 0:
                    struct.pack_into("32s", answer, 16, name.encode())
                    struct.pack_into("I", answer, 88, 1 if modes else 0x800000)
                case 2:
                    formats = list(dict.fromkeys(mode[0] for mode in modes))
                    struct.pack_into("4s", answer, 44, formats[index].encode())
                case 74:
                    struct.pack_into("3I", answer, 8, 1, *of_format[index][1:3])
                case 75:
                    rates = [mode[3] for mode in of_format if list(mode[1:3]) == size]
                    struct.pack_into("3I", answer, 16, 1, 1, rates[index])
                case 8 if self.busy:
                    raise OSError(errno.EBUSY, "busy")
        except IndexError:
            raise OSError(errno.EINVAL, "no more") from None
        return bytes(answer)


class Capture:
    """Opens the node as OpenCV does, and takes any setting."""

    def __init__(self):
        self.settings, self.descriptor = {}, None
        self.set = self.settings.__setitem__
        self.get = self.settings.get

    def open(self, path, _):
        self.path, self.descriptor = Path(path), os.open(path, os.O_RDWR)
        return True

    def grab(self):
        return self.path.exists()

    def retrieve(self):
        if self.get(cv2.CAP_PROP_CONVERT_RGB) == 0:
            return True, np.frombuffer(b"jpeg", np.uint8)[None]
        return True, np.zeros((1, 640 * 480 * 3), np.uint8)

    def release(self):
        if self.descriptor:
            os.close(self.descriptor)


@pytest.fixture
def driver(tmp_path, monkeypatch):
    driver = Driver(tmp_path)
    monkeypatch.setattr(cameras, "DEVICES", tmp_path)
    monkeypatch.setattr(fcntl, "ioctl", driver.ioctl)
    monkeypatch.setattr(cv2, "VideoCapture", Capture)
    return driver


def test_cameras_are_listed_colour_first_without_metadata_nodes(driver, tmp_path):
    driver.plug(0, "IR", INFRARED)
    driver.plug(1, "IR", [])
    driver.plug(10, "Webcam", WEBCAM, port="usb-0:1")
    link = tmp_path / "v4l/by-path/usb-0:1"
    colour, infrared = list_cameras()
    assert (colour.name, list(colour.modes), colour.stable_path) == ("Webcam", WEBCAM, link)
    assert infrared.stable_path == tmp_path / "video0"
    assert find_camera(None) == find_camera("10") == find_camera(str(link)) == colour


@pytest.mark.parametrize(
    ("modes", "size_wh", "best"),
    [
        (WEBCAM, (640, 480), "640x480 YUYV at 30 fps"),
        (WEBCAM, (1280, 720), "1280x720 MJPG at 30 fps"),
        ([("YUYV", 160, 120, 30), ("YUYV", 640, 480, 15)], (640, 480), "640x480 YUYV at 15 fps"),
        ([("BGR3", 640, 480, 30), ("YUYV", 640, 480, 30)], (640, 480), "640x480 YUYV at 30 fps"),
        ([("H264", 640, 480, 30), ("MJPG", 800, 600, 30)], (640, 480), "800x600 MJPG at 30 fps"),
        ([("YUYV", 640, 480, 60), ("YUYV", 640, 480, 30)], (640, 480), "640x480 YUYV at 30 fps"),
    ],
)
def test_a_usable_mode_is_chosen(modes, size_wh, best):
    camera = Camera(Path(), "", "", tuple(Mode(*mode) for mode in modes))
    assert str(camera.best_mode(size_wh)) == best


def test_missing_forbidden_and_busy_are_different_messages(driver, monkeypatch):
    with pytest.raises(Lost, match="no camera was found"):
        find_camera(None)
    with pytest.raises(Lost, match=r"no camera at .*video3"):
        find_camera("3")
    driver.plug(1, "Webcam", [])
    with pytest.raises(Lost, match="not a camera"):
        find_camera("1")
    driver.plug(0, "Webcam", WEBCAM)
    driver.busy = True
    with pytest.raises(Busy, match="in use by another program"):
        check_free(find_camera(None))

    def forbid(*_):
        raise PermissionError

    with monkeypatch.context() as patch, pytest.raises(Lost, match=r"no permission.*video"):
        patch.setattr(os, "open", forbid)
        find_camera(None)


def test_jpeg_stays_undecoded_and_a_flat_frame_gets_its_shape(driver):
    driver.plug(0, "Webcam", WEBCAM)
    assert next(Device("0", (1280, 720), share=False).connect())() == b"jpeg"
    assert next(Device("0", (640, 480), share=False).connect())().shape == (480, 640, 3)


def test_a_camera_is_followed_to_its_new_number(driver):
    node = driver.plug(0, "Webcam", WEBCAM, port="usb-0:1")
    device = Device("0", (640, 480), share=True)
    connection = device.connect()
    next(connection)
    node.unlink()
    with pytest.raises(Lost, match="stopped sending"):
        list(connection)
    driver.plug(0, "Another", WEBCAM)
    node = driver.plug(2, "Webcam", WEBCAM, port="usb-0:1")
    assert next(device.connect()) and device.name == str(node)


def test_the_camera_is_left_to_another_program_until_that_is_done(driver, monkeypatch):
    now = [1000.0]
    monkeypatch.setattr(rivals, "clock", lambda: now[0])
    node = driver.plug(0, "Webcam", WEBCAM)
    device = Device(None, (640, 480), share=True)

    def taken_after(seconds):
        now[0] += seconds
        with contextlib.suppress(Busy), contextlib.closing(device.connect()) as connection:
            return all(next(connection) for _ in range(3))
        return False

    assert taken_after(0) and taken_after(0)  # its own opens do not count
    connection = device.connect()
    next(connection)
    node.open("r+").close()  # a first try, which fails
    with pytest.raises(Busy):
        next(connection)
    assert not taken_after(6)
    with node.open("r+"):  # the call
        driver.busy = True
        assert not any(taken_after(5) for _ in range(5))
    driver.busy = False
    assert not taken_after(1) and not taken_after(2)
    assert taken_after(2)

    with node.open("r"):  # a mere query
        assert not taken_after(0)
    assert not taken_after(0)
    assert taken_after(3.5)

    node.open("r+").close()  # a call that came and went during a pause
    assert taken_after(600)
