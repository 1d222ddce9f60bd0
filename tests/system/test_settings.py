import subprocess
import sys
import tomllib
from contextlib import suppress
from dataclasses import fields

import pytest
import tomlkit
from hypothesis import HealthCheck, given
from hypothesis import settings as trials
from hypothesis import strategies as st
from support import occcam

from occcam.core import paths, settings
from occcam.core.errors import OcccamError
from occcam.core.settings import Settings

SAMPLE = """\
# Mine
camera = 2
camera_size = "1280x720"
camera_use = "Idle"
owner = "Zoë"
error_rate = 0.001

[hooks]
away = ["loginctl", "lock-session"]  # at once
"""


def test_no_file_is_needed():
    assert settings.load() == Settings()
    assert not paths.config_file().exists()


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
def test_reads_the_file_as_editors_save_it(configure, newline, encoding):
    configure(SAMPLE.replace("\n", newline), encoding)
    found = settings.load()
    assert (found.camera, found.camera_size_wh, found.owner) == ("2", (1280, 720), "Zoë")
    assert (found.error_rate, found.camera_use) == (0.001, "idle")
    assert found.hooks == {"away": ["loginctl", "lock-session"]}


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ('ownr = "Ada"', "'ownr'; did you mean 'owner'?"),
        ('Owner = "Ada"', "'Owner'; did you mean 'owner'?"),
        ("error-rate = 0.1", "did you mean 'error_rate'?"),
        ("[hook]", "did you mean 'hooks'?"),
        ("zzz = 1", "'zzz'; use one of camera"),
        ("error_rate = 5", "bad value for 'error_rate'"),
        ("error_rate = nan", "bad value for 'error_rate'"),
        ('away_after = "20"', "without quotes"),
        ("away_after = true", "bad value for 'away_after'"),
        ("retention_days = 0", "bad value for 'retention_days'"),
        ("camera = -1", "bad value for 'camera'"),
        ('camera_size = "720p"', "bad value for 'camera_size'"),
        ("camera = true", "bad value for 'camera'"),
        ("rotate = 45", "0, 90, 180 or 270"),
        ("rotate = false", "0, 90, 180 or 270"),
        ('camera_use = "always"', '"continuous" or "idle"'),
        ('release_when_locked = "yes"', "true or false"),
        ('camera_fingerprint = "AB:CD"', "64 hexadecimal digits"),
        ('station = "a\\nb"', "bad value for 'station'"),
        ('[hooks]\naway = [" ", "x"]', "hook 'away'"),
        ('owner = " "', "bad value for 'owner'"),
        ('hooks = ["x"]', "[hooks]"),
        ('away = ["x"]', "move it below"),
        ('[hooks]\nowner = "Ada"', "move it above"),
        ('[hooks]\narived = ["x"]', "did you mean 'arrived'?"),
        ('[hooks]\nframe = ["x"]', "unknown event 'frame'"),
        ('[hooks]\naway = "loginctl lock-session"', "hook 'away'; it must be a list"),
        ("[hooks]\naway = []", "hook 'away'"),
        ('[hooks]\naway = ["sleep", 1]', "hook 'away'"),
        ("\nowner = “Ada”", "line 2"),
        pytest.param("a = " + "[" * 100_000, "not valid TOML", id="nested"),
        pytest.param("#" * 1_000_001, "larger than 1 MB", id="large"),
    ],
)
def test_a_mistake_is_named(configure, text, words):
    file = configure(text)
    with pytest.raises(OcccamError) as refusal:
        settings.load()
    assert words in str(refusal.value)
    assert str(file) in str(refusal.value)


def test_another_encoding_is_named(configure):
    configure(SAMPLE, "utf-16")
    with pytest.raises(OcccamError, match="as UTF-8"):
        settings.load()


KEYS = st.sampled_from([*(field.name for field in fields(Settings)), "away"])
VALUES = st.recursive(
    st.booleans() | st.integers() | st.floats() | st.text(max_size=5) | st.dates(),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(KEYS, inner, max_size=2),
    max_leaves=4,
)


@trials(suppress_health_check=list(HealthCheck))
@given(st.dictionaries(KEYS, VALUES, min_size=1, max_size=2))
def test_any_file_is_refused_or_shown_as_one_that_loads(configure, values):
    configure(tomlkit.dumps(values))
    found = None
    with suppress(OcccamError):
        found = settings.load()
    if found:
        configure(settings.shown(found))
        assert settings.load() == found


def test_a_change_keeps_comments_links_and_privacy(configure, tmp_path):
    kept = configure(SAMPLE).rename(tmp_path / "dotfile.toml")
    paths.config_file().symlink_to(kept)
    settings.change(owner='O"Brien', away_after=5, hooks={"back": ["true"]})
    found = settings.load()
    assert (found.owner, found.away_after, found.error_rate) == ('O"Brien', 5, 0.001)
    assert list(found.hooks) == ["away", "back"]
    assert "# Mine" in kept.read_text()
    assert "# at once" in kept.read_text()
    assert paths.config_file().is_symlink()
    assert kept.stat().st_mode & 0o777 == 0o600
    settings.change(hooks={"away": None})
    assert list(settings.load().hooks) == ["back"]


def test_a_bad_change_leaves_the_file_alone(configure):
    file = configure(SAMPLE)
    with pytest.raises(OcccamError, match="error_rate"):
        settings.change(error_rate=7)
    assert file.read_text() == SAMPLE


def test_config_shows_what_is_in_force_without_passwords(configure):
    file = configure(
        'camera = "rtsp://ada:secret@cam.example/live"\nowner = "[bold]李明"\nrotate = 0\n'
        'database = "postgresql:/ada:secret@db/lab"\nmqtt = "ada:secret@broker"\n'
        '[hooks]\nleft = ["curl", "https://chat.example/hook/secret"]'
    )
    text = occcam("config").stdout
    assert str(file) in text
    assert "secret" not in text
    assert all(field.name in text for field in fields(Settings))
    assert tomllib.loads(text)["owner"] == "[bold]李明"
    assert "away_after = 20\n" in text
    assert "rotate = 0\n" in text


def test_config_refuses_in_one_line_without_passwords(configure):
    configure('camera = ["rtsp://ada:secret@cam.example"]')
    done = occcam("config", status=1)
    assert (done.stdout, done.stderr.count("\n")) == ("", 1)
    assert "'camera'" in done.stderr
    assert "secret" not in done.stderr


def test_settings_load_without_heavy_libraries():
    code = "import sys, occcam.cli, occcam.core.settings as s; s.load(); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"pydantic", "numpy", "tomlkit", "sqlalchemy", "requests"} & set(loaded)
