"""Installing and removing the verifier's two networks: all that occcam ever downloads."""

import hashlib
import io
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from occcam import paths
from occcam.errors import OcccamError
from occcam.files import write_private
from occcam.settings import without_credentials

Progress = Callable[[int], None]
"""Told the number of bytes that just came."""


class Network(NamedTuple):
    repository: str
    size: int
    sha256: str


SFACE = Network(
    "opencv/face_recognition_sface",
    10_667_852,
    "fb143eea07838aa532d1c95df5f69899974ea0140e1fba05e94204be13ed74ee",
)
YUNET = Network(
    "opencv/face_detection_yunet",
    122_489,
    "49f000ec501fef24739071fc7e68267d32209045b6822c0c72dce1da25726f10",
)


def installed() -> bool:
    return all(path.exists() for path in paths.verifier_files())


def intact() -> bool:
    return installed() and all(
        _matches(_read(path, network), network) for path, network in _networks()
    )


def install(folder: Path | None, progress: Progress) -> None:
    """Download both networks, or copy them from a folder. Nothing is written until both match."""
    contents = {}
    for path, network in _networks():
        if folder:
            content = _read(folder / path.name, network)
        else:
            content = _download(path.name, network, progress)
        if not _matches(content, network):
            raise OcccamError(
                f"{folder / path.name if folder else f'the download of {path.name}'} fails its "
                f"SHA-256 check; fetch it again from huggingface.co/{network.repository}"
            )
        contents[path] = content
    try:
        for path, content in contents.items():
            write_private(path, content)
    finally:
        if not installed():
            remove()


def remove() -> None:
    for path in paths.verifier_files():
        if path.exists():
            path.unlink()


def _networks() -> list[tuple[Path, Network]]:
    sface, yunet = paths.verifier_files()
    return [(yunet, YUNET), (sface, SFACE)]


def _matches(content: bytes, network: Network) -> bool:
    return hashlib.sha256(content).hexdigest() == network.sha256


def _read(path: Path, network: Network) -> bytes:
    try:
        with path.open("rb") as file:
            return file.read(network.size + 1)
    except OSError as error:
        raise OcccamError(
            f"cannot read {path}: {error.strerror}; "
            f"put it there from huggingface.co/{network.repository}"
        ) from None


class _Download(io.BytesIO):
    """Held in memory, so that even a killed download leaves nothing on the disk."""

    def __init__(self, size: int, progress: Progress) -> None:
        super().__init__()
        self._size, self._progress = size, progress

    def write(self, chunk: Any, /) -> int:
        if self.tell() + len(chunk) > self._size:
            raise OSError("the server sends more than the file holds")
        self._progress(len(chunk))
        return super().write(chunk)


def _download(name: str, network: Network, progress: Progress) -> bytes:
    import pooch

    hub = (os.environ.get("HF_ENDPOINT") or "https://huggingface.co").rstrip("/")
    download = _Download(network.size, progress)
    try:
        pooch.HTTPDownloader(chunk_size=1 << 16, timeout=30)(
            f"{hub}/{network.repository}/resolve/main/{name}", download, None
        )
    except (OSError, ValueError) as error:
        raise OcccamError(
            f"cannot download {name} from {without_credentials(hub)}: {_cause(error)}; "
            "try again, or use `occcam verifier install --from DIR` with local copies"
        ) from None
    return download.getvalue()


def _cause(error: Exception) -> str:
    """Requests' own messages run to several nested exceptions, and quote the whole URL."""
    import requests

    causes = {
        requests.exceptions.SSLError: "its certificate is not trusted",
        requests.Timeout: "it does not answer",
        requests.ConnectionError: "the connection failed",
        requests.exceptions.ChunkedEncodingError: "the download was cut off",
        ValueError: "HF_ENDPOINT is not an http or https address",
    }
    if isinstance(error, requests.HTTPError) and error.response is not None:
        return f"it answers with status {error.response.status_code}"
    return next((cause for kind, cause in causes.items() if isinstance(error, kind)), str(error))
