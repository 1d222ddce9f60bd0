"""What leaves the daemon's process, and that no reader can hold it up."""

import json
import os
import pty
import re
import shutil
import signal
import socket
import subprocess
import termios
from itertools import takewhile
from pathlib import Path

import cv2
import pytest
from daemon_process import (
    configure,
    daemon,
    enroll,
    eventually,
    visits,
)
from desktops import running
from support import OCCCAM, portrait, swaying, write_clip

from occcam.control import client


def test_a_stop_ends_a_run_whose_output_nobody_reads(tmp_path):
    enroll()
    clip = write_clip(tmp_path / "clip.avi", swaying(portrait("grace"), 60))
    command = [OCCCAM, "run", "--source", clip, "--json", "--frames"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, pipesize=4096) as run:
        eventually(lambda: "pipe_write" in Path(f"/proc/{run.pid}/wchan").read_text() or visits())
        run.terminate()
        assert run.wait(90) == 0


def test_output_to_a_full_disk_does_not_stop_the_daemon(camera, fired):
    command = [OCCCAM, "run", "--source", camera.url]
    with (
        Path("/dev/full").open("w") as full,
        subprocess.Popen(command, stdout=full, stderr=full) as run,
    ):
        try:
            eventually(fired)
            assert client.ask("pause")["state"] == "paused"
        finally:
            run.terminate()
    assert run.returncode == 0


def test_a_stopped_terminal_does_not_stop_the_daemon(camera, tmp_path):
    enroll()
    hook = ["sh", "-c", f"head -c 300000 /dev/zero; touch {tmp_path}/done"]
    configure(f"[hooks]\narrived = {json.dumps(hook)}")
    terminal, its_end = pty.openpty()
    termios.tcflow(its_end, termios.TCOOFF)
    command = [OCCCAM, "run", "--source", camera.url, "--frames"]
    with running(*command, stdout=its_end, stderr=its_end) as run:
        eventually((tmp_path / "done").exists)
        assert client.ask("pause")["state"] == "paused"
        termios.tcflow(its_end, termios.TCOON)
        with os.fdopen(terminal, "rb") as screen:
            assert any(b"Grace arrived" in line for line in screen)
            run.terminate()
            assert run.wait(90) == 0
    os.close(its_end)


def test_the_daemon_ends_with_its_reader(camera):
    command = [OCCCAM, "run", "--source", camera.url, "--frames"]
    with running(*command, stdout=subprocess.PIPE) as run:
        assert b"in view" in run.stdout.readline()
        run.stdout.close()
        assert run.wait(90) == 1


@pytest.mark.parametrize("told_by", ["JOURNAL_STREAM", "NOTIFY_SOCKET"])
def test_no_name_or_visit_reaches_the_journal(camera, told_by, tmp_path):
    enroll()
    hook = json.dumps(["sh", "-c", f"cat; echo $OCCCAM_NAME >&2; touch {tmp_path}/done; false"])
    configure(f'owner = "Grace"\n[hooks]\narrived = {hook}')
    journal, stream = socket.socketpair()
    identity = os.fstat(stream.fileno())
    environment = os.environ | {told_by: f"{identity.st_dev}:{identity.st_ino}"}
    command = [OCCCAM, "run", "--source", camera.url, "--frames"]
    with running(*command, stdout=stream, stderr=stream, env=environment) as run, journal:
        stream.close()
        lines = journal.makefile()
        text = "".join(takewhile(lambda line: "a hook (sh) failed" not in line, lines))
        client.ask("pause")
        run.terminate()
        text += lines.read()
    assert (tmp_path / "done").exists() and "paused" in text
    assert not re.search("Grace|visit|arrived|left|in view", text)


@pytest.mark.skipif(not shutil.which("strace"), reason="needs strace")
def test_no_ip_socket_is_opened_except_to_the_camera(camera, clip, tmp_path):
    """Traced in the kernel, so that native libraries count too."""
    trace = tmp_path / "trace"
    strace = ["strace", "-fA", "--seccomp-bpf", "-e", "trace=socket,connect,execve", "-o", trace]
    picture = tmp_path / "grace.png"
    cv2.imwrite(str(picture), portrait("grace"))
    for words in (
        ["enroll", "Grace", "--image", picture],
        ["run", "--source", clip],
        ["report", "--output", tmp_path / "report.png"],
    ):
        subprocess.run([*strace, OCCCAM, *words], check=True, capture_output=True)
    service = os.environ | {"NOTIFY_SOCKET": str(tmp_path / "notify")}
    with daemon("/dev/video77", under=strace, env=service) as run:
        run.reaches("camera-lost")
        os.kill(client.status()["pid"], signal.SIGTERM)
        assert run.wait() == 0
    assert "execve" in trace.read_text() and "AF_INET" not in trace.read_text()

    camera.login = None  # a login takes a second connection
    with daemon(camera.url, under=strace) as run:
        run.next("arrived")
        os.kill(client.status()["pid"], signal.SIGTERM)
        assert run.wait() == 0
    # On import, urllib3 makes an IPv6 socket to see whether it can, and never connects it.
    lines = [line for line in trace.read_text().splitlines() if "AF_INET" in line]
    opened, connected = (line for line in lines if "socket(AF_INET6, SOCK_STREAM" not in line)
    assert "socket(AF_INET, SOCK_STREAM" in opened
    assert f'htons({camera.server_port}), sin_addr=inet_addr("127.0.0.1")' in connected
