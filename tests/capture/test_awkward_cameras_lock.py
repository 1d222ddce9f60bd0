"""The real daemon still says `away` behind cameras that are slow, stall, repeat or see little."""

import threading
import time

import cv2
import numpy as np
import pytest
from camera_server import CameraServer
from daemon_process import at_desk, configure, daemon, enroll
from support import scene


def slow(camera):
    camera.rate = 0.5


def stalling(camera):
    def stall():
        while camera.viewers:
            camera.stalled = True
            time.sleep(2.2)
            camera.stalled = False
            time.sleep(2.8)

    threading.Thread(target=stall, daemon=True).start()


def screen_lit(room):
    """The room at a tenth of its light, but for the face."""
    light = cv2.ellipse(np.full(room.shape, 0.1), (320, 190), (90, 120), 0, 0, 360, (1, 1, 1), -1)
    return (room * light).astype(np.uint8)


@pytest.mark.parametrize(
    ("occupied", "empty", "misbehave"),
    [
        (np.copy, np.copy, slow),
        (np.copy, np.copy, stalling),
        (np.copy, np.copy, CameraServer.freeze),
        (screen_lit, lambda room: room // 10, id),
    ],
    ids=["slow", "stalling", "identical frames", "dim room"],
)
def test_the_owner_is_missed(occupied, empty, misbehave):
    configure('owner = "Grace"\naway_after = 6')
    enroll()
    with CameraServer(occupied(at_desk()), rate=10) as camera, daemon(camera.url) as run:
        run.until(lambda: any(event.get("name") == "Grace" for event in run.events()))
        camera.show(empty(scene()))
        misbehave(camera)
        run.next("away")
        assert not [kind for kind in run.kinds() if kind.startswith("camera-")]
