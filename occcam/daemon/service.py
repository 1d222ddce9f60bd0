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
    # The service must see the same gallery and settings as the shell that installed it.
    folders = [name for name in ("XDG_DATA_HOME", "XDG_CONFIG_HOME") if os.environ.get(name)]
    _write(program, [f"Environment={_quoted(f'{name}={os.environ[name]}')}" for name in folders])
    try:
        _systemctl("daemon-reload")
    except OcccamError as error:
        raise OcccamError(
            f"wrote {unit_file()}, but no systemd user manager answers ({error}); run this from "
            "a desktop or SSH login, not under sudo or su, or start `occcam run` another way"
        ) from None
    _start(["enable", str(unit_file())], ["restart", UNIT])


def refresh(program: Path) -> bool:
    """Rewrite an installed unit for this version. Returns whether the service was restarted.

    It keeps its folders, and stays stopped or disabled if the user has made it so.
    """
    _write(program, re.findall(r'(?m)^Environment="?XDG_.*', unit_file().read_text("utf-8")))
    with suppress(OcccamError):
        _systemctl("daemon-reload")
    if state() in (None, "inactive"):
        return False
    _start(["restart", UNIT])
    return True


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


def systemd_version() -> int:
    """0 if it is unknown."""
    with suppress(OcccamError):
        if match := re.match(r"systemd (\d+)", _systemctl("--version")):
            return int(match[1])
    return 0


def _write(program: Path, environment: list[str]) -> None:
    if re.search(r"""["'\\\x00-\x1f]""", str(program)):
        raise OcccamError(
            f"systemd cannot start {program}, whose path has a quote or backslash; "
            "install occcam in another folder"
        )
    template = (files("occcam") / "systemd" / UNIT).read_text(encoding="utf-8")
    back_off = _BACK_OFF if systemd_version() >= _BACK_OFF_SINCE else ()
    lines = "\n".join([*environment, *back_off])
    text = re.sub(
        r"(?m)^ExecStart=\S+ \S+(.*)",
        lambda line: f"ExecStart={_quoted(str(program))}{line[1]}\n{lines}",
        template,
    )
    try:
        unit_file().parent.mkdir(parents=True, exist_ok=True)
        unit_file().write_text(text, encoding="utf-8")
    except OSError as error:
        raise OcccamError(
            f"cannot write {unit_file()}: {error.strerror}; make its folder writable"
        ) from None


def _start(*commands: list[str]) -> None:
    with suppress(OcccamError):  # there is nothing to reset the first time
        _systemctl("reset-failed", UNIT)
    try:
        for arguments in commands:
            _systemctl(*arguments)
    except OcccamError as error:
        raise OcccamError(f"the service did not start ({error}); {JOURNAL} says why") from None


def _quoted(word: str) -> str:
    escaped = word.translate(str.maketrans({"%": "%%", "\\": r"\\", '"': r"\"", "\n": r"\n"}))
    return escaped if re.fullmatch(r"[\w/.=@+-]+", word) else f'"{escaped}"'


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
