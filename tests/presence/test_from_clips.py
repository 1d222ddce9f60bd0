"""The real `run` on clips: what it tells is what `log` shows."""

import cv2
import pytest
from support import json_lines, occcam, portrait, scene, swaying, write_clip

from occcam.core import paths


@pytest.fixture(autouse=True)
def grace(home):
    cv2.imwrite(str(home / "grace.png"), portrait("grace"))
    occcam("enroll", "Grace", "--image", home / "grace.png")


def visits(home, *parts):
    clip = write_clip(home / "clip.avi", [frame for part in parts for frame in part])
    events = json_lines(occcam("run", "--source", clip, "--json").stdout)
    log = json_lines(occcam("log", "--json").stdout)
    told = [(e["visit"], e["name"]) for e in events if e["event"] == "arrived"]
    assert told == [(visit["visit"], visit["name"]) for visit in log]
    assert all(visit["sightings"] for visit in log)
    return [visit["name"] for visit in log]


def test_a_moment_out_of_view_is_the_same_visit(home):
    sitting = list(swaying(portrait("grace"), 15))
    assert visits(home, sitting, [scene()] * 50, sitting) == ["Grace"]


def test_a_stranger_takes_the_seat(home):
    parts = swaying(portrait("grace"), 25), [scene()] * 5, swaying(portrait("eileen"), 40)
    assert visits(home, *parts) == ["Grace", None]


def test_a_stranger_gives_up_the_seat(home):
    parts = swaying(portrait("eileen"), 40), [scene()] * 5, swaying(portrait("grace"), 25)
    assert visits(home, *parts) == [None, "Grace"]


def test_nothing_of_a_strangers_face_is_stored(home):
    def files():
        return {path.name: path.stat().st_size for path in paths.data_folder().iterdir()}

    before = files()
    assert visits(home, swaying(portrait("eileen"), 15)) == [None]
    after = files()
    assert after.pop("occcam.lock", 0) < 100  # the log writer's own note
    assert after == before  # the visit fits in pages that the empty tables already had
