"""The README's two commands, with stand-ins for uv and for what it would install."""

import shutil
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


@pytest.fixture
def checkout(tmp_path, programs):
    folder = tmp_path / "my clone"
    shutil.copytree(ROOT / "scripts", folder / "scripts")
    for script in ("start", "test"):
        shutil.copy(ROOT / script, folder)
    (folder / ".venv").mkdir()
    (folder / ".venv/bin").symlink_to(tmp_path / "bin")
    for name in ("uv", "python", "pytest", "occcam"):
        programs.add(name)
    programs.add("id", "echo ada")
    return folder


def run(script, *arguments):
    return subprocess.run([script, *arguments], input="", capture_output=True, text=True)


@pytest.mark.parametrize(
    ("answers", "display", "last_calls"),
    [
        ("cameras) exit 1", ":0", ["cameras", "demo"]),
        ("none) ", ":0", ["enroll -- ada", "watch"]),
        ("list) echo Ada", ":0", ["list --json", "watch"]),
        ("list) echo Ada", "", ["status", "events"]),
        ("status) exit 1", "", ["status", "run"]),
        ("config) echo 'camera = 1';; cameras) exit 1", ":0", ["enroll -- ada", "watch"]),
    ],
)
def test_start_picks_the_main_job(checkout, programs, monkeypatch, answers, display, last_calls):
    monkeypatch.setenv("DISPLAY", display)
    programs.add("occcam", f"case $1 in {answers};; esac")
    assert run(checkout / "start").returncode == 0
    calls = [call for call in programs.calls if call.startswith("occcam")]
    assert calls[-2:] == [f"occcam {call}" for call in last_calls]


def test_arguments_and_failures_pass_through(checkout, programs):
    programs.add("pytest", "exit 1")
    assert run(checkout / "test", "-k", "mask").returncode == 1
    assert programs.calls[-1].endswith("-k mask")
    run(checkout / "start", "log", "--json")
    assert programs.calls[-1] == "occcam log --json"


def test_a_missing_library_is_named_with_its_package(checkout, programs):
    programs.add("python", '[ "$3" != libGL.so.1 ]')
    done = run(checkout / "start")
    assert done.returncode == 1
    assert "libGL.so.1; run `sudo apt install libgl1`" in done.stderr
