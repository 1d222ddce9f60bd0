"""Hiding the passwords and tokens that a URL or a command may hold."""

import re
from collections.abc import Sequence

HIDDEN = "***"

_SECRET_NAME = r"pass|pwd|token|secret|key|auth|bearer|cookie"
_LOCAL = re.compile(r"(/(?!/)|\.\.?/|~/|pipewire:)[^@?=]*")
_SUSPECT_WORD = re.compile(
    rf"""(?<!\S) (
        \S* (@ | :\S | \?\S | \S// | /[^\s/]*= | ({_SECRET_NAME})\w*\W{{0,2}}[=:])
        | (-\S+=)? ["']? (localhost | [\w-]+(\.[\w-]+)+) /  # a host and a path, with no scheme
    )""",
    re.IGNORECASE | re.VERBOSE,
)
_SCHEME = re.compile(r"[a-z][a-z\d+]*://|(https?|rtsps?|mqtts?|postgresql)[:;/\\]+", re.IGNORECASE)
_HOST = re.compile(r"([a-z\d.-]+|\[[\da-f:.]+\])(:\d{1,5})?", re.IGNORECASE)
_SECRET_OPTION = re.compile(rf"-[uPHb]|--user|--header|--?[\w-]*({_SECRET_NAME})[\w-]*")
_LONGEST_TEXT = 1000


def redacted(text: str) -> str:
    """A source, URL or argument as it may be shown, however it is mistyped.

    Secrets stand in a URL's login, path or query, so only its scheme, host and port are kept, and
    only where they cannot be anything else. Local paths and plain words are left as they are.
    """
    if len(text) > _LONGEST_TEXT:
        return HIDDEN
    suspect = None if _LOCAL.fullmatch(text) else _SUSPECT_WORD.search(text)
    if not suspect:
        return text
    # A password may hold spaces, so all that follows counts as part of the URL.
    before, url = text[: suspect.start()], text[suspect.start() :]
    scheme = found[0] if (found := _SCHEME.match(url)) else ""
    authority, *rest = re.split(r"[/?#]", url.removeprefix(scheme), maxsplit=1)
    host, path = authority.rpartition("@")[2], "".join(rest)
    # An @ in the path means that the supposed host is part of a password.
    certain = _HOST.fullmatch(host) and "@" not in path and (scheme or "." in host)
    if not certain:
        return before + scheme + HIDDEN
    return before + scheme + host + (f"/{HIDDEN}" if path else "")


def redacted_command(command: Sequence[str]) -> list[str]:
    """A program and its arguments, also without the values of options such as `--password`."""
    return [
        HIDDEN if _SECRET_OPTION.fullmatch(previous) and word[:1] != "-" else redacted(word)
        for previous, word in zip(["", *command], command, strict=False)
    ]
