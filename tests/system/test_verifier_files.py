import hashlib
import random
import socket
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from support import occcam

from occcam.cli import output
from occcam.core import paths
from occcam.core.errors import OcccamError
from occcam.verifier import download

NAME = "face_recognition_sface_2021dec_int8bq.onnx"
CONTENT = random.Random(0).randbytes(300_000)


class Hub(BaseHTTPRequestHandler):
    """Redirects to its storage, as the real one does."""

    def do_GET(self):
        fault = self.server.fault
        statuses = {f"/opencv/face_recognition_sface/resolve/main/{NAME}": 302, "/storage": 200}
        status = 403 if fault == "refused" else statuses.get(self.path, 404)
        self.send_response(status)
        self.send_header("Location", "/storage")
        if status == 200 and fault != "too long":
            self.send_header("Content-Length", str(len(CONTENT)))
        self.end_headers()
        spoilt = {"cut off": CONTENT[:100_000], "altered": CONTENT[::-1], "too long": CONTENT * 2}
        with suppress(ConnectionError):
            self.wfile.write(spoilt.get(fault, CONTENT) if status == 200 else b"")

    def log_message(self, *_):
        pass


@pytest.fixture
def hub(monkeypatch):
    monkeypatch.setattr(download, "SIZE_BYTES", len(CONTENT))
    monkeypatch.setattr(download, "SHA256", hashlib.sha256(CONTENT).hexdigest())
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        server.fault = None
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        monkeypatch.setenv("HF_ENDPOINT", f"http://ada:secret@127.0.0.1:{server.server_port}/")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        yield server
        server.shutdown()


@pytest.fixture
def copies(tmp_path):
    (tmp_path / NAME).write_bytes(CONTENT)
    return tmp_path


def test_downloads_with_progress(hub):
    shown = []

    def progress(chunks, _label, total):
        for count, chunk in enumerate(chunks, 1):
            shown.append(count / total)
            yield chunk

    download.fetch(progress)
    assert paths.verifier_file().read_bytes() == CONTENT
    assert len(shown) > 2
    assert shown[-1] == 1
    modes = [path.stat().st_mode & 0o777 for path in paths.data_folder().iterdir()]
    assert modes == [0o600]
    assert paths.data_folder().stat().st_mode & 0o777 == 0o700


@pytest.mark.parametrize(
    ("fault", "words"),
    [
        ("refused", "status 403"),
        ("cut off", "cut off"),
        ("altered", "SHA-256"),
        ("too long", "more than the file holds"),
    ],
)
def test_a_failed_download_leaves_nothing(hub, fault, words):
    hub.fault = fault
    with pytest.raises(OcccamError, match=words) as refusal:
        download.fetch(output.progress)
    assert "secret" not in str(refusal.value)
    assert not paths.data_folder().exists()


def test_a_name_server_that_never_answers_is_not_waited_for(hub, monkeypatch):
    given_up = threading.Event()
    monkeypatch.setattr(socket, "getaddrinfo", lambda *_: given_up.wait() and [])
    monkeypatch.setattr(download, "PATIENCE_S", 0.1)
    with pytest.raises(OcccamError, match="does not answer"):
        download.fetch(output.progress)
    given_up.set()


def test_a_copy_may_be_named_by_its_own_path(hub, copies):
    download.copy_from((copies / NAME).rename(copies / "sface (1).onnx"))
    assert download.intact()


def test_a_failed_download_keeps_what_was_installed(hub, copies):
    download.copy_from(copies)
    hub.fault = "altered"
    with pytest.raises(OcccamError):
        download.fetch(output.progress)
    assert download.intact()
    paths.verifier_file().write_bytes(b"damaged")
    assert not download.intact()


def test_the_command_holds_files_to_the_published_hash(hub, copies):
    for options in ([], ["--from", copies]):
        done = occcam("verifier", "install", *options, status=1)
        assert "fails its SHA-256 check" in done.stderr
        assert done.stderr.count("\n") == 1
    assert not paths.data_folder().exists()


def test_ensure_says_in_one_line_what_is_lost_and_succeeds(hub):
    fetching, lost = occcam("verifier", "ensure").stderr.splitlines()
    assert fetching.startswith("Fetching the verifier")
    assert download.WHAT_IS_LOST in lost


def test_a_missing_copy_or_a_bad_endpoint_is_named(tmp_path):
    assert NAME in occcam("verifier", "install", "--from", tmp_path, status=1).stderr
    assert "HF_ENDPOINT" in occcam("verifier", "install", status=1).stderr


def test_remove_deletes_only_the_verifier(hub, copies):
    download.copy_from(copies)
    paths.database().touch()
    assert "removed" in occcam("verifier", "remove").stderr
    assert list(paths.data_folder().iterdir()) == [paths.database()]
    assert "not installed" in occcam("verifier", "remove").stderr
