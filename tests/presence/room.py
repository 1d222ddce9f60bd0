"""Made-up subjects, and a room that plays them to a Presence."""

import json
from itertools import count

import numpy as np
import pytest

from occcam.core.records import Alert, Period, Person, Visit, Withdrawal
from occcam.core.results import Box, Face, Subject, Verdict
from occcam.presence import Presence

ADA, BOB = Person(1, "Ada", 0), Person(2, "Bob", 0)
START = 1_800_000_000
SEAT, BESIDE, BEHIND = Box(250, 150, 160, 160), Box(470, 150, 150, 150), Box(520, 40, 60, 60)
SKIN, BLUE = (110, 130, 180), (220, 180, 120)
BARE = np.zeros((10, 4), bool)
MASK, HAND = BARE.copy(), BARE.copy()
MASK[5:] = HAND[5:, :2] = True


def subject(
    track, name=None, verdict=Verdict.NAMED, *, box=SEAT, yaw=0, covered=(), mask=None, colour=BLUE
):
    if mask is None:
        mask = MASK if covered else BARE
    aligned = np.where(mask[..., None], colour, SKIN).astype(np.uint8)
    face = Face(box, name, "Ada", 5 if name else 0, mask, covered, track, yaw, 0, aligned, None)
    return Subject(track, box, name, verdict, face)


def ada(track=1, **looks):
    return subject(track, "Ada", **looks)


def bob(track, **looks):
    return subject(track, "Bob", **looks)


def stranger(track, **looks):
    return subject(track, None, Verdict.STRANGER, **looks)


def unclear(track, **looks):
    return subject(track, None, Verdict.UNCLEAR, **looks)


def faceless(seen):
    return Subject(seen.track, seen.box, seen.name, seen.verdict, None)


def near(*seconds):
    return pytest.approx(list(seconds), abs=0.45)


class Room:
    """Keeps what a log and a listener would. Each method returns the room, for chaining."""

    def __init__(self, rate=10, people=(ADA, BOB), **options):
        self._arguments, self._options = (list(people), count(1).__next__), options
        self.presence = Presence(*self._arguments, **options)
        self.rate, self.time = rate, START
        self.events, self.log, self.periods, self.alerts = [], {}, {}, []

    def show(self, seconds, *subjects, typing=False):
        for _ in range(round(seconds * self.rate)):
            if typing:
                self.presence.input(self.time)
            self.take(self.presence.observe(self.time, subjects))
            self.time += 1 / self.rate
        return self

    def blind(self, seconds, state="paused", *, typing=False):
        end = self.time + seconds
        while self.time < end:
            if typing:
                self.presence.input(self.time)
            self.take(self.presence.blind(self.time, state))
            self.time = min(self.time + 0.5, end)
        return self

    def screen(self, *, locked):
        self.presence.screen(locked=locked)
        return self

    def leap(self, seconds):
        self.time += seconds
        return self

    def kill(self, seconds):
        """Kill the daemon, and start it again so much later."""
        saved = json.loads(json.dumps(self.presence.checkpoint))
        self.presence = Presence(*self._arguments, **self._options, checkpoint=saved)
        return self.leap(seconds)

    def close(self):
        self.take(self.presence.close(self.time))
        return self

    def take(self, update):
        self.events += update.events
        for change in update.changes:
            match change:
                case Visit(number=number):
                    old = self.log[number].sightings if number in self.log else ()
                    sightings = {each.time: each for each in old + change.sightings}
                    self.log[number] = change._replace(sightings=tuple(sightings.values()))
                case Withdrawal(number=number):
                    del self.log[number]
                case Period():
                    self.periods[change.start, change.state] = change
                case Alert():
                    self.alerts.append(change)

    @property
    def told(self):
        return [(event.kind, event.details["name"]) for event in self.events]

    @property
    def rows(self):
        return [(v.name, round(v.start - START), round(v.end - START)) for v in self.log.values()]

    @property
    def spans(self):
        return [
            (p.state, round(p.start - START), round(p.end - START)) for p in self.periods.values()
        ]

    @property
    def reasons(self):
        return [event.details["reason"] for event in self.events if event.kind == "away"]

    def when(self, kind):
        return [event.time - START for event in self.events if event.kind == kind]
