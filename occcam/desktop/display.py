"""Finding the desktop's display from a process that started before the desktop did."""

import os
from contextlib import closing, suppress
from pathlib import Path

from jeepney import DBusAddress

from occcam.desktop.bus import UNAVAILABLE, Bus

_SYSTEMD = DBusAddress(
    "/org/freedesktop/systemd1", "org.freedesktop.systemd1", "org.freedesktop.systemd1.Manager"
)
_DISPLAYS = {"DISPLAY", "WAYLAND_DISPLAY"}
_VARIABLES = _DISPLAYS | {
    *("XAUTHORITY", "XDG_CURRENT_DESKTOP", "XDG_SESSION_TYPE", "DBUS_SESSION_BUS_ADDRESS"),
    *("SWAYSOCK", "I3SOCK", "HYPRLAND_INSTANCE_SIGNATURE"),
}


def desktop_environment(*, service: bool) -> dict[str, str]:
    """This process's environment, with the variables that lead to the desktop as it is now.

    A service's own are those of the moment when it started, so the ones that the desktop has given
    to systemd replace them. A desktop that gave none is found by its Wayland socket.
    """
    environment = dict(os.environ)
    if service or not environment.keys() & _DISPLAYS:
        with suppress(*UNAVAILABLE), closing(Bus(system=False)) as bus:
            exported = (line.partition("=") for line in bus.get(_SYSTEMD, "Environment"))
            environment |= {name: value for name, _, value in exported if name in _VARIABLES}
    if not environment.keys() & _DISPLAYS and (runtime := environment.get("XDG_RUNTIME_DIR")):
        for socket in sorted(Path(runtime).glob("wayland-?"))[:1]:
            environment["WAYLAND_DISPLAY"] = socket.name
    return environment
