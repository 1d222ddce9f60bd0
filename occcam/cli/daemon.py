"""Running the daemon, and talking to it."""

from __future__ import annotations

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from occcam.cli import output
from occcam.cli.options import Json, Source

if TYPE_CHECKING:
    from occcam.presence import Event

app = typer.Typer()
PANEL = "Watching"

_PHRASES = {
    "arrived": "{who} arrived",
    "identified": "the stranger is {who}",
    "occlusion": "{who} has {hidden} covered",
    "left": "{who} left",
    "away": "{who} is away",
    "back": "{who} is back",
    "onlooker": "{who} is looking on",
    "paused": "{detail}",
    "resumed": "resumed",
    "camera-back": "camera-back",
    "frame": "in view: {everyone}",
}


@app.command(rich_help_panel=PANEL)
def run(
    source: Source = None,
    as_json: Json = False,
    frames: Annotated[
        bool, typer.Option("--frames", help="Add an event for each analysed frame.")
    ] = False,
) -> None:
    """Recognise and log whoever comes and goes, until stopped or the end of a file.

    Example: occcam run --source clip.mp4 --json
    """
    from occcam.daemon.lifetime import Lifetime

    lifetime = Lifetime()

    from occcam.capture.sources import is_live
    from occcam.core.settings import load
    from occcam.daemon.run import run_live, run_on_file

    def tell(event: Event) -> None:
        fields = event.as_json()
        output.json_line(fields) if as_json else output.result(_sentence(fields))

    settings = load()
    source = source or settings.camera
    if source and not is_live(source):
        progress = partial(output.progress, label="Watching")
        run_on_file(Path(source), settings, lifetime, tell, progress, frames=frames)
    else:
        run_live(source, settings, lifetime, tell, frames=frames)
        lifetime.exit()


@app.command(rich_help_panel=PANEL)
def status(
    as_json: Json = False,
) -> None:
    """Say what the daemon is doing, and who is there.

    Example: occcam status --json
    """
    from occcam.control import client

    found = client.status()
    output.json_line(found) if as_json else output.result(_summary(found))
    if found["state"] == "stopped":
        raise client.NotRunning


@app.command(rich_help_panel=PANEL)
def events(
    as_json: Annotated[bool, typer.Option("--json", hidden=True)] = True,
) -> None:
    """Print the daemon's events as they happen, one JSON object a line.

    Example: occcam events | jq -r .event
    """
    from occcam.control import client

    for event in client.events():
        output.json_line(event)


@app.command(rich_help_panel=PANEL)
def pause(
    duration: Annotated[
        list[str] | None,
        typer.Argument(help="Such as 90s, 10m or 1h30m. Without it, until `resume`."),
    ] = None,
) -> None:
    """Make the daemon release the camera. Nobody counts as leaving meanwhile.

    Example: occcam pause 45m
    """
    from occcam.control import client
    from occcam.core.times import parse_duration

    seconds = parse_duration(" ".join(duration)) if duration else None
    output.result(client.ask("pause", seconds=seconds)["detail"] or "the pause is over")


@app.command(rich_help_panel=PANEL)
def resume() -> None:
    """End a pause.

    Example: occcam resume
    """
    from occcam.control import client

    client.ask("resume")
    output.result("resumed")


def _sentence(event: dict[str, Any]) -> str:
    everyone = [face["name"] or "unknown" for face in event.get("faces", [])]
    words = {
        "who": event.get("name") or "a stranger",
        "hidden": " and ".join(event.get("covered", [])) or "nothing",
        "everyone": ", ".join(everyone) or "nobody",
    }
    phrase = _PHRASES.get(event["event"], "{event}: {detail}").format_map(event | words)
    visit = f" (visit {event['visit']})" if "visit" in event else ""
    return f"{event['time'][11:19]}  {phrase}{visit}"


def _summary(status: dict[str, Any]) -> str:
    if status["state"] != "watching":
        state, detail = status["state"], status.get("detail") or ""
        return detail if state in detail else ": ".join(filter(None, (state, detail)))
    present = [*status["present"], *["a stranger"] * status["strangers"]]
    source = status["source"] + (f" ({status['mode']})" if status["mode"] else "")
    return (
        f"watching {source}, {status['fps']:g} frames a second; "
        f"present: {', '.join(present) or 'nobody'}"
    )
