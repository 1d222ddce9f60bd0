"""What must hold on any day, tried on random ones."""

from itertools import count

from hypothesis import given, settings
from hypothesis import strategies as st
from presence.room import (
    BEHIND,
    BESIDE,
    SEAT,
    START,
    Room,
    ada,
    bob,
    faceless,
    stranger,
    unclear,
)

from occcam.presence import IN_USE

AWAY_AFTER = 20
SECONDS = st.sampled_from([0.25, 0.75, 2, 6, 22])
STATES = st.sampled_from(["camera-dark", "camera-lost", "camera-busy", "paused", IN_USE])
LOOKS = st.fixed_dictionaries(
    {
        "box": st.sampled_from([SEAT, BESIDE, BEHIND]),
        "yaw": st.sampled_from([0, 50]),
        "covered": st.sampled_from([(), ("eyes",)]),
    }
)


def people(*kinds):
    return st.lists(st.tuples(st.booleans(), st.sampled_from(kinds), LOOKS), max_size=3)


ANYBODY = people(ada, bob, stranger, unclear)
OTHERS = people(bob, stranger, unclear)


def days(*actions, cast=ANYBODY):
    steps = st.tuples(st.sampled_from(actions), SECONDS, cast, STATES, st.booleans())
    return st.lists(steps, max_size=12)


ANY_DAY = days(*["show"] * 5, "blind", "leap", "step back", "kill", "lock", "unlock")


class Day(Room):
    def __init__(self):
        super().__init__(4, owner="Ada", away_after=AWAY_AFTER)
        self._numbers, self._seen = count(100), []

    def cast(self, people):
        """Subjects whose tracks may go on from the last ones, but never change their name."""
        before, self._seen = self._seen, []
        for slot, (goes_on, kind, looks) in enumerate(people):
            same = goes_on and slot < len(before) and before[slot].name in (None, kind(0).name)
            self._seen.append(kind(before[slot].track if same else next(self._numbers), **looks))
        return self._seen

    def live(self, day):
        for action, seconds, people, state, typing in day:
            match action:
                case "show":
                    self.show(seconds, *self.cast(people), typing=typing)
                case "blind":
                    self.blind(seconds, state, typing=typing)
                case "leap" | "step back":
                    self.leap(seconds**2 * (1 if action == "leap" else -1))
                case "kill":
                    self.kill(seconds)
                case "lock" | "unlock":
                    self.screen(locked=action == "lock")
        return self

    def locks_in(self, play):
        """Seconds from now to each lock that comes while `play` runs."""
        start, self.events = self.time - START, []
        play()
        return [time - start for time in self.when("away")]


@settings(max_examples=150)
@given(days(*["show"] * 6, "blind", "leap", "step back"))
def test_the_log_and_the_events_agree(day):
    room = Day().live(day).close()
    events = [event.as_json() for event in room.events if event.details["visit"]]
    arrived = [event["visit"] for event in events if event["event"] == "arrived"]
    replaced = {event.get("replaces") for event in events}
    assert [number for number in arrived if number not in replaced] == list(room.log)
    left = [event["visit"] for event in events if event["event"] == "left"]
    assert len(left) == len(set(left))
    for event in events:
        assert event["visit"] in arrived
        if event["name"]:
            assert room.log[event["visit"]].name == event["name"]
    for visit in room.log.values():
        assert visit.sightings
        assert all(visit.start <= each.time <= visit.end for each in visit.sightings)
    assert all(start <= end for _, start, end in room.spans)


@given(ANY_DAY)
def test_each_lock_has_a_warning(day):
    kinds = [kind for kind, _ in Day().live(day).told if kind.startswith("away")]
    assert all(kinds[:at][-1:] == ["away-soon"] for at, kind in enumerate(kinds) if kind == "away")


@given(ANY_DAY, st.lists(OTHERS, min_size=1, max_size=4))
def test_no_lock_while_the_owner_is_followed(day, crowds):
    room = Day().live(day).show(0.25, ada())
    for crowd in crowds:
        others = [each for each in room.cast(crowd) if each.box != SEAT]
        assert not room.locks_in(lambda: room.show(22, faceless(ada()), *others))  # noqa: B023


@settings(max_examples=150)
@given(ANY_DAY, days("show", "blind", cast=OTHERS))
def test_every_departure_locks_in_time(before, after):
    room = Day().live(before).screen(locked=False).show(2, ada())
    # Without input, and once whoever may have unlocked the screen has gone.
    after = [(*step[:4], False) for step in after if step[3] != IN_USE]
    room.cast([])
    locks = room.locks_in(lambda: room.show(1).live(after).blind(25, "camera-dark"))
    assert locks
    assert locks[0] <= AWAY_AFTER + 1.5


@given(ANY_DAY, st.sampled_from([0, 1, 10]), st.sampled_from([stranger, bob]), st.booleans())
def test_an_intruder_is_locked_out_in_time(day, gap, who, typing):
    room = Day().live(day).screen(locked=False).show(30, ada()).show(gap, typing=typing)
    assert room.locks_in(lambda: room.show(3, who(2), typing=typing)) == [1.5]


@given(ANY_DAY, st.sampled_from([stranger, unclear, bob]), days("blind", "kill", "leap"))
def test_nobody_who_stays_in_the_seat_is_locked_out_twice(day, who, gaps):
    room = Day().live(day).show(25, who(2))

    def stay():
        track = 2
        for gap in gaps[:4]:
            track += gap[0] == "kill"
            room.live([gap]).show(25, who(track))

    assert len(room.locks_in(lambda: room.show(25, who(2)))) == 0
    assert len(room.locks_in(stay)) == 0
