"""The manual against the program: its examples work, and it leaves nothing out."""

import os
import re
import shlex
import shutil
import subprocess
from contextlib import ExitStack
from dataclasses import fields
from pathlib import Path

import cv2
import pytest
import typer
from camera_server import CameraServer
from daemon_process import daemon
from support import OCCCAM, occcam, portrait, swaying, write_clip

from occcam.cli.commands import app
from occcam.core import settings
from occcam.core.events import Kind

ROOT = Path(__file__).parents[2]
README = ROOT / "README.md"
PAGES = [README, ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/*.md"))]
CLI = typer.main.get_command(app)


def text_of(page):
    return (ROOT / page).read_text(encoding="utf-8")


def blocks(page, *languages):
    found = re.findall(r"(?ms)^```(\w*)\n(.*?)^```", text_of(page))
    return [block for language, block in found if language in languages]


def examples(page, program="occcam "):
    lines = "\n".join(blocks(page, "sh", "bash", "console", "")).replace("\\\n", "").splitlines()
    lines = [line.removeprefix("$ ").partition(" #")[0].strip() for line in lines]
    return [line for line in lines if line.startswith(program)]


def commands(group=CLI, prefix="occcam"):
    for name, command in group.commands.items():
        if hasattr(command, "commands"):
            yield from commands(command, f"{prefix} {name}")
        elif not command.hidden:
            yield f"{prefix} {name}", command


COMMANDS = dict(commands())


def parse(example):
    """Raises for a command, option or value that the program would refuse as wrong usage."""
    words, command = shlex.split(re.split(r" \d?[|>&]", example)[0])[1:], CLI
    while hasattr(command, "commands") and not words[0].startswith("-"):
        command = command.commands[words.pop(0)]
    if command is not CLI and "--help" not in words:
        command.make_context("occcam", words)


@pytest.mark.parametrize("name", COMMANDS)
def test_each_command_is_documented_with_its_options_and_has_an_example(name):
    rows = [row for row in text_of("docs/commands.md").splitlines() if row.startswith(f"| `{name}")]
    assert rows
    options = [parameter for parameter in COMMANDS[name].params if parameter.opts[0][0] == "-"]
    documented = {option for row in rows for option in re.findall(r"--[\w-]+", row.split("`")[1])}
    assert documented == {(one.secondary_opts or one.opts)[0] for one in options if not one.hidden}
    parse(re.search(rf"Example: ({name}.*)", COMMANDS[name].help)[1])


def test_each_setting_is_documented_with_its_default():
    page = text_of("docs/settings.md")
    rows = dict(re.findall(r"(?m)^\| `([a-z_]+)` \| (.*?) \|", page))
    assert set(rows) == {field.name for field in fields(settings.Settings)}
    for name, default in vars(settings.Settings()).items():
        assert not default or rows[name].strip('`"') == str(default)


def test_each_event_is_documented():
    table = text_of("docs/daemon.md").partition("## Events")[2].partition("## Hooks")[0]
    first_cells = " ".join(re.findall(r"(?m)^\| (`.*?) \|", table))
    assert set(re.findall(r"`(.*?)`", first_cells)) == set(Kind)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_pages_commands_settings_and_links_are_valid(page, configure):
    for example in examples(page):
        parse(example)
    for block in blocks(page, "toml"):
        configure(block)
        settings.load()
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", text_of(page)):
        target = page.parent / path if path else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", text_of(target).lower())
            assert anchor in [re.sub(r"[^\w -]", "", words).replace(" ", "-") for words in headings]


def test_the_readme_starts_with_the_two_scripts():
    scripts = examples(README, "./")
    assert scripts[:2] == ["./start", "./test"]
    assert all(os.access(ROOT / script.split()[0], os.X_OK) for script in scripts)


@pytest.fixture(scope="module")
def desk(tmp_path_factory):
    """A picture and a clip of Ada, and a gallery with her in it."""
    folder = tmp_path_factory.mktemp("desk")
    cv2.imwrite(str(folder / "ada.jpg"), portrait("grace"))
    write_clip(folder / "clip.avi", swaying(portrait("grace"), 30))
    own = {"XDG_DATA_HOME": str(folder / "data"), "XDG_CONFIG_HOME": str(folder)}
    occcam("enroll", "Ada", "--image", folder / "ada.jpg", env=os.environ | own)
    return folder


@pytest.mark.parametrize("example", dict.fromkeys(examples(README)))
def test_the_readmes_example_runs(example, desk, home, configure, monkeypatch):
    command = example.split()[1]
    if command not in ("enroll", "setup"):
        shutil.copytree(desk / "data", home / "data")
    for name in re.findall(r"(?<!--output) ([\w/*-]+\.(jpg|png|heic|mp4))", example):
        (file := home / name[0].replace("*", "one")).parent.mkdir(exist_ok=True)
        shutil.copy(desk / ("clip.avi" if name[1] == "mp4" else "ada.jpg"), file)
    for name in re.findall(r"--folder (\S+)", example):
        (home / name).mkdir()
        shutil.copy(desk / "ada.jpg", home / name)
    # With a clip as the camera, commands that would go on for ever come to an end.
    configure(f'camera = "{desk / "clip.avi"}"')
    monkeypatch.setenv("PATH", f"{Path(OCCCAM).parent}{os.pathsep}{os.environ['PATH']}")
    with ExitStack() as stack:
        if command in ("status", "pause", "resume", "events"):
            camera = stack.enter_context(CameraServer(portrait("grace")))
            stack.enter_context(daemon(camera.url)).reaches("watching")
        if command == "events":
            example = f"timeout 5 {example} || [ $? = 124 ]"
        if command == "watch" and "--output" not in example:
            if not (shutil.which("xvfb-run") and shutil.which("xauth")):
                pytest.skip("needs xvfb-run")
            example = f"xvfb-run --auto-servernum {example}"
        done = subprocess.run(
            ["bash", "-o", "pipefail", "-c", example],
            input="\n" * 12 if command == "setup" else "y\n",
            cwd=home,
            capture_output=True,
            text=True,
            timeout=300,
        )
    assert done.returncode == 0, done.stderr
