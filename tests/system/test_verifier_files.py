import hashlib
import random
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from support import occcam

from occcam import paths, verifier_files
from occcam.errors import OcccamError

SFACE = "/opencv/face_recognition_sface/resolve/main/face_recognition_sface_2021dec_int8bq.onnx"
YUNET = "/opencv/face_detection_yunet/resolve/main/face_detection_yunet_2023mar_int8bq.onnx"
CONTENTS = {SFACE: random.Random(0).randbytes(300_000), YUNET: random.Random(1).randbytes(1000)}


class Hub(BaseHTTPRequestHandler):
    """Redirects to its storage, as the real one does. Faults strike the second file."""

    def do_GET(self):
        stored, path = self.path.startswith("/storage"), self.path.removeprefix("/storage")
        fault = self.server.fault if path == SFACE else None
        content = CONTENTS[path]
        self.send_response(403 if fault == "refused" else 200 if stored else 302)
        self.send_header("Location", f"/storage{path}")
        if stored and fault != "too long":
            self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        spoilt = {"cut off": content[:100_000], "altered": content[::-1], "too long": content * 2}
        with suppress(ConnectionError):
            self.wfile.write(spoilt.get(fault, content) if stored else b"")

    def log_message(self, *_):
        pass


@pytest.fixture
def hub(monkeypatch):
    for name, path in (("SFACE", SFACE), ("YUNET", YUNET)):
        stand_in = getattr(verifier_files, name)._replace(
            size=len(CONTENTS[path]), sha256=hashlib.sha256(CONTENTS[path]).hexdigest()
        )
        monkeypatch.setattr(verifier_files, name, stand_in)
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        server.fault = None
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        monkeypatch.setenv("HF_ENDPOINT", f"http://ada:secret@127.0.0.1:{server.server_port}/")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        yield server
        server.shutdown()


@pytest.fixture
def copies(tmp_path):
    (tmp_path / "copies").mkdir()
    for path, content in CONTENTS.items():
        (tmp_path / "copies" / path.rpartition("/")[2]).write_bytes(content)
    return tmp_path / "copies"


def test_downloads_both_files_with_progress(hub):
    counts = []
    verifier_files.install(None, counts.append)
    assert [path.read_bytes() for path in paths.verifier_files()] == list(CONTENTS.values())
    assert sum(counts) == 301_000
    assert len(counts) > 2
    modes = [path.stat().st_mode & 0o777 for path in paths.data_folder().iterdir()]
    assert modes == [0o600, 0o600]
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
        verifier_files.install(None, lambda _: None)
    assert "secret" not in str(refusal.value)
    assert not paths.data_folder().exists()


def test_a_failed_download_keeps_what_was_installed(hub, copies):
    verifier_files.install(copies, lambda _: None)
    hub.fault = "altered"
    with pytest.raises(OcccamError):
        verifier_files.install(None, lambda _: None)
    assert verifier_files.intact()
    paths.verifier_files()[0].write_bytes(b"damaged")
    assert not verifier_files.intact()


def test_the_command_holds_files_to_the_published_hashes(hub, copies):
    for options in ([], ["--from", copies]):
        done = occcam("verifier", "install", *options, status=1)
        assert "fails its SHA-256 check" in done.stderr
        assert done.stderr.count("\n") == 1
    assert not paths.data_folder().exists()


def test_a_missing_copy_or_a_bad_endpoint_is_named(tmp_path):
    assert "yunet_2023mar" in occcam("verifier", "install", "--from", tmp_path, status=1).stderr
    assert "HF_ENDPOINT" in occcam("verifier", "install", status=1).stderr


def test_remove_deletes_only_the_verifier(hub, copies):
    verifier_files.install(copies, lambda _: None)
    paths.database().touch()
    assert "removed" in occcam("verifier", "remove").stderr
    assert list(paths.data_folder().iterdir()) == [paths.database()]
    assert "not installed" in occcam("verifier", "remove").stderr
