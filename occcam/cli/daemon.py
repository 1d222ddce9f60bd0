"""Running the daemon, and talking to it."""

from functools import partial
from typing import Annotated, Any

import typer

from occcam.cli import output
from occcam.cli.options import Json, Source
from occcam.core import names

app = typer.Typer()
PANEL = "Watching"

_PHRASES = {
    "arrived": "{who} arrived",
    "identified": "the stranger is {who}",
    "occlusion": "{who} has {hidden} covered",
    "left": "{who} left",
    "away-soon": "{who} will soon count as away: {why}",
    "away": "{who} is away: {why}",
    "back": "{who} is back",
    "onlooker": "{who} is looking on",
    "paused": "{detail}",
    "frame": "in view: {everyone}",
}
_REASONS = {
    "absent": "nobody is at the desk",
    "unrecognised": "whoever is at the desk is not recognised",
    "stranger": "somebody else has the seat",
}


@app.command(rich_help_panel=PANEL)
def run(
    source: Source = None,
    as_json: Json = False,
    frames: Annotated[
        bool, typer.Option("--frames", help="Add an event for each analysed frame.")
    ] = False,
    start: Annotated[
        str | None,
        typer.Option(metavar="WHEN", help="When a video file was begun. By default it ends now."),
    ] = None,
    no_log: Annotated[
        bool, typer.Option("--no-log", help="Give the events, and store nothing.")
    ] = False,
) -> None:
    """Recognise and log whoever comes and goes, until stopped or the end of a file.

    Example: occcam run --source clip.mp4 --json
    """
    from occcam.daemon.lifetime import Lifetime

    lifetime = Lifetime()

    from occcam.core.times import parse_time
    from occcam.daemon.run import Job, run

    job = Job(
        source,
        tell=output.json_line if as_json else lambda event: output.result(_sentence(event)),
        for_programs=as_json,
        frames=frames,
        logged=not no_log,
        start=None if start is None else parse_time(start),
        progress=partial(output.progress, label="Watching"),
    )
    run(job, lifetime)


@app.command(rich_help_panel=PANEL)
def status(
    as_json: Json = False,
) -> None:
    """Say what the daemon is doing, and who is there.

    Example: occcam status --json
    """
    from occcam.control import client
    from occcam.core import paths

    found = client.status()
    output.json_line(found) if as_json else output.result(_summary(found))
    if not as_json and not found.get("verifier", paths.verifier_file().exists()):
        output.result(
            "the verifier is absent, so fewer faces are named; run `occcam verifier install`"
        )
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
    everyone = [
        names.shown(face["name"]) if face["name"] else "unknown" for face in event.get("faces", [])
    ]
    words = {
        "who": names.shown(event["name"]) if event.get("name") else "a stranger",
        "hidden": " and ".join(event.get("covered", [])) or "nothing",
        "everyone": ", ".join(everyone) or "nobody",
        "why": _REASONS.get(event.get("reason", "")),
    }
    plain = "{event}: {detail}" if "detail" in event else "{event}"
    phrase = _PHRASES.get(event["event"], plain).format_map(event | words)
    visit = f" (visit {event['visit']})" if event.get("visit") else ""
    return f"{event['time'][11:19]}  {phrase}{visit}"


def _summary(status: dict[str, Any]) -> str:
    state, detail = status["state"], status.get("detail") or ""
    if state == "watching":
        source = status["source"] + (f" ({status['mode']})" if status["mode"] else "")
        line = f"watching {source}, {status['fps']:g} frames a second"
    else:
        line = detail if detail and state == "paused" else ": ".join(filter(None, (state, detail)))
    if status["present"] is None:
        return line
    present = [*map(names.shown, status["present"]), *["a stranger"] * status["strangers"]]
    return f"{line}; present: {', '.join(present) or 'nobody'}"
