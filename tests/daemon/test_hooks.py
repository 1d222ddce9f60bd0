import json
import os
import subprocess
import sys
from contextlib import closing
from pathlib import Path

from daemon_process import eventually

from occcam.daemon import hooks
from occcam.daemon.hooks import Hooks


def is_gone(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().split()[2] == "Z"
    except OSError:
        return True


def test_a_hook_gets_the_event_as_text_and_no_shell(tmp_path, capfd):
    script = (
        "import json, os, sys; e = os.environ; print('chatter', flush=True);"
        "seen = [e['OCCCAM_EVENT'], e['OCCCAM_NAME'], json.load(sys.stdin), sys.argv[2]];"
        "print(json.dumps(seen), file=open(sys.argv[1], 'a'))"
    )
    note = tmp_path / "note"
    note.touch()
    command = [sys.executable, "-c", script, str(note), "$OCCCAM_NAME; *"]
    with closing(Hooks({"left": command}, 60)) as runner:
        for count, name in enumerate(["李明 $(true) O'Brien", None], 1):
            event = {"event": "left", "visit": 7, "name": name}
            runner.fire({"event": "arrived"})
            runner.fire(event)
            lines = eventually(lambda count=count: note.read_text().splitlines()[count - 1 :])
            assert list(map(json.loads, lines)) == [["left", name or "", event, command[-1]]]
    assert capfd.readouterr() == ("", "chatter\nchatter\n")


def test_a_name_that_the_locale_cannot_spell_reaches_the_hook():
    script = (
        "from occcam.daemon.hooks import Hooks\n"
        "hooks = Hooks({'away': ['printenv', 'OCCCAM_NAME']}, 60)\n"
        "hooks.fire({'event': 'away', 'name': 'Zo\\xeb'}); hooks.wait(lambda: False)"
    )
    ascii_only = {"LC_ALL": "C", "PYTHONUTF8": "0"}
    done = subprocess.run(
        [sys.executable, "-c", script], env=os.environ | ascii_only, capture_output=True
    )
    assert done.stderr.decode() == "Zoë\n"


def test_failures_are_logged(caplog):
    with closing(Hooks({"away": ["false"], "back": ["/no/such/program"]}, 60)) as runner:
        runner.fire({"event": "back"})
        runner.fire({"event": "away"})
        eventually(lambda: len(caplog.messages) == 2)
    assert "back hook cannot start /no/such/program" in caplog.messages[0]
    assert "away hook failed with status 1" in caplog.messages[1]


def test_the_time_limit_ends_all_that_a_hook_started(tmp_path, caplog):
    pid = tmp_path / "pid"
    with closing(Hooks({"away": ["sh", "-c", f"sleep 600 & echo $! > {pid}; wait"]}, 2)) as runner:
        runner.fire({"event": "away"})
        eventually(lambda: "stopped after 2 s" in caplog.text)
    eventually(lambda: is_gone(int(pid.read_text())))


def test_hanging_hooks_are_bounded_and_hold_up_no_other(tmp_path, caplog, monkeypatch):
    monkeypatch.setattr(hooks, "MAX_RUNNING", 2)
    pids, locked = tmp_path / "pids", tmp_path / "locked"
    pids.touch()
    commands = {
        "arrived": ["sh", "-c", f"echo $$ >> {pids}; exec sleep 600"],
        "away": ["touch", str(locked)],
    }
    with closing(Hooks(commands, 600)) as runner:
        for kind in ("arrived", "arrived", "arrived", "away"):
            runner.fire({"event": kind})
        eventually(lambda: locked.exists() and len(pids.read_text().split()) == 2)
        assert caplog.text.count("skipped") == 1
    assert all(map(is_gone, pids.read_text().split()))
