"""Desktops for the tests: a private bus with python-dbusmock's services, and headless Sway."""

import os
import shutil
import subprocess
import time
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path

import pytest
from daemon_process import eventually
from jeepney import DBusAddress
from jeepney.bus_messages import message_bus

from occcam.desktop import mutter
from occcam.desktop.bus import Bus
from occcam.desktop.session import LOGIND

DBUSMOCK = ["/usr/bin/python3", "-m", "dbusmock"]
MOCK = "org.freedesktop.DBus.Mock"


def needs(*programs):
    if missing := [program for program in programs if not shutil.which(program)]:
        pytest.skip(f"needs {' and '.join(missing)}")


@contextmanager
def running(*command, **options):
    options = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL} | options
    with subprocess.Popen(command, **options) as process:
        try:
            yield process
        finally:
            process.kill()


class Desktop:
    """One bus stands for both the system's and the session's."""

    def __init__(self, stack, monkeypatch):
        needs("dbus-daemon")
        if not Path("/usr/lib/python3/dist-packages/dbusmock").exists():
            pytest.skip("needs python3-dbusmock")
        address = f"unix:path={os.environ['XDG_RUNTIME_DIR']}/bus"
        command = ["dbus-daemon", "--session", "--nofork", "--print-address", "--address", address]
        self.daemon = stack.enter_context(running(*command, stdout=subprocess.PIPE))
        self.daemon.stdout.readline()
        for bus in ("SYSTEM", "SESSION"):
            monkeypatch.setenv(f"DBUS_{bus}_BUS_ADDRESS", address)
        self._stack, self._bus = stack, stack.enter_context(closing(Bus(system=False)))
        self._logind = DBusAddress("/org/freedesktop/login1", LOGIND, MOCK)
        self._mutter = DBusAddress("/org/gnome/Mutter/IdleMonitor/Core", mutter.NAME, MOCK)

    def _serve(self, name, *arguments):
        self._stack.enter_context(running(*DBUSMOCK, *arguments))
        eventually(lambda: self._bus.call(message_bus, "NameHasOwner", "s", name))

    def start_logind(self):
        self._serve(LOGIND, "--template", "logind")

    def log_in(self, name, *, user=None, active=True):
        user = os.getuid() if user is None else user
        self._bus.call(self._logind, "AddSession", "ssusb", name, "seat0", user, name, active)

    def set(self, session, **properties):
        target = DBusAddress(f"{self._logind.object_path}/session/{session}", LOGIND, MOCK)
        values = {name: ("b", value) for name, value in properties.items()}
        self._bus.call(target, "UpdateProperties", "sa{sv}", f"{LOGIND}.Session", values)

    def sleep(self, begins):
        signal = (f"{LOGIND}.Manager", "PrepareForSleep", "b", [("b", begins)])
        self._bus.call(self._logind, "EmitSignal", "sssav", *signal)

    def sleep_delays(self):
        return self._bus.call(self._logind.with_interface(f"{LOGIND}.Manager"), "ListInhibitors")

    def start_mutter(self):
        """As Mutter does, it fires a watch once, at the next input. It starts long idle."""
        self._serve(mutter.NAME, mutter.NAME, self._mutter.object_path, mutter.NAME)
        now = "__import__('time').monotonic()"
        fire = "self.watch and self.EmitSignal('', 'WatchFired', 'u', [1]); self.watch = False"
        methods = [
            ("Start", "", "", f"self.watch = False; self.input_at = {now} - 600"),
            ("GetIdletime", "", "t", f"ret = int(1000 * ({now} - self.input_at))"),
            ("AddUserActiveWatch", "", "u", "self.watch = True; ret = 1"),
            ("Input", "d", "", f"self.input_at = {now} - args[0]; {fire}"),
        ]
        self._bus.call(self._mutter, "AddMethods", "sa(ssss)", mutter.NAME, methods)
        self._bus.call(self._mutter.with_interface(mutter.NAME), "Start")

    def press_key(self, seconds_ago=0.0):
        self._bus.call(self._mutter.with_interface(mutter.NAME), "Input", "d", seconds_ago)

    def type_until(self, condition):
        return eventually(lambda: self.press_key() or time.sleep(0.05) or condition())

    def export(self, *variables):
        """Start a user manager to which the desktop has given these variables."""
        name, path = "org.freedesktop.systemd1", "/org/freedesktop/systemd1"
        self._serve(name, name, path, f"{name}.Manager")
        value = ("", "Environment", ("as", list(variables)))
        self._bus.call(DBusAddress(path, name, MOCK), "AddProperty", "ssv", *value)


@contextmanager
def mock_desktop(monkeypatch):
    with ExitStack() as stack:
        yield Desktop(stack, monkeypatch)


@contextmanager
def sway():
    """Gives its socket's name. Sway refuses to run as root."""
    needs("sway", "wtype")
    runtime = Path(os.environ["XDG_RUNTIME_DIR"])
    (runtime / "sway.conf").write_text("xwayland disable\nswaybg_command -\n")
    user = 65534 if os.getuid() == 0 else None
    with suppress(TypeError):
        os.chown(runtime, user, -1)
    headless = {"WLR_BACKENDS": "headless", "WLR_RENDERER": "pixman", "HOME": str(runtime)}
    command = ["sway", "--config", runtime / "sway.conf"]
    with running(*command, env=os.environ | headless, user=user, group=user, cwd=runtime):
        yield eventually(lambda: list(runtime.glob("wayland-?")))[0].name
