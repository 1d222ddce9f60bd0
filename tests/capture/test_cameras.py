"""Plain files stand in for the nodes, with real inotify; only the driver's answers are made up.

tests/guest tries the same against the kernel.
"""

import errno
import fcntl
import os
import select
import struct
import time
from contextlib import closing, suppress
from pathlib import Path

import cv2
import numpy as np
import pytest
from daemon_process import eventually

from occcam.capture import calls, cameras, frames, microphone, v4l2
from occcam.capture.camera import Camera, Mode
from occcam.capture.cameras import find_camera, list_cameras
from occcam.capture.device import Device
from occcam.capture.faults import Busy, Lost

WEBCAM = [("YUYV", 640, 480, 30), ("YUYV", 1280, 720, 10), ("MJPG", 1280, 720, 30)]
INFRARED = [("GREY", 340, 340, 30)]
CAPTURE, METADATA, IO_MC = 1, 0x800000, 0x20000000
BUFFER = 1 << 20


class Driver:
    def __init__(self, folder):
        self.folder, self.nodes, self.busy, self.claimed = folder, {}, False, False
        self.other_ioctl = fcntl.ioctl

    def plug(self, number, name, modes, port=None, capabilities=CAPTURE):
        path = self.folder / f"video{number}"
        jpeg = cv2.imencode(".jpg", np.zeros((720, 1280, 3), np.uint8))[1].tobytes()
        path.write_bytes(jpeg.ljust(BUFFER, b"\0"))
        self.nodes[path] = name, modes, capabilities
        if port:
            link = self.folder / "v4l/by-path" / port
            link.parent.mkdir(parents=True, exist_ok=True)
            link.unlink(missing_ok=True)
            link.symlink_to(path)
        return path

    def ioctl(self, descriptor, request, asked):
        if request >> 8 & 0xFF != ord("V"):
            return self.other_ioctl(descriptor, request, asked)
        assert len(asked) == request >> 16 & 0x3FFF  # a request's number holds its size
        if not (node := self.nodes.get(Path(f"/proc/self/fd/{descriptor}").readlink())):
            raise OSError(errno.ENODEV, "unplugged")
        name, modes, capabilities = node
        index, code, *size = struct.unpack_from("4I", asked.ljust(16))
        of_format = [mode for mode in modes if mode[0].encode() == struct.pack("I", code)]
        answer = bytearray(asked)
        try:
            match request & 0xFF:
                case 0:
                    struct.pack_into("32s", answer, 16, name.encode())
                    struct.pack_into("I", answer, 88, capabilities)
                case 2:
                    formats = list(dict.fromkeys(mode[0] for mode in modes))
                    struct.pack_into("4s", answer, 44, formats[index].encode())
                case 74:
                    struct.pack_into("3I", answer, 8, 1, *of_format[index][1:3])
                case 75:
                    rates = [mode[3] for mode in of_format if list(mode[1:3]) == size]
                    struct.pack_into("3I", answer, 16, 1, 1, rates[index])
                case 5 | 8 if self.busy:
                    raise OSError(errno.EBUSY, "busy")
                case 8:
                    self.claimed = index > 0
                case 9 | 17:
                    struct.pack_into("I", answer, 8, BUFFER)
                    struct.pack_into("I", answer, 72, BUFFER)
        except IndexError:
            raise OSError(errno.EINVAL, "no more") from None
        return bytes(answer)


@pytest.fixture
def driver(tmp_path, monkeypatch):
    driver = Driver(tmp_path)
    monkeypatch.setattr(cameras, "DEVICES", tmp_path)
    monkeypatch.setattr(microphone, "SOUND_CARDS", tmp_path)
    monkeypatch.setattr(fcntl, "ioctl", driver.ioctl)
    return driver


def connect(device):
    return device.connect(sleep=lambda: None)


def test_cameras_are_listed_colour_first_without_metadata_nodes(driver, tmp_path):
    driver.plug(0, "IR", INFRARED)
    driver.plug(1, "IR", [], capabilities=METADATA)
    driver.plug(10, "Webcam", WEBCAM, port="usb-0:1")
    link = str(tmp_path / "v4l/by-path/usb-0:1")
    colour, infrared = list_cameras()
    assert (colour.name, list(colour.modes), colour.address) == ("Webcam", WEBCAM, link)
    assert infrared.address == str(tmp_path / "video0")
    assert find_camera(None) == find_camera("10") == find_camera(link) == colour


@pytest.mark.parametrize(
    ("name", "modes"),
    [
        ("Integrated IR Camera: Integrate", [("YUYV", 640, 360, 30)]),
        ("Integrated_Webcam_HD: Integrate", [("YUYV", 340, 340, 30), ("YUYV", 340, 374, 30)]),
        ("Integrated Camera: Integrated I", [("YUYV", 640, 480, 15)]),
    ],
)
def test_an_infrared_camera_that_offers_colour_formats_comes_second(driver, name, modes):
    driver.plug(0, name, modes)
    colour = driver.plug(2, "USB2.0 HD IR UVC WebCam: USB2.0", WEBCAM)
    assert find_camera(None).device == colour
    assert not find_camera(None).is_infrared


def test_the_nodes_of_an_ipu6_are_no_cameras(driver):
    for number in range(32):
        driver.plug(number, "ipu6", WEBCAM, capabilities=CAPTURE | IO_MC)
    assert list_cameras() == []
    with pytest.raises(Lost, match="only through libcamera"):
        find_camera(None)
    usb = driver.plug(32, "Webcam", WEBCAM)
    assert find_camera(None).device == usb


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
    driver.plug(1, "Webcam", [], capabilities=METADATA)
    with pytest.raises(Lost, match="not a camera"):
        find_camera("1")
    driver.plug(0, "Webcam", WEBCAM)
    driver.busy = True
    with pytest.raises(Busy, match="in use by another program"):
        next(connect(Device(None, (640, 480), share=False)))

    def forbid(*_):
        raise PermissionError

    with monkeypatch.context() as patch, pytest.raises(Lost, match=r"no permission.*video"):
        patch.setattr(os, "open", forbid)
        find_camera(None)


def test_jpeg_stays_undecoded_and_a_raw_frame_gets_its_shape(driver):
    driver.plug(0, "Webcam", WEBCAM)
    frame = next(connect(Device("0", (1280, 720), share=False)))
    assert frame.size_wh == (1280, 720) and "pixels" not in vars(frame)
    assert next(connect(Device("0", (640, 480), share=False))).pixels.shape == (480, 640, 3)


@pytest.mark.parametrize("format", frames.LAYOUTS)
def test_padded_rows_are_cut_off_and_a_short_buffer_is_no_frame(format):
    layout = frames.LAYOUTS[format]
    stride = 32 * layout.pixel_bytes
    data = np.full(int(8 * layout.rows) * stride, 128, np.uint8)
    pixels = frames.from_buffer(data, format, (24, 8), stride, 0).pixels
    assert pixels.shape == (8, 24, 3) and abs(pixels.mean() - 129) < 2
    assert not np.shares_memory(pixels, data)
    assert frames.from_buffer(data[:-1], format, (24, 8), stride, 0) is None


def test_a_camera_is_followed_to_its_new_number(driver):
    node = driver.plug(0, "Webcam", WEBCAM, port="usb-0:1")
    device = Device("0", (640, 480), share=True)
    connection = connect(device)
    next(connection)
    node.unlink()
    with pytest.raises(Lost, match="no camera at"):
        list(connection)
    driver.plug(0, "Another", WEBCAM)
    node = driver.plug(2, "Webcam", WEBCAM, port="usb-0:1")
    assert next(connect(device)) and device.name == str(node)


class Desk:
    """A shared camera, on a clock that moves only when told to."""

    def __init__(self, driver, monkeypatch):
        self.now, self.driver = 10_000.0, driver
        self.node = driver.plug(0, "Webcam", WEBCAM)
        for module in (calls, microphone):
            monkeypatch.setattr(module, "clock", lambda: self.now)
        self.device = Device(None, (640, 480), share=True)

    def wait(self, seconds):
        """Once the watcher's thread has seen all that has happened."""
        if inotify := self.device._calls._inotify:
            eventually(lambda: not pending(inotify))
            time.sleep(0.03)
        self.now += seconds

    def taken_after(self, seconds):
        self.wait(seconds)
        with suppress(Busy), closing(connect(self.device)) as connection:
            return all(next(connection) for _ in range(3))
        return False


def pending(inotify):
    return select.select([inotify], [], [], 0)[0]


@pytest.fixture
def desk(driver, monkeypatch):
    desk = Desk(driver, monkeypatch)
    assert desk.taken_after(0) and desk.taken_after(0)  # its own opens do not count
    return desk


def test_the_camera_is_freed_at_anothers_open_with_no_frame_being_read(desk):
    connection = connect(desk.device)
    next(connection)
    assert desk.driver.claimed
    with desk.node.open("r+"):
        eventually(lambda: not desk.driver.claimed)
    with pytest.raises(Busy, match="another program wants"):
        next(connection)
    assert not desk.taken_after(9)  # it was a first try, which may be followed by a second
    assert desk.taken_after(2)


def test_an_open_in_the_same_instant_as_our_own_is_noticed(desk, monkeypatch):
    rivals, own_open = [], v4l2._open

    def both(path, access):
        with desk.device._calls._lock:  # holds up the watcher, so that the events lie together
            desk.node.with_name("other").touch()  # which it takes first
            time.sleep(0.05)
            rivals.append(os.open(path, os.O_RDWR))
            return own_open(path, access)

    monkeypatch.setattr(v4l2, "_open", both)
    with pytest.raises(Busy):
        for _ in connect(desk.device):
            pass
    os.close(*rivals)


def test_it_stays_away_for_minutes_after_a_call(desk):
    with desk.node.open("r+"):
        desk.driver.busy = True
        assert not any(desk.taken_after(100) for _ in range(5))
    desk.driver.busy = False
    assert not desk.taken_after(10) and not desk.taken_after(105)
    assert desk.taken_after(10)


def test_a_call_counts_that_came_and_went_while_the_camera_was_closed(desk):
    with desk.node.open("r+"):
        desk.wait(600)
    assert not desk.taken_after(60)
    desk.device.forget_calls()
    assert desk.taken_after(0)


def test_a_query_or_an_idle_open_keeps_it_away_only_briefly(desk):
    with desk.node.open("r"):
        assert not desk.taken_after(0)
    assert not desk.taken_after(2)
    assert desk.taken_after(2)
    with desk.node.open("r+"):  # as a panel for the camera's settings does
        assert not desk.taken_after(9)
        assert desk.taken_after(2)


def test_it_stays_away_while_a_microphone_records_but_not_for_ever(desk, tmp_path):
    status = tmp_path / "card0/pcm0c/sub0/status"
    status.parent.mkdir(parents=True)
    connection = connect(desk.device)
    next(connection)
    status.write_text("state: RUNNING\n")
    desk.wait(3)
    with pytest.raises(Busy, match="microphone"):
        next(connection)
    assert not desk.driver.claimed and not desk.taken_after(3600)
    assert desk.taken_after(3700)
    status.write_text("closed\n")
    assert desk.taken_after(3)
    status.write_text("state: RUNNING\n")
    assert not desk.taken_after(3)
    desk.device.forget_calls()
    assert desk.taken_after(3)
