import os
from pathlib import Path

import pytest


class Programs:
    """Stand-ins on PATH for the desktop's programs, so that no test touches the real session."""

    def __init__(self, folder):
        self._folder = folder
        self._log = folder / "calls"
        folder.mkdir()
        self._log.touch()

    def add(self, name, script=""):
        program = self._folder / name
        program.write_text(f'#!/bin/sh\necho {name} "$@" >> "{self._log}"\n{script}\n')
        program.chmod(0o755)

    @property
    def calls(self):
        return self._log.read_text().splitlines()


@pytest.fixture(autouse=True)
def programs(tmp_path, monkeypatch):
    programs = Programs(tmp_path / "bin")
    for name in ("systemctl", "systemd-run", "loginctl"):
        programs.add(name)
    monkeypatch.setenv("PATH", f"{tmp_path / 'bin'}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.delenv("SWAYSOCK", raising=False)
    # Not an address at all, so that no test can reach the real hub.
    monkeypatch.setenv("HF_ENDPOINT", "nowhere")
    return programs


@pytest.fixture
def configure(home):
    def write(text, encoding="utf-8"):
        file = Path(home, "config/occcam/config.toml")
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(text.encode(encoding))
        return file

    return write
