"""The settings: what each may be, and reading and changing their TOML file."""

import difflib
import re
import tomllib
from collections.abc import Callable, Iterable, Iterator
from dataclasses import asdict, dataclass, field
from typing import Any

from occcam.core import paths
from occcam.core.errors import OcccamError

MAX_BYTES = 1_000_000
HOOK_EVENTS = (
    *("arrived", "identified", "occlusion", "left", "away", "back", "onlooker"),
    *("camera-busy", "camera-dark", "camera-lost", "camera-back", "paused", "resumed"),
)


@dataclass(frozen=True)
class Settings:
    camera: str | None = field(default=None, repr=False)
    camera_size: str = "640x480"
    owner: str | None = None
    error_rate: float = 0.01
    """The accepted chance that a stranger is given a name."""
    away_after: float = 20
    leave_after: float = 20
    retention_days: int | None = None
    hook_timeout: float = 10
    hooks: dict[str, list[str]] = field(default_factory=dict, repr=False)

    @property
    def camera_size_wh(self) -> tuple[int, int]:
        width, height = map(int, re.findall(r"\d+", self.camera_size))
        return width, height


def _is_text(value: Any) -> bool:
    return isinstance(value, str) and bool(value.strip()) and "\0" not in value


def _between(low: float, high: float) -> Callable[[Any], bool]:
    return lambda value: type(value) in (int, float) and low <= value <= high


_SIZE = re.compile(r"\s*[1-9]\d{1,3}\s*[xX\N{MULTIPLICATION SIGN}]\s*[1-9]\d{1,3}\s*")
_SECONDS = (_between(0.1, 86_400), "a number of seconds from 0.1 to 86400, without quotes")
_RULES: dict[str, tuple[Callable[[Any], bool], str]] = {
    "camera": (
        lambda value: _is_text(value) or (type(value) is int and value >= 0),
        'a camera\'s number, or its path or URL in quotes, such as "/dev/video0"',
    ),
    "camera_size": (
        lambda value: isinstance(value, str) and bool(_SIZE.fullmatch(value)),
        'a width and a height in quotes, such as "1280x720"',
    ),
    "owner": (_is_text, 'an enrolled person\'s name in quotes, such as "Ada"'),
    "error_rate": (_between(1e-6, 0.5), "a number from 0.000001 to 0.5, such as 0.01 for 1%"),
    "away_after": _SECONDS,
    "leave_after": _SECONDS,
    "retention_days": (
        lambda value: type(value) is int and 1 <= value <= 36_500,
        "a whole number of days from 1 to 36500, or left out to keep the log",
    ),
    "hook_timeout": _SECONDS,
    "hooks": (lambda value: isinstance(value, dict), "a table that starts with the line [hooks]"),
}


def load() -> Settings:
    """The settings in force. No file is needed."""
    return _parse(_read())


def change(**values: Any) -> None:
    """Set values in the file, keeping its comments. A hook given as None is taken out."""
    import tomlkit

    from occcam.core.files import write_private

    load()  # a broken file is named, and left alone
    document: Any = tomlkit.parse(_read())
    for event, command in values.pop("hooks", {}).items():
        if command:
            document.setdefault("hooks", tomlkit.table())[event] = command
        else:
            document.get("hooks", {}).pop(event, None)
    for key, value in values.items():
        document[key] = value
    text = tomlkit.dumps(document)
    _parse(text)
    write_private(paths.config_file(), text.encode())


def shown(settings: Settings) -> str:
    """The settings as TOML, with the passwords in URLs hidden."""
    import tomlkit

    values = asdict(settings)
    unset = "".join(f"# {key} is not set\n" for key, value in values.items() if value is None)
    values["camera"] = settings.camera and without_credentials(settings.camera)
    for command in values["hooks"].values():
        command[:] = map(without_credentials, command)
    return unset + tomlkit.dumps({key: value for key, value in values.items() if value})


def without_credentials(source: str) -> str:
    """A source as it may be shown. Cameras also take passwords in a URL's path and query."""
    scheme, is_url, rest = source.partition("://")
    if not is_url:  # but it may be a mistyped one
        return re.sub(r"(?<![^/\s])[^/\s:]+:[^/\s]*@", "", source)
    address, *tail = re.split(r"[/?#]", rest, maxsplit=1)
    host = address.rpartition("@")[2]
    if "@" in "".join(tail):  # what looks like the host may be half of a password
        return f"{scheme}://***"
    return f"{scheme}://{host}" + ("/***" if any(tail) else "")


def _read() -> str:
    try:
        with paths.config_file().open(encoding="utf-8-sig") as file:
            text = file.read(MAX_BYTES + 1)
    except FileNotFoundError:
        return ""
    except UnicodeDecodeError:
        raise _refusal("is not UTF-8 text; save it again as UTF-8") from None
    except OSError as error:
        raise _refusal(f"cannot be read ({error.strerror}); make it a file you can read") from None
    if len(text) > MAX_BYTES:
        raise _refusal("is larger than 1 MB; keep only settings in it")
    return text


def _parse(text: str) -> Settings:
    try:
        values = tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        raise _refusal(
            f'is not valid TOML: {error}; write key = value, with text in straight "quotes"'
        ) from None
    if fault := next(_faults(values), None):
        raise _refusal(fault)
    for key in values.keys() & {"camera", "owner"}:
        values[key] = str(values[key]).strip()
    return Settings(**values)


def _faults(values: dict[str, Any]) -> Iterator[str]:
    """Values are never quoted back, since one may hold a password."""
    for key, value in values.items():
        if key in HOOK_EVENTS:
            yield f"has the hook {key!r} among the settings; move it below a line [hooks]"
        elif key not in _RULES:
            yield f"has the unknown setting {key!r}; {_suggestion(key, _RULES)}"
        elif not _RULES[key][0](value):
            yield f"has a bad value for {key!r}; it must be {_RULES[key][1]}"
    for event, command in values.get("hooks", {}).items():
        if event in _RULES:
            yield f"has the setting {event!r} among the hooks; move it above the line [hooks]"
        elif event not in HOOK_EVENTS:
            yield f"has a hook for the unknown event {event!r}; {_suggestion(event, HOOK_EVENTS)}"
        elif not _is_command(command):
            yield (
                f"has a bad value for the hook {event!r}; it must be a list of a program and "
                'its arguments, such as ["notify-send", "Hello there"]'
            )


def _is_command(value: Any) -> bool:
    return (
        isinstance(value, list)
        and all(isinstance(word, str) and "\0" not in word for word in value)
        and any(map(_is_text, value[:1]))
    )


def _suggestion(word: str, choices: Iterable[str]) -> str:
    close = difflib.get_close_matches(word.lower(), choices, n=1)
    return f"did you mean {close[0]!r}?" if close else f"use one of {', '.join(choices)}"


def _refusal(fault: str) -> OcccamError:
    return OcccamError(f"{paths.config_file()} {fault}")
