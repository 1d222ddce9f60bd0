import shutil
import subprocess
from pathlib import Path

import pytest
from camera_server import CameraServer
from daemon_process import daemon
from support import OCCCAM, occcam, scene

from occcam.core import paths
from occcam.core.errors import OcccamError
from occcam.daemon import service

NO_MANAGER = 'echo "Failed to connect to bus: No medium found" >&2; exit 1'


def test_install_writes_enables_and_starts_the_unit(programs, home):
    occcam("service", "install")
    unit = home / "config/systemd/user/occcam.service"
    lines = unit.read_text().splitlines()
    assert f"ExecStart={service._quoted(OCCCAM)} run" in lines
    assert f"Environment=XDG_DATA_HOME={home}/data" in lines
    assert {"Type=notify", "WatchdogSec=30", "Restart=on-failure"} <= set(lines)
    assert programs.calls[-2:] == [
        f"systemctl --user enable {unit}",
        "systemctl --user restart occcam.service",
    ]


@pytest.mark.parametrize(("version", "backs_off"), [(252, False), (257, True)])
def test_back_off_is_asked_for_where_systemd_knows_it(programs, version, backs_off):
    programs.add("systemctl", f"echo 'systemd {version} ({version}.1)'")
    service.install(Path(OCCCAM))
    assert ("RestartSteps=" in service.unit_file().read_text()) == backs_off


@pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="needs systemd")
def test_systemd_accepts_the_shipped_unit_and_one_for_an_odd_path(tmp_path):
    program = tmp_path / "my 100% $HOME é" / "occcam"
    program.parent.mkdir()
    program.symlink_to(OCCCAM)
    service.install(program)
    for unit in (Path(__file__).parents[2] / "systemd/occcam.service", service.unit_file()):
        done = subprocess.run(
            ["systemd-analyze", "--user", "verify", unit], capture_output=True, text=True
        )
        assert done.returncode == 0, done.stderr
        assert "occcam.service" not in done.stdout + done.stderr


def test_a_path_that_systemd_refuses_is_named():
    with pytest.raises(OcccamError, match="another folder"):
        service.install(Path("/home/o'brien/bin/occcam"))
    assert not service.unit_file().exists()


@pytest.mark.parametrize(
    ("script", "words"),
    [
        (NO_MANAGER, "no systemd user manager"),
        ('[ "$2" != restart ] || { echo "Job failed." >&2; exit 1; }', "journalctl"),
    ],
)
def test_a_failure_is_one_line_with_the_fix(programs, script, words):
    programs.add("systemctl", script)
    done = occcam("service", "install", status=1)
    assert words in done.stderr
    assert done.stderr.count("\n") == 1


@pytest.mark.parametrize(
    ("script", "restarts"),
    [("echo active", True), ("echo failed", True), ("echo inactive", False), (NO_MANAGER, False)],
)
def test_refresh_keeps_the_units_folders_and_the_users_choice(
    programs, monkeypatch, home, script, restarts
):
    service.install(Path("/old/occcam"))
    before = len(programs.calls)
    monkeypatch.setenv("XDG_DATA_HOME", str(home / "elsewhere"))
    programs.add("systemctl", script)
    occcam("service", "refresh")
    lines = service.unit_file().read_text().splitlines()
    assert f"ExecStart={service._quoted(OCCCAM)} run" in lines
    assert f"Environment=XDG_DATA_HOME={home}/data" in lines
    verbs = [call.split()[2] for call in programs.calls[before:]]
    assert ("restart" in verbs, "enable" in verbs) == (restarts, False)


def test_refresh_installs_no_service(programs):
    occcam("service", "refresh")
    assert not service.unit_file().exists()
    assert programs.calls == []


def test_refresh_names_a_daemon_that_it_cannot_restart():
    with CameraServer(scene()) as camera, daemon(camera.url) as running:
        running.reaches("watching")
        assert f"process {running.process.pid}" in occcam("service", "refresh").stderr


def test_bad_settings_install_nothing(configure, programs):
    configure("ownr = 1")
    assert "ownr" in occcam("service", "install", status=1).stderr
    assert not service.unit_file().exists()
    assert programs.calls == []


@pytest.mark.parametrize(("script", "words"), [("", "stopped"), (NO_MANAGER, "did not answer")])
def test_uninstall_removes_the_unit_and_keeps_the_data(programs, configure, script, words):
    settings = configure('owner = "Ada"')
    paths.data_folder().mkdir(parents=True)
    paths.database().touch()
    service.install(Path(OCCCAM))
    programs.add("systemctl", script)
    assert words in occcam("service", "uninstall").stderr
    assert "systemctl --user disable --now occcam.service" in programs.calls
    assert not service.unit_file().exists()
    assert settings.exists()
    assert paths.database().exists()
    assert "not installed" in occcam("service", "uninstall").stderr
