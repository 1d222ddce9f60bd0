"""Against a real PipeWire and WirePlumber, which each test starts for itself."""

import os
import shutil
import subprocess
from contextlib import ExitStack, closing
from pathlib import Path

import pytest
from daemon_process import eventually

from occcam.capture import cameras, live, microphone, pipewire
from occcam.capture.camera import Mode
from occcam.capture.faults import Busy, Lost
from occcam.capture.live import Live
from occcam.capture.pipewire import graph, stream
from occcam.core.errors import OcccamError

MODES = (640, 480, 5, 640, 480, 30, 1280, 720, 30, 1920, 1080, 30, 2560, 1440, 15)


@pytest.fixture(scope="session")
def program(tmp_path_factory):
    if not all(map(shutil.which, ("pipewire", "pw-dump", "wireplumber", "cc", "pkg-config"))):
        pytest.skip("needs pipewire, wireplumber, a C compiler and libpipewire's headers")
    built = tmp_path_factory.mktemp("pipewire") / "camera"
    flags = subprocess.check_output(["pkg-config", "--cflags", "--libs", "libpipewire-0.3"])
    source = Path(__file__).with_name("pipewire_camera.c")
    subprocess.run(["cc", source, "-o", built, *flags.split()], check=True)
    return built


class Desktop(ExitStack):
    def __init__(self, program):
        super().__init__()
        self.program = program

    def start(self, *command, **options):
        options.setdefault("stdout", subprocess.DEVNULL)
        process = subprocess.Popen([*map(str, command)], stderr=subprocess.DEVNULL, **options)
        self.enter_context(process)
        self.callback(process.kill)
        return process

    def boot(self):
        self.server = self.start("pipewire")
        eventually(graph.snapshot)
        # Its linking rules alone, so that it touches no sound card or camera of this machine.
        old = b" 0.4." in subprocess.check_output(["wireplumber", "--version"])
        self.start("wireplumber", *(["-c", "policy.conf"] if old else ["-p", "policy"]))

    def plug(self, name, level=128, format="YUY2", modes=MODES, **options):
        process = self.start(self.program, "source", name, level, format, *modes, **options)
        eventually(lambda: f"{name!r}" in str(graph._nodes(graph.snapshot(), "Video/Source")))
        return process

    def call(self, name, *modes):
        """The program, and what it has to say of its mode and its first frame."""
        command = self.program, "reader", name, 0, "YUY2", *modes
        process, lines = self.start(*command, stdout=subprocess.PIPE, text=True), []
        for line in process.stdout:
            lines.append(line.strip())
            if line.startswith(("frame", "error")):
                break
        return process, lines[-2:]

    def watch(self, source=None):
        return self.enter_context(closing(Live(source, share=True)))


@pytest.fixture
def desktop(program, tmp_path, monkeypatch):
    monkeypatch.setattr(cameras, "DEVICES", tmp_path)
    monkeypatch.setattr(live, "RETRY_S", 0.1)
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path))
    monkeypatch.setenv("DBUS_SESSION_BUS_ADDRESS", "disabled:")
    with Desktop(program) as desktop:
        desktop.boot()
        yield desktop


def test_without_pipewire_there_is_one_plain_message():
    assert graph.snapshot() == {}
    with pytest.raises(OcccamError, match="PipeWire is not running"):
        pipewire.describe()
    with pytest.raises(Lost, match="needs PipeWire, which is not running"):
        Live("pipewire:front").first()


@pytest.mark.parametrize("format", ["YUY2", "RGBA"])
def test_it_is_listed_and_chosen_where_v4l2_has_none(desktop, format):
    desktop.plug("screen", modes=(800, 600, 0))
    desktop.plug("front", format=format)
    (listed,) = cameras.list_cameras()
    assert (listed.address, len(listed.modes)) == ("pipewire:front", 5)
    assert pipewire.describe().endswith(", 1 camera")
    camera = desktop.watch()
    for _ in range(3):
        frame = camera.first()
        assert frame.size_wh == (960, 540) and abs(frame.pixels.astype(int) - 130).max() < 8
    assert (camera.origin.name, camera.origin.mode[1:]) == ("pipewire:front", (1920, 1080, 30))
    camera.close()
    eventually(lambda: not graph._nodes(graph.snapshot(), "Stream/Input"))
    camera.first()


def test_no_other_camera_is_ever_opened(desktop):
    other = desktop.plug("back", 200, "RGBA", stdout=subprocess.PIPE)
    front = desktop.plug("front", 100, "RGBA")
    camera = desktop.watch("pipewire:front")
    assert camera.first().pixels.mean() < 110
    front.kill()
    eventually(lambda: not camera.read() and "no camera pipewire:front" in str(camera.fault))
    # As when it goes between being found and being asked for.
    missing = stream.Capture("pipewire:front", Mode("AB24", 640, 480, 30), 480)
    with closing(missing), pytest.raises(Lost):
        eventually(lambda: missing.read(0.1))
    desktop.plug("front", 100, "RGBA")
    assert eventually(camera.read).pixels.mean() < 110
    other.kill()
    assert other.stdout.read() == b""  # it has never been given a mode


def test_a_call_that_came_first_is_joined_in_its_own_mode(desktop):
    desktop.plug("front")
    assert desktop.call("front", 1280, 720, 30)[1] == ["1280x720 at 30", "frame"]
    camera = desktop.watch()
    assert camera.first().size_wh == (1280, 720)


@pytest.mark.parametrize("size", [(1920, 1080), (1280, 720)])
def test_a_later_call_gets_no_less_than_it_asks_for_and_watching_goes_on(desktop, size):
    desktop.plug("front")
    camera = desktop.watch()
    camera.first()
    call, told = desktop.call("front", *size, 30)
    assert told == ["1920x1080 at 30", "frame"]
    assert camera.first() and camera.first() and call.poll() is None


def test_a_v4l2_program_is_given_the_device_behind_a_pipewire_camera(desktop, tmp_path):
    (node := tmp_path / "node").touch()
    desktop.plug("front", env=os.environ | {"PIPEWIRE_PROPS": f"api.v4l2.path={node}"})
    camera = desktop.watch()
    camera.first()
    with node.open("r+"):
        eventually(lambda: not graph._nodes(graph.snapshot(), "Stream/Input"))
    assert isinstance(eventually(lambda: not camera.read() and camera.fault), Busy)


def test_it_comes_back_after_pipewire_has_restarted(desktop):
    desktop.plug("front")
    camera = desktop.watch()
    camera.first()
    desktop.server.kill()
    assert isinstance(eventually(lambda: not camera.read() and camera.fault), Lost)
    desktop.boot()
    desktop.plug("front")
    eventually(camera.read)


def test_a_recording_program_is_heard_and_a_level_meter_is_not(desktop, monkeypatch):
    monkeypatch.setattr(microphone, "CHECK_S", 0)
    node = "factory.name=support.null-audio-sink media.class=Audio/Source/Virtual node.name=mic"
    node += " audio.position=[MONO] object.linger=true"
    subprocess.run(["pw-cli", "create-node", "adapter", f"{{{node}}}"], check=True)
    heard = microphone.Microphone()
    record = "pw-record", "--target", "mic", os.devnull, "--format", "s16"
    desktop.start(*record, env=os.environ | {"PIPEWIRE_PROPS": "stream.monitor=true"})
    meters = lambda: graph._nodes(heard._pipewire.objects, "Stream/Input/Audio")  # noqa: E731
    eventually(lambda: [node["state"] for node in meters()] == ["running"])
    assert heard.caller(0) is None
    call = desktop.start(*record, env=os.environ | {"PIPEWIRE_PROPS": "application.name=Talk"})
    assert eventually(lambda: heard.caller(0)) == "Talk"
    call.terminate()
    eventually(lambda: heard.caller(0) is None)


def test_libcameras_offers_and_an_ipu6s_own_nodes_are_understood():
    def node(name, **more):
        size = {"default": {"width": 8, "height": 8}, "min": {"width": 2, "height": 2}}
        size["max"] = {"width": 3264, "height": 2448}
        offer = {"mediaSubtype": "raw", "format": "BGRx", "size": size}  # and no rate
        properties = {"media.class": "Video/Source", "node.name": name, **more}
        return {"state": "idle", "props": properties, "params": {"EnumFormat": [offer]}}

    objects = {1: node("ipu6", **{"api.v4l2.cap.device-caps": "24a00001"}), 2: node("ov2740")}
    (camera,) = graph.cameras(objects)
    assert (camera.address, str(camera.best_mode())) == ("pipewire:ov2740", "1920x1080 XR24")
