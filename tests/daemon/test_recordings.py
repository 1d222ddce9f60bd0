"""`run` on a video file."""

import socket
import sqlite3
import time
from contextlib import closing

import pytest
from daemon_process import configure, enroll, logged_states, seconds, visits
from support import json_lines, occcam, portrait, swaying, write_clip

from occcam.control import protocol
from occcam.core import paths


def test_a_file_is_logged_on_its_own_timeline_and_runs_no_hook_that_may_lock(clip, fired):
    done = occcam("run", "--source", clip, "--json", "--frames")
    events = json_lines(done.stdout)
    frames = [event for event in events if event["event"] == "frame"]
    assert len(frames) == 65
    assert seconds(frames[-1]["time"]) - seconds(frames[0]["time"]) == pytest.approx(6.4, abs=0.01)
    assert frames[19]["faces"][0]["name"] == "Grace"
    assert [frame["index"] for frame in frames] == list(range(65))
    assert {event["station"] for event in events} == {socket.gethostname()}
    assert seconds(frames[-1]["time"]) < time.time() and not logged_states()
    others = {(event["event"], event["name"]) for event in events if event not in frames}
    assert others == {(kind, "Grace") for kind in ("arrived", "left", "away-soon", "away")}
    (visit,) = visits()
    assert seconds(visit["end"]) == pytest.approx(seconds(frames[19]["time"]), abs=0.01)
    assert (done.stderr, fired()) == ("", ["arrived Grace"])
    assert not protocol.folder().exists()
    lines = occcam("run", "--source", clip).stdout.splitlines()
    assert lines[0][10:] == "Grace arrived (visit 2)"


def test_a_recording_is_logged_at_its_start_or_not_at_all(clip):
    enroll()
    assert "Grace arrived" in occcam("run", "--source", clip, "--no-log").stdout
    assert "future" in occcam("run", "--source", clip, "--start", "tomorrow", status=1).stderr
    assert "video file" in occcam("run", "--source", "77", "--start", "1h", status=1).stderr
    assert not visits()
    occcam("run", "--source", clip, "--start", "2024-03-01 09:00")
    (visit,) = visits()
    assert visit["start"].startswith("2024-03-01T09:00:00")


def test_a_run_on_a_file_waits_for_its_hooks(tmp_path):
    clip = write_clip(tmp_path / "clip.avi", swaying(portrait("grace"), 8))
    configure('[hooks]\narrived = ["sh", "-c", "sleep 1; echo $OCCCAM_EVENT hook"]')
    assert "arrived hook" in occcam("run", "--source", clip).stderr


def test_retention_is_applied(clip):
    enroll()
    occcam("run", "--source", clip)
    with closing(sqlite3.connect(paths.database())) as database, database:
        database.execute('UPDATE visits SET start = start - 9e5, "end" = "end" - 9e5')
    configure("retention_days = 7")
    occcam("run", "--source", clip)
    assert [visit["visit"] for visit in visits()] == [2]
