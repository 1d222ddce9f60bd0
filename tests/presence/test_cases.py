"""The real `run` on the clips that an earlier lock got wrong."""

import shutil
from datetime import datetime
from pathlib import Path

import pytest
from support import json_lines, occcam

from occcam.core import paths

DATA = Path(__file__).parents[3] / "shared/data"
pytestmark = pytest.mark.skipif(not DATA.exists(), reason="needs ../shared/data")


@pytest.fixture(params=["with the verifier", "alone"])
def run(request):
    """Enrol the owner from a picture, and give a clip's events as (kind, name, seconds)."""

    def run(picture, clip):
        if request.param == "with the verifier":
            paths.verifier_file().parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(DATA / "models" / paths.verifier_file().name, paths.verifier_file())
        occcam("enroll", "Ada", "--image", DATA / picture)
        paths.config_file().parent.mkdir(parents=True, exist_ok=True)
        paths.config_file().write_text('owner = "Ada"\n')
        output = occcam("run", "--source", DATA / "cases" / clip, "--json", "--frames").stdout
        events = json_lines(output)
        times = [datetime.fromisoformat(event["time"]).timestamp() for event in events]
        return [
            (event["event"], event.get("name"), time - times[0])
            for event, time in zip(events, times, strict=True)
            if event["event"] not in ("frame", "stopped")
        ]

    return run


@pytest.mark.parametrize(("clip", "leaves_at"), [("head-down", 53), ("pictures-on-the-wall", 28)])
def test_one_visit_and_one_lock_after_she_leaves(run, clip, leaves_at):
    events = run("eval/pointing/03-enroll.jpg", f"{clip}.mp4")
    assert {name for _, name, _ in events} == {"Ada"}
    assert sorted(kind for kind, _, _ in events) == ["arrived", "away", "away-soon", "left"]
    (locked_at,) = [time for kind, _, time in events if kind == "away"]
    assert leaves_at + 18 <= locked_at <= leaves_at + 23


@pytest.mark.parametrize(("clip", "most_coverings"), [("face-in-hand", 2), ("eyes-shut", 0)])
def test_one_visit_and_no_lock_while_she_stays(run, clip, most_coverings):
    events = [event[:2] for event in run("cases/face-in-hand.jpg", f"{clip}.mp4")]
    coverings = events.count(("occlusion", "Ada"))
    assert events == [("arrived", "Ada"), *[("occlusion", "Ada")] * coverings, ("left", "Ada")]
    assert coverings <= most_coverings
