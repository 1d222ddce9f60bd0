"""HTTP as cameras speak it: their logins, their certificates, and no way to another host."""

import hashlib
import re
import ssl
from typing import Any
from urllib.parse import urljoin, urlsplit

import requests
from requests.adapters import HTTPAdapter
from requests.auth import HTTPBasicAuth, HTTPDigestAuth

from occcam.capture.network.address import Address

_DIGESTS = ("SHA-256", "MD5", "MD5-SESS", "SHA-512", "SHA")
"""Those that requests can answer, the best choice first."""


class Session(requests.Session):
    def __init__(self, address: Address, fingerprint: str | None) -> None:
        super().__init__()
        self.trust_env = False  # no proxy may see the pictures
        self.headers["Accept-Encoding"] = "identity"
        self.verify = not fingerprint
        self.mount("https://", _Trust(fingerprint))
        self._address = address
        self.auth = address.login and _Digest(*address.login)

    def fetch(self, timeout: float) -> requests.Response:
        """The response, with its body unread. The password is sent plain only if asked for so."""
        response = self.get(self._address.bare, stream=True, timeout=timeout)
        challenges = _challenges(response) if response.status_code == 401 else []
        basic = any(challenge.lower().startswith("basic") for challenge in challenges)
        if basic and isinstance(self.auth, _Digest) and not _best_digest(challenges):
            response.close()
            self.auth = HTTPBasicAuth(self.auth.username.encode(), self.auth.password.encode())
            return self.fetch(timeout)
        return response

    def get_redirect_target(self, resp: requests.Response) -> str | None:
        """Follow a redirect only on the same host, and never out of https."""
        target: str | None = super().get_redirect_target(resp)
        here, there = urlsplit(resp.url), urlsplit(urljoin(resp.url, target or ""))
        safe = there.hostname == here.hostname and there.scheme in (here.scheme, "https")
        return target if safe else None


def fingerprint_of(url: str, timeout: float) -> str:
    """The SHA-256 of the certificate that the server shows, unverified."""
    parts = urlsplit(url)
    pem = ssl.get_server_certificate((parts.hostname or "", parts.port or 443), timeout=timeout)
    return hashlib.sha256(ssl.PEM_cert_to_DER_cert(pem)).hexdigest()


class _Trust(HTTPAdapter):
    """Trusts the one certificate with the fingerprint, or else the system's authorities."""

    def __init__(self, fingerprint: str | None) -> None:
        self._fingerprint = fingerprint and re.sub(r"[:\s]", "", fingerprint)
        super().__init__()

    def init_poolmanager(self, *arguments: Any, **options: Any) -> None:
        super().init_poolmanager(*arguments, assert_fingerprint=self._fingerprint, **options)

    def cert_verify(self, conn: Any, url: str, verify: Any, cert: Any) -> None:
        # With no bundle named, urllib3 loads the system's, and not the one that requests brings.
        conn.cert_reqs = "CERT_REQUIRED" if verify else "CERT_NONE"


class _Digest(HTTPDigestAuth):
    """Answers the best of several challenges, which requests would run together."""

    username: str
    password: str

    def handle_401(self, r: requests.Response, **options: Any) -> requests.Response:
        if not (challenge := _best_digest(_challenges(r))):
            return r
        r.headers["WWW-Authenticate"] = re.sub(r",\s+auth", ",auth", challenge)
        answered: requests.Response = super().handle_401(r, **options)
        return answered


def _challenges(response: requests.Response) -> list[str]:
    """RFC 9110, 11.6.1: a challenge is a word, and then all the parameters that follow it."""
    parameter = r"""[\w-]+ \s* = \s* (?: "(?:[^"\\]|\\.)*" | [^\s,"]* )"""
    challenge = rf"[\w-]+ (?: \s+ {parameter} (?: [\s,]+ {parameter} )* )?"
    return re.findall(challenge, response.headers.get("WWW-Authenticate", "")[:8192], re.VERBOSE)


def _best_digest(challenges: list[str]) -> str | None:
    by_algorithm = {}
    for challenge in challenges:
        scheme, _, parameters = challenge.partition(" ")
        fields = requests.utils.parse_dict_header(parameters)
        if scheme.lower() == "digest" and "realm" in fields and "nonce" in fields:
            by_algorithm[(fields.get("algorithm") or "MD5").upper()] = challenge
    return next((by_algorithm[name] for name in _DIGESTS if name in by_algorithm), None)
