import os
import pty
import subprocess
import sys

from hypothesis import given
from hypothesis import strategies as st

from occcam.cli.output import printable


@given(st.text(st.characters()))
def test_any_text_becomes_one_harmless_line(text):
    shown = printable(text).encode()
    assert not set(shown) & {*range(32), 127}


def test_ordinary_names_are_untouched():
    assert printable("Zoë 李明 O'Brien [red]") == "Zoë 李明 O'Brien [red]"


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
