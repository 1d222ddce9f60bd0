"""Events, the daemon's status, faces and errors, in words."""

from collections.abc import Sequence
from typing import Any

from occcam.core import names
from occcam.core.errors import FaceTaken, NameTaken, OcccamError
from occcam.core.results import Face

_EVENTS = {
    "arrived": "{who} arrived",
    "identified": "the stranger is {who}",
    "occlusion": "{who} has {parts} covered",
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


def of_event(event: dict[str, Any]) -> str:
    everyone = [
        names.shown(face["name"]) if face["name"] else "unknown" for face in event.get("faces", [])
    ]
    words = {
        "who": names.shown(event["name"]) if event.get("name") else "a stranger",
        "parts": _listed(event.get("covered", [])) or "nothing",
        "everyone": ", ".join(everyone) or "nobody",
        "why": _REASONS.get(event.get("reason", "")),
    }
    plain = "{event}: {detail}" if "detail" in event else "{event}"
    phrase = _EVENTS.get(event["event"], plain).format_map(event | words)
    visit = f" (visit {event['visit']})" if event.get("visit") else ""
    return f"{event['time'][11:19]}  {phrase}{visit}"


def of_status(status: dict[str, Any]) -> str:
    state, detail = status["state"], status.get("detail")
    if state == "watching":
        source = status["source"] + (f" ({status['mode']})" if status["mode"] else "")
        line = f"watching {source}, {status['fps']:g} frames a second"
    elif state == "paused" or not detail:
        line = detail or state
    else:
        line = f"{state}: {detail}"
    if status["present"] is None:
        return line
    present = [*map(names.shown, status["present"]), *["a stranger"] * status["strangers"]]
    return f"{line}; present: {', '.join(present) or 'nobody'}"


def of_face(face: Face) -> str:
    covered = f", {_listed(face.covered)} covered" if face.covered else ""
    if face.name:
        return f"{names.shown(face.name)} (score {face.score:z.1f}{covered})"
    return f"unknown (score {face.score:z.1f}, needs {face.threshold:.1f}{covered}: {face.reason})"


def of_error(error: OcccamError) -> str:
    """With the command's flags, where the error names the Python API's arguments."""
    if isinstance(error, NameTaken) and error.retired:
        return (
            f"{error.name}'s face was removed and their visits were kept; "
            "add --replace to take them back, or choose another name"
        )
    if isinstance(error, NameTaken):
        return f"{error.name} is already enrolled; choose another name, or add --replace"
    if isinstance(error, FaceTaken):
        return (
            f"this face is already enrolled as {error.name}; enrol it as {error.name} "
            "with --replace, or add --twin if they are two people"
        )
    return str(error)


def _listed(words: Sequence[str]) -> str:
    """Such as `eyes, nose and mouth`."""
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))
