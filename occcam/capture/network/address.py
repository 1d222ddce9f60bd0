"""Reading a camera's URL as people type it, with the password as it is."""

import ipaddress
import re
from typing import NamedTuple
from urllib.parse import quote, unquote

from occcam.core.errors import OcccamError
from occcam.core.secrets import redacted

SCHEMES = ("http", "https", "rtsp", "rtsps")
_HOST = re.compile(r"([\w.-]+|\[[\da-f:.]+(?:%\w+)?\])(?::(\d{0,5}))?", re.IGNORECASE)


class Address(NamedTuple):
    scheme: str
    login: tuple[str, str] | None
    """The user and the password, decoded."""
    host: str
    """With its port, if it has one."""
    path: str
    """With its query."""

    @property
    def bare(self) -> str:
        return f"{self.scheme}://{self.host}{self.path}"

    @property
    def with_login(self) -> str:
        login = ":".join(quote(part, safe="") for part in self.login) + "@" if self.login else ""
        return f"{self.scheme}://{login}{self.host}{self.path}"


def parse(url: str) -> Address:
    """Raises OcccamError, which shows no secret, unless the URL can mean only one thing."""
    scheme, _, rest = url.strip().partition("://")
    login, _, host = rest[: (end := _authority_end(rest, url))].rpartition("@")
    if scheme.lower() not in SCHEMES or not _is_host(host):
        raise OcccamError(f"{redacted(url)} is not an http or rtsp URL; check it")
    user, _, password = map(unquote, login.partition(":"))
    return Address(scheme.lower(), (user, password) if login else None, host, rest[end:])


def _authority_end(rest: str, url: str) -> int:
    """Where the path begins: at the first / ? or #, unless that is part of the password."""
    end = _first_delimiter(rest, 0)
    authority, tail = rest[:end], rest[end:]
    if "@" not in tail:
        return end
    host = authority.rpartition("@")[2]
    if _is_host(host) and not tail.startswith("#"):  # no camera's URL has a fragment
        in_query = re.match(r"/[^@]*\?[^@]*=", tail)
        if ":" not in authority or in_query or _is_numeric_or_local(host):
            return end
    elif tail.count("@") == 1:
        return _first_delimiter(rest, rest.rindex("@"))
    raise OcccamError(
        f"{redacted(url)} can be read in two ways; write a {tail[0]} in the password as "
        f"{quote(tail[0], safe='')}, or an @ after the host as %40"
    )


def _first_delimiter(text: str, start: int) -> int:
    return found.start() if (found := re.compile("[/?#]").search(text, start)) else len(text)


def _is_host(text: str) -> bool:
    found = _HOST.fullmatch(text)
    return found is not None and 0 < int(found[2] or 1) < 1 << 16


def _is_numeric_or_local(host: str) -> bool:
    name = re.sub(r":\d*$", "", host).strip("[]")
    try:
        return bool(name == "localhost" or ipaddress.ip_address(name))
    except ValueError:
        return False
