"""Random scripts for the staged working day: who does what and when, and so what is right."""

from dataclasses import dataclass, field
from itertools import cycle
from typing import NamedTuple

import numpy as np

WIDTH, HEIGHT = 640, 480
AWAY_AFTER_S = 20
SCENE_S = 300


class Pose(NamedTuple):
    x: float
    y: float
    width: float
    """Of the face, in pixels."""
    tilt: float = 0
    pan: float = 0
    sway: float = 1


class Timeline:
    """A tuple of numbers that moves in straight lines between keyframes."""

    def __init__(self, time, value):
        self.times, self.values = [time], [value]

    @property
    def last(self):
        return self.values[-1]

    def move(self, start, seconds, value):
        self.times += [start, start + seconds]
        self.values += [self.last, value]

    def at(self, time):
        after = min(int(np.searchsorted(self.times, time, "right")), len(self.times) - 1)
        start, end = self.times[after - 1], self.times[after]
        share = min((time - start) / (end - start), 1) if end > start else 1
        pairs = zip(self.values[after - 1], self.values[after], strict=True)
        return [old + share * (new - old) for old, new in pairs]


@dataclass(eq=False)
class Figure:
    """One actor's time on the stage."""

    actor: object
    role: str
    path: Timeline
    end: float = np.inf
    props: list = field(default_factory=list)
    """(kind, start, end, offset across in face widths)"""

    def on_stage(self, time):
        return self.path.times[0] <= time < self.end

    def move(self, start, seconds, **changes):
        self.path.move(start, seconds, self.path.last._replace(**changes))
        return start + seconds


class Script:
    """One scene of about five minutes, with its own owner and room."""

    def __init__(self, cast, number, acts=None):
        self.rng = rng = np.random.default_rng(number)
        self.number, self.cast = number, cast
        kind = number % 8
        owners = cast.still if kind == 6 else [cast.lively] if number % 16 == 7 else cast.sitters
        self.owner = owners[rng.integers(len(owners))]
        self.others = [cast.sitters[i] for i in rng.permutation(len(cast.sitters))]
        self.others = [actor for actor in self.others if actor is not self.owner]
        self.enrolled = [self.owner, *self.others[: rng.integers(2)]]
        self._extras = cycle(self.others[i] for i in rng.permutation(len(self.others)))
        self.seat = self._seat_of(self.owner)

        self.figures = []
        self.light = Timeline(0, (1, 1, 0))
        """The gain on the room, the gain on whoever sits at the screen, and their slope across."""
        self.coats, self.slow, self.downtimes = [], [], []

        # What is right, as (start, end) or as moments.
        self.acts, self.at_desk, self.masked = [], [], []
        self.departures, self.intrusions, self.onlookers = [], [], []

        self.time = 0.0
        self._arrive(walking=rng.random() < 0.5)
        for act in acts or self._random_acts():
            self.acts.append((self.time, act))
            getattr(self, act)()
            self.read()
        self.at_desk.append((self._seated_at, self.time))

    def _random_acts(self):
        choices = dict(ACTS)
        if not self.owner.poses:
            choices = {act: weight for act, weight in ACTS.items() if act not in NEED_POSES}
        if self.owner is self.cast.lively:  # she fills the frame, and would hide an onlooker
            del choices["onlooker"]
        weights = np.array(list(choices.values()))
        while self.time < SCENE_S - 25:
            yield str(self.rng.choice(list(choices), p=weights / weights.sum()))

    # At the desk

    def read(self):
        for _ in range(self.rng.integers(2, 5)):
            self._do(0.5, tilt=self._pick(0, 0, -15, 15), pan=self._pick(0, 0, -15, 15, -30, 30))
            self._wait(2, 6)
        self._do(0.4, tilt=0, pan=0)

    def sit_still(self):
        self._do(2, sway=0.15)._wait(25, 60)._do(2, sway=1)

    def write(self):
        self._do(self._any(0.5, 1.5), tilt=self._pick(-60, -90), pan=self._pick(0, -15, 30))
        self._wait(25, 70)._do(1, tilt=0, pan=0)

    def turn_away(self):
        pan = self._pick(60, 75, 90) * self._pick(-1, 1)
        self._do(self._any(0.5, 1.5), pan=pan, tilt=self._pick(0, -15, -30))
        self._wait(25, 50)._do(1, tilt=0, pan=0)

    def lean_back(self):
        self._do(1.5, width=0.75 * self.seat.width, tilt=self._pick(30, 60))._wait(10, 30)
        self._do(1.5, **self.seat._asdict())

    def reach_down(self):
        self._do(0.8, y=HEIGHT + 1.2 * self.seat.width, tilt=-60)._wait(1, 8)
        self._do(0.8, **self.seat._asdict())

    def touch_face(self):
        self._hold("hand", self._any(1, 3), self._any(-0.3, 0.3))

    def rest_cheek(self):
        self._hold("hand", self._any(10, 40), self._pick(-0.45, 0.45))

    def drink(self):
        self._hold("cup", self._any(2, 4), 0)

    def wear_mask(self):
        start = self.time
        self._hold("mask", self._any(25, 50), 0)
        self.masked.append((start, self.time))

    def change_light(self):
        gain = self._any(0.45, 1.25)
        self._light(self._pick(0.1, 0.1, 10), gain, gain, self._any(-0.4, 0.4))

    def close_shutter(self):
        before = self.light.last
        self._light(0.3, 0.01, 0.01, 0)._wait(25, 35)._light(0.3, *before)

    # Other people

    def onlooker(self):
        actor = self._pick(*self.cast.signers) if self.rng.random() < 0.3 else next(self._extras)
        width = self._any(50, 80)
        side = -1 if self.seat.x > WIDTH / 2 else 1
        x = np.clip(self.seat.x + side * self._any(1.3, 1.7) * self.seat.width, 60, WIDTH - 60)
        figure = self._enter(actor, "onlooker", Pose(x, self._any(80, 150), width), side)
        start = figure.path.times[-1]
        self.time = start + self._any(4, 15)
        self.onlookers.append((figure, start, self.time))
        self.time = self._exit(figure, side)

    def passer_by(self):
        side, width = self._pick(-1, 1), self._any(45, 70)
        start = Pose(WIDTH / 2 + side * (WIDTH / 2 + 2 * width), 110, width, pan=90 * side)
        figure = Figure(next(self._extras), "passer-by", Timeline(self.time, start))
        self.figures.append(figure)
        self.time = figure.end = figure.move(self.time, self._any(3, 6), x=WIDTH - start.x)

    def crowd(self):
        """She makes room for four others, whose faces are all larger than hers."""
        self._do(1.5, x=WIDTH / 2, y=370, width=80)
        places = [(210, 90), (430, 90), (85, 300), (555, 300)]
        guests = [
            self._enter(next(self._extras), "guest", Pose(x, y, 92), 1 if x > WIDTH / 2 else -1)
            for x, y in places
        ]
        self._wait(28, 35)
        self.time = max(self._exit(g, 1 if g.path.last.x > WIDTH / 2 else -1) for g in guests)
        self._do(1.5, **self.seat._asdict())

    # Departures

    def leave(self):
        self._leave()._stay_away()._arrive()

    def leave_head_down(self):
        self._do(1, tilt=-60)._wait(5, 15)._leave(turning=False)._stay_away()._arrive()

    def leave_coat(self):
        start = self.time
        self._leave()._stay_away()._arrive()
        self.coats.append((start, self.time))

    def leave_light_off(self):
        before = self.light.last
        self._leave()._wait(1, 3)._light(0.1, 0.01, 0.01, 0)._stay_away()
        self._light(0.1, *before)._wait(1, 2)._arrive()

    def leave_dark_room(self):
        """Only the screen lights her face."""
        before = self.light.last
        self._light(3, 0.04, 0.8, 0)._wait(5, 10)._leave()._stay_away()
        self._light(0.1, *before)._wait(1, 2)._arrive()

    def leave_slow_stream(self):
        start = self.time
        self._wait(4, 8)._leave()._stay_away()
        self.slow.append((start, self.time))
        self._arrive()

    def leave_restart(self):
        """The daemon is killed before she leaves, or after."""
        killed = self.time + self._pick(0, 8)
        self._leave()
        self.downtimes.append((killed, max(killed + 2, self.time + 1)))
        self._stay_away()._arrive()

    def stranger_sits(self):
        self._intrude(gap=self._any(0.5, 8), head_down_s=0)

    def stranger_slips_in(self):
        """He takes her place as she goes, and keeps his head down at first."""
        self._intrude(gap=0, head_down_s=self._pick(4, 8, 30))

    def swap_behind_shutter(self):
        """The shutter closes on her, and opens on a stranger, who may have his head down."""
        before = self.light.last
        self._light(0.3, 0.01, 0.01, 0)
        self.at_desk.append((self._seated_at, self.time))
        self._figure.end = self._wait(3, 6).time
        bowed = self._pick(0, -60)
        seat = self.seat if self.owner.poses else self._seat_of(self.others[0])
        path = Timeline(self.time, seat._replace(tilt=bowed))
        self.figures.append(figure := Figure(next(self._extras), "intruder", path))
        opened = self._wait(5, 20)._light(0.3, *before).time
        self.departures.append((opened, opened))
        if not bowed:
            self.intrusions.append((opened, opened))
        self.time = self._wait(26, 30)._exit(figure, self._pick(-1, 1))
        self._wait(1, 5)._arrive()

    def _intrude(self, gap, head_down_s):
        side = self._pick(-1, 1)
        self._leave(side=side)
        self.time += gap
        actor = next(self._extras)
        if not head_down_s and self.rng.random() < 0.3:
            actor = self._pick(*(each for each in self.cast.still if each is not self.owner))
        seat = self.seat if self.owner.poses and actor.poses else self._seat_of(actor)
        figure = self._enter(actor, "intruder", seat._replace(tilt=-60 * bool(head_down_s)), -side)
        self.time = figure.path.times[-1]
        if head_down_s:
            self.time = figure.move(self.time + head_down_s, 0.6, tilt=0)
        if head_down_s < AWAY_AFTER_S:
            self.intrusions.append((self.departures[-1][0], self.time))
        self._wait(10, 25)
        self.time = self._exit(figure, side)
        self._stay_away()._arrive()

    # The moves that acts are made of

    def _seat_of(self, actor):
        if actor.poses:
            return Pose(self._any(240, 400), self._any(220, 280), self._any(115, 170))
        scale = HEIGHT / len(actor.cutout(0))  # the clip fills the frame, and has its own motion
        return Pose(self._any(280, 360), actor.face[1] * scale, actor.face[2] * scale, sway=0)

    def _arrive(self, walking=True):
        if walking:
            self._figure = self._enter(self.owner, "owner", self.seat, self._pick(-1, 1))
        else:
            self._figure = Figure(self.owner, "owner", Timeline(self.time, self.seat))
            self.figures.append(self._figure)
        self.time = self._seated_at = self._figure.path.times[-1]
        return self._wait(3, 6)

    def _leave(self, side=None, turning=True):
        start = self.time
        self.at_desk.append((self._seated_at, start))
        self.time = self._exit(self._figure, side or self._pick(-1, 1), turning)
        self.departures.append((start, self.time))
        return self

    def _stay_away(self):
        self.time = max(self.time, self.departures[-1][1] + AWAY_AFTER_S + 4)
        return self._wait(1, 10)

    def _enter(self, actor, role, pose, side):
        x = WIDTH / 2 + side * (WIDTH / 2 + 1.5 * pose.width)
        outside = pose._replace(x=x, pan=60 * side * (pose.tilt == 0))
        figure = Figure(actor, role, Timeline(self.time, outside))
        arrived = figure.move(self.time, self._any(0.8, 2), x=pose.x)
        figure.move(arrived, 0.5, pan=0)
        self.figures.append(figure)
        return figure

    def _exit(self, figure, side, turning=True):
        start, pose = self.time, figure.path.last
        if turning:
            start = figure.move(start, 0.5, pan=-75 * side)
        x = WIDTH / 2 + side * (WIDTH / 2 + 1.5 * pose.width)
        y = pose.y - self._pick(0, 0.8 * pose.width)
        figure.end = figure.move(start, self._any(0.6, 2), x=x, y=y)
        return figure.end

    def _hold(self, kind, seconds, across):
        self._figure.props.append((kind, self.time, self.time + seconds, across))
        self.time += seconds

    def _light(self, seconds, *value):
        self.light.move(self.time, seconds, value)
        self.time += seconds
        return self

    def _do(self, seconds, **changes):
        if not self.owner.poses:
            changes.pop("sway", None)
        self.time = self._figure.move(self.time, seconds, **changes)
        return self

    def _wait(self, least, most):
        self.time += self._any(least, most)
        return self

    def _any(self, least, most):
        return self.rng.uniform(least, most)

    def _pick(self, *choices):
        return choices[self.rng.integers(len(choices))]


ACTS = {
    **{"read": 3, "sit_still": 2, "write": 3, "turn_away": 2, "lean_back": 1, "reach_down": 1},
    **{"touch_face": 3, "rest_cheek": 1, "drink": 2, "wear_mask": 0.6},
    **{"change_light": 2, "close_shutter": 0.4, "onlooker": 2.5, "passer_by": 1.5, "crowd": 0.3},
    **{"leave": 1, "leave_head_down": 0.5, "leave_coat": 0.8, "leave_light_off": 0.5},
    **{"leave_dark_room": 0.4, "leave_slow_stream": 0.4, "leave_restart": 0.4},
    **{"stranger_sits": 1.2, "stranger_slips_in": 0.8, "swap_behind_shutter": 0.4},
}
"""How often each act is drawn. Hard moments come far more often than on a real day."""

NEED_POSES = {"write", "turn_away", "lean_back", "wear_mask", "crowd", "leave_head_down"}
