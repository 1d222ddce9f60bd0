"""The hooks that `setup` writes, for locking the screen and for notifications."""

import os
import shutil
import subprocess

from occcam.core import settings
from occcam.core.errors import OcccamError
from occcam.daemon import service

NOTIFICATIONS = {
    "away-soon": [
        *("notify-send", "--expire-time=5000"),
        *("Are you still there?", "occcam cannot see you. Look at the camera."),
    ],
    "onlooker": ["notify-send", "--urgency=critical", "Someone is behind you"],
}
LOCK_SESSION = ["loginctl", "lock-session"]
# Sway has no locker that listens to logind. A unit of its own lets swaylock outlive the hook, and
# frees its password check from the service's limits.
_LOCK_UNIT = ["systemd-run", "--user", "--collect", "--unit=occcam-lock"]
_EXIT_TYPE_SINCE = 250


def lock_command() -> list[str]:
    """The `away` hook for this desktop."""
    return _in_lock_unit(["swaylock"]) if os.environ.get("SWAYSOCK") else LOCK_SESSION


def is_lock_command(hook: list[str]) -> bool:
    """Whether `setup` wrote this hook, and so may take it out."""
    return hook == LOCK_SESSION or (hook[:4] == _LOCK_UNIT and hook[-1] == "swaylock")


def try_lock(hook: list[str]) -> None:
    """Lock the screen now, or raise the reason why not."""
    commands = [hook]
    if hook != LOCK_SESSION:
        if not shutil.which("swaylock"):
            raise OcccamError("swaylock is not installed")
        commands.insert(0, ["systemctl", "--user", "import-environment", "WAYLAND_DISPLAY"])
    for command in commands:
        try:
            subprocess.run(command, stdout=2, check=True)
        except OSError as error:
            raise OcccamError(f"cannot start {command[0]}: {error.strerror}") from None
        except subprocess.CalledProcessError:
            raise OcccamError(f"{command[0]} failed") from None


def mend_lock() -> None:
    """Bring a stored `away` hook up to date, if its unit would kill a locker that forks."""
    hook = settings.load().hooks.get("away", [])
    if hook[:4] == _LOCK_UNIT and hook[4:] and not hook[4].startswith("-"):
        settings.change(hooks={"away": _in_lock_unit(hook[4:])})


def _in_lock_unit(locker: list[str]) -> list[str]:
    """The command that starts a locker in a unit that lasts as long as any of its processes.

    By default a unit ends with its first process, which would kill a locker that daemonizes.
    """
    if 0 < service.systemd_version() < _EXIT_TYPE_SINCE:
        return [*_LOCK_UNIT, "--property=KillMode=process", *locker]
    # With no value, --setenv passes on the display that the daemon has found for its hooks.
    return [*_LOCK_UNIT, "--property=ExitType=cgroup", "--setenv=WAYLAND_DISPLAY", *locker]
