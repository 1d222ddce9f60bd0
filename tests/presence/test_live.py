"""The real daemon locks on a departure, however poor the stream or the light."""

import time

import numpy as np
import pytest
from camera_server import CameraServer
from daemon_process import at_desk, configure, daemon, enroll
from support import portrait, scene


def slow_stream(camera):
    camera.rate = 0.5
    camera.show(scene())


def stalling_stream(camera):
    """It stalls for 2.2 s in every 5."""
    camera.show(scene())
    send = camera.part

    def part(jpeg):
        time.sleep(max(2.2 - time.monotonic() % 5, 0))
        return send(jpeg)

    camera.part = part


def identical_frames(camera):
    camera.show(scene())
    camera.freeze()


def darkness(camera):
    camera.show(np.zeros_like(scene()))


def lit_by_the_screen():
    frame = np.zeros_like(scene())
    face = portrait("grace")[60:380, 140:400]
    frame[80:400, 190:450] = face
    return frame


@pytest.mark.parametrize(
    ("before", "leave"),
    [
        (at_desk, slow_stream),
        (at_desk, stalling_stream),
        (at_desk, identical_frames),
        (lit_by_the_screen, darkness),
    ],
)
def test_a_departure_locks(before, leave):
    configure('owner = "Grace"\naway_after = 5\n')
    enroll()
    with CameraServer(before(), rate=15) as camera, daemon(camera.url) as run:
        assert run.next("arrived")["name"] == "Grace"
        leave(camera)
        assert run.next("away")["reason"] == "absent"
        assert run.kinds() == ["arrived", "away-soon", "away"]
