import os
import pty
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import OCCCAM, occcam

from occcam.cli import sentences
from occcam.cli.output import printable
from occcam.core import paths
from occcam.store import Store


@given(st.text(st.characters()))
def test_any_text_becomes_one_harmless_line(text):
    shown = printable(text).encode()
    assert not set(shown) & {*range(32), 127}


def test_ordinary_names_are_untouched():
    assert printable("Zoë 李明 O'Brien [red]") == "Zoë 李明 O'Brien [red]"


@pytest.mark.parametrize(
    ("covered", "words"),
    [
        ([], "nothing"),
        (["eyes"], "eyes"),
        (["nose", "mouth"], "nose and mouth"),
        (["eyes", "nose", "mouth"], "eyes, nose and mouth"),
    ],
)
def test_covered_parts_are_listed_as_in_a_sentence(covered, words):
    event = {"event": "occlusion", "time": "2027-01-04T09:20:37", "name": "Ada", "covered": covered}
    assert sentences.of_event(event) == f"09:20:37  Ada has {words} covered"


def test_a_progress_bar_leaves_piped_results_alone():
    script = "from occcam.cli.output import *\nfor n in progress('ab', '[/odd]'): result(n)"
    terminal, its_end = pty.openpty()
    done = subprocess.run(
        [sys.executable, "-c", script],
        stdout=subprocess.PIPE,
        stderr=its_end,
        env=os.environ | {"TERM": "xterm"},
    )
    os.close(its_end)
    with os.fdopen(terminal, "rb", buffering=0) as screen:
        assert b"[/odd]" in screen.read(4096)
    assert done.stdout == b"a\nb\n"


def test_a_name_that_the_locale_cannot_write_is_spelt_out(monkeypatch):
    with Store(paths.database()) as store:
        store.add_person("李明", b"", {})
    monkeypatch.setenv("PYTHONIOENCODING", "latin-1")
    assert r"\u674e\u660e" in occcam("list").stdout


@pytest.mark.parametrize("words", [["config"], ["log", "--csv"]])
def test_output_that_cannot_be_written_is_one_line(words):
    with Path("/dev/full").open("w") as full:
        done = subprocess.run([OCCCAM, *words], stdout=full, stderr=subprocess.PIPE, text=True)
    assert done.returncode == 1
    assert done.stderr == "occcam: input or output failed: No space left on device\n"
