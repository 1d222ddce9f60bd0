"""The guided first run."""

import getpass
import os
import shutil
import subprocess
import sys
from collections.abc import Mapping
from typing import Annotated, TypeVar

import typer

from occcam.cli import enroll, output, system
from occcam.core import names, paths
from occcam.core.errors import OcccamError

app = typer.Typer()
T = TypeVar("T")

LOCK_SESSION = ["loginctl", "lock-session"]
# Sway has no locker that listens to logind. This one must outlive the hook and its hardening.
LOCK_SWAY = ["systemd-run", "--user", "--collect", "--unit=occcam-lock", "swaylock"]


@app.command(rich_help_panel="Getting started")
def setup(
    name: Annotated[str | None, typer.Option(help="Your name, instead of being asked.")] = None,
    source: Annotated[
        str | None,
        typer.Option(help="A camera or URL to use from now on, or a clip to enrol from."),
    ] = None,
    yes: Annotated[bool, typer.Option("--yes", help="Take each default without asking.")] = False,
) -> None:
    """Choose a camera, install the verifier, enrol you and start the service. Safe to run again.

    Example: occcam setup
    """
    from occcam.capture import sources
    from occcam.core import settings
    from occcam.daemon import service

    before, asker = settings.load(), _Asker(silent=yes)
    source = _choose_source(asker, source, before.camera)
    _offer_verifier(asker)
    name = _enrol(asker, name, source, before.owner)
    if source != before.camera and sources.is_live(source):
        settings.change(camera=source)
    if names.key(settings.load().owner or "") == names.key(name):
        _offer_lock(asker, name)
    # A service that runs is restarted, so that it reads the new settings.
    if (service.unit_file().exists() and service.state() == "active") or asker.agrees(
        "Run occcam in the background, now and at each login?", default=True
    ):
        system.install_service()
    output.say("Done. `occcam watch` shows what it sees, and `occcam log` who was there.")


class _Asker:
    """Answers may be typed or piped. Where piped ones run out, setup stops rather than presume."""

    def __init__(self, *, silent: bool) -> None:
        self._silent = silent
        self._typed = not silent and os.isatty(0)

    def text(self, question: str, default: str, hint: str = "") -> str:
        sys.stderr.write(output.printable(f"{question} [{hint or default}] "))
        sys.stderr.flush()
        line = "\n" if self._silent else sys.stdin.readline() if sys.stdin else ""
        answer = line and (line.strip() or default)
        if not (self._typed and line):
            output.say(answer)
        if not line:
            raise OcccamError("setup got no answer; run it in a terminal, or pass --yes")
        return answer

    def choice(self, question: str, choices: Mapping[str, T], default: str, hint: str = "") -> T:
        while (answer := self.text(question, default, hint).lower()) not in choices:
            advice = f"answer with one of {', '.join(choices)}"
            if not self._typed:
                raise OcccamError(f"setup cannot use {answer!r} here; {advice}")
            output.say(f"Please {advice}.")
        return choices[answer]

    def agrees(self, question: str, *, default: bool) -> bool:
        choices = {"y": True, "yes": True, "n": False, "no": False}
        return self.choice(question, choices, *(("y", "Y/n") if default else ("n", "y/N")))


def _choose_source(asker: _Asker, given: str | None, configured: str | None) -> str | None:
    """None where there is just one camera, which is then found wherever it is plugged in."""
    from occcam.capture import cameras, sources
    from occcam.core.settings import without_credentials

    source = given or configured
    if source and (sources.is_url(source) or not sources.is_live(source)):
        output.say(f"Source: {without_credentials(source)}")
        return source
    found = [] if given else cameras.list_cameras()
    choices = {str(number): camera for number, camera in enumerate(found, 1)}
    current = source and sources.canonical(source)
    default = next((key for key, camera in choices.items() if str(camera.device) == current), None)
    if len(found) > 1 or (found and source and not default):
        for number, camera in choices.items():
            output.say(f"  {number}  {camera.name} ({camera.device})")
        return str(asker.choice("Which camera?", choices, default or "1").stable_path)
    camera = cameras.find_camera(source)
    output.say(f"Camera: {camera.name} ({camera.device})")
    return source and str(camera.stable_path)


def _offer_verifier(asker: _Asker) -> None:
    from occcam.verifier import download

    question = "Download the verifier (11 MB), which helps with turned faces?"
    if download.intact() or asker.agrees(question, default=True):
        try:
            system.install_verifier()
        except OcccamError as error:
            output.say(f"Going on without the verifier: {error}")


def _enrol(asker: _Asker, name: str | None, source: str | None, owner: str | None) -> str:
    from occcam.core import settings
    from occcam.store import Store

    with Store(paths.database()) as store:
        enrolled = {names.key(person.name): person.name for person in store.people()}
    only_person = next(iter(enrolled.values())) if len(enrolled) == 1 else None
    name = names.clean(name or asker.text("Your name?", owner or only_person or getpass.getuser()))
    known = names.key(name) in enrolled
    name = enrolled.get(names.key(name), name)
    if not known or asker.agrees(f"{name} is enrolled. Take a new picture?", default=False):
        enroll.guided_enrolment(name, source, replace=known)
    if owner is None or names.key(owner) not in enrolled:
        settings.change(owner=name)
    return name


def _offer_lock(asker: _Asker, name: str) -> None:
    """Locking is tried at once, since loginctl succeeds even where nothing listens."""
    from occcam.core import settings

    current = settings.load()
    hook = current.hooks.get("away")
    if hook and hook not in (LOCK_SESSION, LOCK_SWAY):
        output.say("Your own `away` hook stays as it is.")
    elif not asker.agrees("Lock the screen when you leave?", default=bool(hook)):
        if hook:
            settings.change(hooks={"away": None})
    elif not hook:
        hook = LOCK_SWAY if os.environ.get("SWAYSOCK") else LOCK_SESSION
        asker.text("The screen will lock once, as a trial. Unlock it and come back.", "", "Enter")
        if _starts(hook) and asker.agrees("Did it lock?", default=True):
            settings.change(hooks={"away": hook})
            output.say(f"The screen will lock when {name} is unseen for {current.away_after:g} s.")
        else:
            output.say("Locking stays off. docs/recipes.md has other ways to lock.")


def _starts(hook: list[str]) -> bool:
    commands = [hook]
    if hook == LOCK_SWAY:
        if not shutil.which("swaylock"):
            output.say("swaylock is not installed.")
            return False
        commands.insert(0, ["systemctl", "--user", "import-environment", "WAYLAND_DISPLAY"])
    try:
        return all(subprocess.run(command, stdout=2).returncode == 0 for command in commands)
    except OSError as error:
        output.say(f"Cannot start {error.filename}: {error.strerror}.")
        return False
