"""Holds what occcam told in a staged scene against the scene's script."""

import math
from collections import Counter
from typing import NamedTuple

from working_day_script import AWAY_AFTER_S

from occcam.core.events import Event, Kind

LOCK_SLACK_S, INTRUDER_S, MASK_S = 3, 5, 8


class Told(NamedTuple):
    event: Event
    figure: object
    """Whom its visit really belongs to. None is a picture or a thing."""


class Row(NamedTuple):
    measure: str
    target: str
    result: str
    met: bool


def figure_at(box, poses):
    """The figure whose head is in this box."""
    centre = box.x + box.width / 2, box.y + box.height / 2
    distances = [(math.dist(centre, pose[:2]) / pose.width, figure) for figure, pose, _ in poses]
    distance, figure = min(distances, key=lambda pair: pair[0], default=(math.inf, None))
    return figure if distance < 0.9 else None


def score(script, told):
    """Counts for `table`, and the faults among them as (time, what)."""
    counts, faults = Counter(seconds=script.time), []

    def check(what, time, *, passed):
        counts[what] += 1
        if not passed:
            counts[what, "failed"] += 1
            faults.append((time, what))

    def times(kind, figure=None):
        return [e.time for e, f in told if e.kind == kind and figure in (None, f)]

    def within(time, spans):
        return any(start <= time <= end for start, end in spans)

    locks = times(Kind.AWAY)
    for time in locks:
        check("lock on the owner", time, passed=not within(time, script.at_desk))
    for start, gone in script.departures:
        due = (start, gone + AWAY_AFTER_S + LOCK_SLACK_S)
        check("departure", gone, passed=any(within(time, [due]) for time in locks))
    for start, facing in script.intrusions:
        due = (start, facing + INTRUDER_S)
        check("intruder", facing, passed=any(within(time, [due]) for time in locks))
    for figure, start, _ in script.onlookers:
        check("onlooker", start, passed=bool(times(Kind.ONLOOKER, figure)))

    coverings = [e for e, _ in told if e.kind == Kind.OCCLUSION]
    coverings = [e for e in coverings if e.details["name"] == script.owner.name]
    for start, _ in script.masked:
        soon = (e for e in coverings if start <= e.time <= start + MASK_S)
        check("mask", start, passed=any("mouth" in e.details["covered"] for e in soon))
    masked = [(start, end + MASK_S) for start, end in script.masked]
    for event in coverings:
        check("occlusion event", event.time, passed=within(event.time, masked))
    counts["unmasked seconds"] = sum(end - start for start, end in script.at_desk)
    counts["unmasked seconds"] -= sum(end - start for start, end in masked)

    for event, figure in told:
        name = event.details["name"]
        if event.kind not in (Kind.ARRIVED, Kind.IDENTIFIED, Kind.ONLOOKER):
            continue
        check("picture or thing", event.time, passed=figure is not None)
        if figure and figure.role == "owner":
            check("owner as a stranger", event.time, passed=name is not None)
        if figure and name:
            check("wrong name", event.time, passed=name == figure.actor.name)
    return counts, sorted(faults)


def print_faults(script, faults):
    for time, what in faults:
        act = next((act for start, act in reversed(script.acts) if start <= time), "arriving")
        print(f"scene {script.number} at {time:.0f} s, in {act}: {what}", flush=True)


def table(counts):
    def none(measure, what):
        return Row(measure, "none", str(counts[what, "failed"]), not counts[what, "failed"])

    def every(measure, what):
        passed = counts[what] - counts[what, "failed"]
        return Row(measure, "all", f"{passed} of {counts[what]}", passed == counts[what])

    hourly = 3600 * counts["occlusion event", "failed"] / counts["unmasked seconds"]
    return [
        none("Locks while the owner is at the desk", "lock on the owner"),
        every(f"Departures that lock within `away_after` + {LOCK_SLACK_S} s", "departure"),
        every(f"Strangers in the seat locked out within {INTRUDER_S} s of facing", "intruder"),
        none("Strangers' visits that are really the owner", "owner as a stranger"),
        none("Visits and onlookers that are pictures or things", "picture or thing"),
        none("Visits under a wrong name", "wrong name"),
        every("Real onlookers reported", "onlooker"),
        Row("`occlusion` events an hour, unmasked", "under 10", f"{hourly:.1f}", hourly < 10),
        every(f"Masks told within {MASK_S} s", "mask"),
    ]
