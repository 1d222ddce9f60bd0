"""Every version must open every earlier format. Never make these files again.

The faces are US government portraits of Grace Hopper and Eileen Collins, in the public domain.
"""

import json
import shutil
from pathlib import Path

import cv2
import pytest
from in_process import command
from store_records import stored
from support import json_lines, occcam, portrait

from occcam.core import paths
from occcam.store import Store, log

COMMANDS = {"list": ["list", "--all"], "log": ["log"], "alerts": ["log", "--alerts"]}


@pytest.mark.parametrize("kind", ["database", "archive", "archive on a server"])
@pytest.mark.parametrize("format", [1, 2])
def test_the_people_and_the_log_are_all_there(format, kind, home, monkeypatch, request):
    fixtures = Path(__file__).with_name(f"format-{format}")
    monkeypatch.setenv("TZ", "UTC")
    if kind == "archive on a server":
        request.getfixturevalue("url")
    if kind == "database":
        paths.data_folder().mkdir(parents=True)
        shutil.copy(fixtures / "occcam.db", paths.database())
    else:
        command("import", fixtures / "archive.zip")

    for file in fixtures.glob("*.jsonl"):
        expected = json_lines(file.read_text())
        lines = json_lines(occcam(*COMMANDS[file.stem], "--json").stdout)
        pairs = zip(lines, expected, strict=True)
        assert [{field: line[field] for field in old} for line, old in pairs] == expected
    for who in ("grace", "eileen"):
        cv2.imwrite(str(home / f"{who}.png"), portrait(who))
    found = json_lines(
        command("identify", home / "grace.png", home / "eileen.png", "--json").stdout
    )
    assert [line["faces"][0]["name"] for line in found] == ["Grace Hopper", "Eileen Collins"]


def test_a_backlog_of_format_1_is_taken_in_by_the_upgrade():
    paths.data_folder().mkdir(parents=True)
    shutil.copy(Path(__file__).with_name("format-1") / "occcam.db", paths.database())
    backlog = {
        "visits": [[9, [1, "", 0], 5, 6, [[5, 4.0, [], ["01"]]]]],
        "periods": [["paused", 0, 9]],
        "withdrawals": [2],
    }
    Path(f"{paths.database()}-backlog-1").write_text(json.dumps(backlog))
    with Store(paths.database(), "mine") as store:
        visits = stored(store, "number", "name", "station")
        assert log.unwatched(store, 0, 9, "mine") == [("paused", 0, 9, "mine")]
    assert visits[0] == (9, "Grace Hopper", "mine")
    assert [(number, station) for number, _, station in visits[1:]] == [(1, "mine"), (3, "mine")]
