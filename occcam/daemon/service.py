"""The systemd user unit: writing, starting and removing it."""

import os
import re
import subprocess
from contextlib import suppress
from importlib.resources import files
from pathlib import Path

import platformdirs

from occcam.core.errors import OcccamError

UNIT = "occcam.service"
JOURNAL = "`journalctl --user -u occcam -e`"
_BACK_OFF_SINCE = 254  # older releases of systemd complain of these keys in the journal
_BACK_OFF = ("RestartSteps=5", "RestartMaxDelaySec=2min")


def unit_file() -> Path:
    return platformdirs.user_config_path("systemd") / "user" / UNIT


def install(program: Path) -> None:
    """Write, enable and start the unit, or restart it if it runs."""
    if re.search(r"""["'\\\x00-\x1f]""", str(program)):
        raise OcccamError(
            f"systemd cannot start {program}, whose path has a quote or backslash; "
            "install occcam in another folder"
        )
    try:
        unit_file().parent.mkdir(parents=True, exist_ok=True)
        unit_file().write_text(_unit_text(program), encoding="utf-8")
    except OSError as error:
        raise OcccamError(
            f"cannot write {unit_file()}: {error.strerror}; make its folder writable"
        ) from None
    try:
        _systemctl("daemon-reload")
    except OcccamError as error:
        raise OcccamError(
            f"wrote {unit_file()}, but no systemd user manager answers ({error}); run this from "
            "a desktop or SSH login, not under sudo or su, or start `occcam run` another way"
        ) from None
    with suppress(OcccamError):  # there is nothing to reset the first time
        _systemctl("reset-failed", UNIT)
    try:
        _systemctl("enable", str(unit_file()))
        _systemctl("restart", UNIT)
    except OcccamError as error:
        raise OcccamError(f"the service did not start ({error}); {JOURNAL} says why") from None


def uninstall() -> bool:
    """Stop the service and remove its unit. Returns whether systemd confirmed the stop."""
    try:
        _systemctl("disable", "--now", UNIT)
        stopped = True
    except OcccamError:
        stopped = False
    (unit_file().parent / "default.target.wants" / UNIT).unlink(missing_ok=True)
    unit_file().unlink(missing_ok=True)
    for arguments in (["daemon-reload"], ["reset-failed", UNIT]):
        with suppress(OcccamError):
            _systemctl(*arguments)
    return stopped


def state() -> str | None:
    """systemd's word for the unit, such as "active" or "failed"; None if systemd is absent."""
    try:
        return _systemctl("show", "--property=ActiveState", "--value", UNIT)
    except OcccamError:
        return None


def _unit_text(program: Path) -> str:
    lines = [f"ExecStart={_quoted(str(program))} run"]
    # The service must see the same gallery and settings as the shell that installed it.
    for name in ("XDG_DATA_HOME", "XDG_CONFIG_HOME"):
        if folder := os.environ.get(name):
            lines.append(f"Environment={_quoted(f'{name}={folder}')}")
    if _systemd_version() >= _BACK_OFF_SINCE:
        lines.extend(_BACK_OFF)
    template = (files("occcam") / "systemd" / UNIT).read_text(encoding="utf-8")
    return re.sub(r"(?m)^ExecStart=.*", lambda _: "\n".join(lines), template)


def _quoted(word: str) -> str:
    escaped = word.translate(str.maketrans({"%": "%%", "\\": r"\\", '"': r"\"", "\n": r"\n"}))
    return escaped if re.fullmatch(r"[\w/.=@+-]+", word) else f'"{escaped}"'


def _systemd_version() -> int:
    with suppress(OcccamError):
        if match := re.match(r"systemd (\d+)", _systemctl("--version")):
            return int(match[1])
    return 0


def _systemctl(*arguments: str) -> str:
    try:
        done = subprocess.run(
            ["systemctl", "--user", *arguments], capture_output=True, text=True, check=True
        )
    except FileNotFoundError:
        raise OcccamError("systemctl is not installed") from None
    except subprocess.CalledProcessError as error:
        raise OcccamError(error.stderr.partition("\n")[0].rstrip(".")) from None
    return done.stdout.strip()
