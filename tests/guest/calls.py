"""How often a browser's first try gets the camera. `tests/guest/run FOLDER calls` runs this.

A click on the page turns the video on or off, as a call's button does. The camera is the kernel's
vivid driver, as a webcam that shows its test pattern.
"""

import os
import queue
import subprocess
import tempfile
import threading
import time
from collections import Counter
from contextlib import ExitStack
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
from daemon_process import eventually
from guest.camera import PATIENCE, reaches, shell

from occcam.control import client
from occcam.core import settings

TRIES = 20
REACH_S = 0.3
"""From the pointer's first movement to the click."""
VIDEO_OFF_S = 10
PAGE = b"""<!doctype html><body style="margin: 0; height: 100vh"><script>
const tell = (word) => fetch("/" + word, {method: "POST"});
let stream;
document.body.onclick = async () => {
  if (stream) {
    stream.getTracks().forEach((track) => track.stop());
    stream = null;
    return tell("off");
  }
  try {
    const video = document.createElement("video");
    video.muted = true;
    video.srcObject = stream = await navigator.mediaDevices.getUserMedia({video: true});
    await video.play();  // which waits for the first frame
    video.srcObject = null;
    tell("on");
  } catch (error) {
    tell(error.name);
  }
};
requestAnimationFrame(() => tell("ready"));
</script>"""
FIREFOX_SETTINGS = """
user_pref("media.navigator.permission.disabled", true);
user_pref("browser.aboutwelcome.enabled", false);
user_pref("browser.preonboarding.enabled", false);
user_pref("datareporting.policy.dataSubmissionEnabled", false);
user_pref("termsofuse.bypassNotification", true);
user_pref("privacy.webrtc.hideGlobalIndicator", true);
user_pref("dom.ipc.processPrelaunch.enabled", false);
user_pref("ui.prefersReducedMotion", 1);
"""
BROWSERS = {
    "chromium": "chromium --use-fake-ui-for-media-stream --disable-gpu --no-first-run"
    " --disable-background-networking --disable-component-update --disable-sync"
    " --user-data-dir={profile} --window-position=0,0 --window-size=500,400 --app={url}",
    "firefox": "firefox-esr --profile {profile} --width 500 --height 400 {url}",
}
told = queue.SimpleQueue()


class Page(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200)
        self.send_header("Content-Type", "text/html")
        self.end_headers()
        self.wfile.write(PAGE)

    def do_POST(self):
        told.put(self.path[1:])
        self.send_response(204)
        self.end_headers()

    def log_message(self, *_):
        pass


def started(stack, command, output=subprocess.DEVNULL):
    process = subprocess.Popen(command.split(), stdout=output, stderr=output)
    stack.enter_context(process)
    stack.callback(process.terminate)


@pytest.fixture(scope="module")
def url():
    shell("sudo modprobe vivid node_types=1 num_inputs=1 input_types=0 && udevadm settle")
    shell("v4l2-ctl --set-ctrl osd_text_mode=2")
    os.environ["DISPLAY"] = ":0"
    with ExitStack() as stack:
        started(stack, "Xvfb :0 -screen 0 500x400x24 -noreset")
        eventually(Path("/tmp/.X11-unix/X0").exists, PATIENCE)
        server = stack.enter_context(ThreadingHTTPServer(("127.0.0.1", 0), Page))
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/"


@pytest.fixture(scope="module", params=BROWSERS)
def browser(request, url):
    profile = Path(tempfile.mkdtemp())
    (profile / "user.js").write_text(FIREFOX_SETTINGS)
    command = BROWSERS[request.param]
    with ExitStack() as stack:
        started(stack, command.format(profile=profile, url=url))
        assert told.get(timeout=3 * PATIENCE) == "ready"
        time.sleep(10)  # the page shows before it takes clicks
        assert turns_on(), "the browser fails even with no daemon"
        yield shell(f"{command.split()[0]} --version 2>/dev/null")


def click():
    """What the page then says."""
    shell(f"xdotool mousemove 200 320 sleep {REACH_S} mousemove 250 330 click 1")
    return told.get(timeout=PATIENCE)


def turns_on():
    """Whether the first try gives a picture. The video is then turned off."""
    if click() != "on":
        return False
    time.sleep(1)
    assert click() == "off"
    return True


@pytest.mark.parametrize("camera_use", ["idle", "continuous"])
def test_first_tries(browser, camera_use):
    # In idle mode this makes the daemon take the camera after 2 s without input.
    settings.change(camera_use=camera_use, away_after=4)
    worked = Counter()
    with ExitStack() as stack:
        started(stack, "occcam run", output=None)
        for _ in range(TRIES):
            # The hard case: every call is joined while the daemon holds the camera.
            reaches("watching", streaming=True)
            worked["joining"] += turns_on()
            time.sleep(VIDEO_OFF_S)
            worked["video on again"] += turns_on()
            print(dict(worked))
            time.sleep(1)
            client.ask("resume")  # in place of waiting for two minutes
    print(f"\n{browser}, {camera_use}: of {TRIES} first tries, {dict(worked)}")
    assert camera_use == "continuous" or min(worked.values()) >= 0.95 * TRIES
