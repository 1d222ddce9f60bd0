import json

import pytest
from camera_server import CameraServer
from daemon_process import at_desk, configure, enroll
from support import portrait, scene, swaying, write_clip


@pytest.fixture
def camera():
    with CameraServer(at_desk(), rate=15, login="ada:hunter2") as camera:
        yield camera


@pytest.fixture
def clip(tmp_path):
    return write_clip(tmp_path / "clip.avi", [*swaying(portrait("grace"), 20), *[scene()] * 45])


@pytest.fixture
def fired(tmp_path):
    """Grace owns the machine and is soon missed. Gives the lines that the hooks have written."""
    notes = tmp_path / "hooks"
    notes.touch()
    note = json.dumps(["sh", "-c", f"echo $OCCCAM_EVENT $OCCCAM_NAME $NOTIFY_SOCKET >> {notes}"])
    kinds = ("arrived", "left", "away-soon", "away", "back", "paused", "stopped")
    hooks = "".join(f"{kind} = {note}\n" for kind in kinds)
    configure(f'owner = "Grace"\naway_after = 3\nleave_after = 3\n[hooks]\n{hooks}')
    enroll()
    return lambda: notes.read_text().splitlines()
