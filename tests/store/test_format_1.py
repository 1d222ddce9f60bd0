"""Every version must open the first format. Never make these files again.

The faces are US government portraits of Grace Hopper and Eileen Collins, in the public domain.
"""

import shutil
from pathlib import Path

import cv2
import pytest
from support import json_lines, occcam, portrait

from occcam.core import paths

FIXTURES = Path(__file__).with_name("format-1")


@pytest.mark.parametrize("kind", ["database", "archive"])
def test_the_people_and_the_log_are_all_there(kind, home, monkeypatch):
    monkeypatch.setenv("TZ", "UTC")
    if kind == "database":
        paths.data_folder().mkdir(parents=True)
        shutil.copy(FIXTURES / "occcam.db", paths.database())
    else:
        occcam("import", FIXTURES / "archive.zip")

    for command in ("list", "log"):
        expected = json_lines((FIXTURES / f"{command}.jsonl").read_text())
        lines = json_lines(occcam(command, "--json").stdout)
        pairs = zip(lines, expected, strict=True)
        assert [{field: line[field] for field in old} for line, old in pairs] == expected
    for who in ("grace", "eileen"):
        cv2.imwrite(str(home / f"{who}.png"), portrait(who))
    found = json_lines(occcam("identify", home / "grace.png", home / "eileen.png", "--json").stdout)
    assert [line["faces"][0]["name"] for line in found] == ["Grace Hopper", "Eileen Collins"]
