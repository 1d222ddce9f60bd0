"""A V4L2 camera from the kernel's vivid driver, which loops a clip from its output to its input.

Like a USB camera's driver, it gives its buffers to one program and tells the others EBUSY.
"""

import subprocess
import tempfile
import time
from pathlib import Path

import cv2
import numpy as np
from daemon_process import eventually
from support import portrait, scene, swaying

from occcam.control import client

PATIENCE = 240  # seconds; emulation is slow
OUTPUT = "/dev/video20"
PAL_SIZE = (720, 576)


def shell(command, **options):
    return subprocess.run(
        command, shell=True, check=True, stdout=subprocess.PIPE, text=True, **options
    ).stdout.strip()


def reaches(state, present=None, *, streaming=False):
    """Wait for the daemon's state, and return the seconds that it took."""
    start = time.monotonic()

    def holds():
        time.sleep(0.3)
        status = client.status()
        reached = status["state"] == state and present in (None, status.get("present"))
        return reached and (not streaming or status["fps"] > 0)

    eventually(holds, PATIENCE)
    return round(time.monotonic() - start, 1)


class Camera:
    def __init__(self):
        self._folder = Path(tempfile.mkdtemp())
        self._player = self.device = None
        self._film("person", swaying(portrait("grace"), 8))
        self._film("nobody", [scene()] * 8)

    def plug(self, number=0, showing="person"):
        self.device = f"/dev/video{number}"
        # One S-Video input with a scaler, and one S-Video output.
        shell(
            "sudo modprobe vivid node_types=0x101 num_inputs=1 input_types=2 num_outputs=1"
            f" output_types=0 ccs_cap_mode=4 ccs_out_mode=0 vid_cap_nr={number} vid_out_nr=20"
            " && udevadm settle"
            f" && v4l2-ctl -d {self.device} --set-ctrl loop_video=1,osd_text_mode=2"
        )
        self.show(showing)

    def unplug(self):
        shell("echo vivid.0 | sudo tee /sys/bus/platform/drivers/vivid/unbind")
        self._stop_player()
        # The module goes only once every program has closed the device.
        eventually(lambda: Path("/sys/module/vivid/refcnt").read_text().strip() == "0")
        shell("sudo rmmod vivid")

    def show(self, clip):
        self._stop_player()
        self._player = subprocess.Popen(
            f"exec v4l2-ctl -d {OUTPUT} --stream-out-mmap=16 --stream-loop"
            f" --stream-from {self._folder / clip} &>/dev/null",
            shell=True,
            executable="bash",
        )
        # vivid shows noise whenever the player falls behind.
        shell(f"sudo chrt --fifo --pid 10 {self._player.pid}")

    def _stop_player(self):
        if self._player:
            self._player.kill()
            self._player.wait()

    def _film(self, name, frames):
        noise = np.random.default_rng(0)
        with (self._folder / name).open("wb") as file:
            for frame in frames:
                frame = cv2.resize(frame, PAL_SIZE)
                frame = cv2.add(frame, noise.integers(0, 4, frame.shape, np.uint8))
                file.write(cv2.cvtColor(frame, cv2.COLOR_BGR2YUV_YUYV).tobytes())
