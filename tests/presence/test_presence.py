from itertools import count

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import mask_of

from occcam.core.records import Period, Person, Visit, Withdrawal
from occcam.core.results import Box, Face, Subject, Verdict
from occcam.presence import Presence

ADA, BOB = Person(1, "Ada", 0), Person(2, "Bob", 0)
START = 1_800_000_000
SEAT, BEHIND = Box(250, 150, 160, 160), Box(520, 40, 60, 60)
BARE, MASKED = ("0" * 10,) * 2, ("0" * 5 + "1" * 5,) * 2


def face(track, name=None, *, box=SEAT, yaw=0, score=None, covered=(), mask=None):
    score = (5 if name else 0) if score is None else score
    mask = mask or (MASKED if covered else BARE)
    seen = Face(box, name, name or "Ada", score, mask_of(mask), covered, track, yaw, 0, None, None)
    return Subject(track, box, name, Verdict.NAMED if name else Verdict.STRANGER, seen)


class Room:
    """Plays scenes to a Presence, and keeps what a log and a listener would."""

    def __init__(self, rate=10, **options):
        self.presence = Presence([ADA, BOB], count(1).__next__, **options)
        self.rate, self.time = rate, START
        self.events, self.log, self.periods = [], {}, {}

    def show(self, seconds, *faces):
        for _ in range(round(seconds * self.rate)):
            self.take(self.presence.observe(self.time, faces))
            self.time += 1 / self.rate
        return self

    def blind(self, seconds, state="paused"):
        self.take(self.presence.blind(self.time, state))
        self.time += seconds
        return self

    def leap(self, seconds):
        self.time += seconds
        return self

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
                case Withdrawal(number):
                    del self.log[number]
                case Period():
                    self.periods[change.start, change.state] = change

    @property
    def told(self):
        return [(event.kind, event.details["name"]) for event in self.events]

    @property
    def rows(self):
        return [(v.name, round(v.start - START), round(v.end - START)) for v in self.log.values()]

    def when(self, kind):
        return [event.time - START for event in self.events if event.kind == kind]


def near(*seconds):
    return pytest.approx(list(seconds), abs=0.45)


@pytest.mark.parametrize("rate", [3, 10, 30])
def test_one_visit_is_one_row_with_no_stranger_before_the_name(rate):
    room = Room(rate).show(0.6, face(1)).show(9.4, face(1, "Ada")).show(10)
    room.show(0.4, face(2)).show(9.6, face(2, "Ada")).show(25)
    assert room.rows == [("Ada", 0, 30)]
    assert room.told == [("arrived", "Ada"), ("left", "Ada")]
    assert room.when("left") == near(49.9)
    assert len(room.log[1].sightings) == 1


def test_a_track_that_breaks_before_the_name_is_no_stranger():
    room = Room().show(0.8, face(1)).show(0.2).show(4, face(2, "Ada")).close()
    assert room.rows == [("Ada", 0, 5)]


@pytest.mark.parametrize("rate", [1, 3, 30])
def test_a_false_detection_now_and_then_is_no_visit(rate):
    room = Room(rate)
    for track in range(20):
        room.show(1 / rate, face(track)).show(1)
    assert room.close().rows == room.events == []


@pytest.mark.parametrize("name", ["Ada", None])
@pytest.mark.parametrize("yaw", [0, 50])
def test_a_short_clip_logs_its_visit(name, yaw):
    room = Room().show(1.5, face(1, name, yaw=yaw)).close()
    assert room.told == [("arrived", name), ("left", name)]
    assert room.rows == [(name, 0, 1)]


def test_a_passer_by_is_logged():
    assert Room().show(1, face(1, yaw=60)).show(30).rows == [(None, 0, 1)]


def test_a_stranger_whose_track_breaks_is_one_visit():
    room = Room().show(3, face(1)).show(10).show(3, face(2)).show(0.3, face(3)).show(1)
    room.show(16.7).show(8, face(4, yaw=50)).show(25)
    assert room.rows == [(None, 0, 42)]


def test_strangers_side_by_side_have_a_visit_each():
    room = Room().show(3, face(1), face(2, box=BEHIND)).show(2)
    room.show(3, face(3, box=BEHIND)).show(3, face(4), face(3, box=BEHIND)).close()
    assert room.rows == [(None, 0, 11), (None, 0, 11)]


def test_a_late_name_identifies_the_visit():
    room = Room().show(6, face(1, yaw=50)).show(2, face(1, "Ada")).close()
    assert room.told == [("arrived", None), ("identified", "Ada"), ("left", "Ada")]
    assert room.rows == [("Ada", 0, 8)]
    assert {event.details["visit"] for event in room.events} == {1}


def test_a_late_name_joins_the_visit_that_is_going_on():
    room = Room().show(3, face(1, "Ada")).show(3, face(2, box=BEHIND))
    room.show(3, face(2, "Ada", box=BEHIND)).close()
    assert room.rows == [("Ada", 0, 9)]
    assert room.events[2].details == {"visit": 1, "name": "Ada", "replaces": 2}


def test_looking_down_at_notes_is_not_leaving():
    room = Room(owner="ada").show(5, face(1, "Ada")).show(1).show(120, face(2, yaw=45))
    room.show(12).show(15, face(3, yaw=45)).show(2, face(3, "Ada")).close()
    assert room.rows == [("Ada", 0, 155)]
    assert [kind for kind, _ in room.told] == ["arrived", "away", "back", "left"]


def test_an_owner_who_looks_down_is_not_away_while_followed_or_for_a_short_while():
    room = Room(owner="Ada").show(5, face(1, "Ada")).show(120, face(1, "Ada", yaw=45))
    room.show(5).show(14, face(2, yaw=45)).show(2, face(2, "Ada"))
    assert room.told == [("arrived", "Ada")]


@pytest.mark.parametrize("gap", [0, 1, 8])
@pytest.mark.parametrize("yaw", [0, 60])
@pytest.mark.parametrize("covered", [(), ("nose", "mouth")])
@pytest.mark.parametrize("box", [SEAT, Box(290, 190, 85, 85)])
def test_no_unnamed_face_keeps_the_screen_unlocked(gap, yaw, covered, box):
    room = Room(owner="Ada").show(5, face(1, "Ada")).show(gap)
    room.show(60, face(2, yaw=yaw, covered=covered, box=box, score=2))
    assert room.when("away") == near(24.9)
    assert not room.when("back")


def test_a_turned_face_after_a_longer_break_is_no_stranger():
    room = Room(owner="Ada").show(5, face(1, "Ada")).show(10).show(30, face(2, yaw=45))
    assert room.show(2, face(2, "Ada")).close().rows == [("Ada", 0, 47)]


def test_a_neighbour_is_not_taken_for_someone_who_is_in_view_again():
    beside = face(2, box=SEAT._replace(x=450), yaw=60)
    room = Room(owner="Ada").show(5, face(1, "Ada")).show(0.2, beside)
    room.show(9.8, face(3, "Ada"), beside).show(25, beside).close()
    assert room.rows == [("Ada", 0, 15), (None, 5, 40)]
    assert room.when("away") == near(34.9)


def test_getting_up_unnamed_is_no_stranger():
    room = Room().show(5, face(1, "Ada")).show(2, face(2, yaw=60)).show(30)
    assert room.rows == [("Ada", 0, 5)]


@pytest.mark.parametrize("gap", [0, 2, 10])
@pytest.mark.parametrize("looks", [{}, {"score": 2}, {"covered": ("mouth",)}])
def test_a_stranger_in_the_seat_never_extends_the_visit(gap, looks):
    room = Room(owner="Ada").show(5, face(1, "Ada")).show(gap)
    room.show(2, face(2, yaw=50)).show(30, face(2, **looks)).close()
    assert room.rows == [("Ada", 0, 5), (None, 5 + gap, 37 + gap)]
    assert room.when("away") == near(24.9)
    assert not room.when("onlooker")


def test_a_lookalike_who_sits_down_briefly_is_a_stranger():
    room = Room().show(3, face(1, "Ada")).show(1.2, face(2, score=2)).close()
    assert room.rows == [("Ada", 0, 3), (None, 3, 4)]


@pytest.mark.parametrize(("gap", "leaves_at"), [(1, 324.7), (8, 73)])
def test_a_face_that_never_turns_round_cannot_keep_a_visit_open(gap, leaves_at):
    room = Room(3, owner="Ada").show(5, face(1, "Ada")).show(gap).show(400, face(2, yaw=60))
    assert room.when("away") + room.when("left") == near(24.7, leaves_at)
    assert [row[:2] for row in room.rows] == [("Ada", 0), (None, 5 + gap)]
    assert room.rows[0][2] == 5


@pytest.mark.parametrize(("gap", "unnamed"), [(0, 0), (0, 0.4), (8, 0.4), (8, 3)])
def test_a_name_never_passes_to_the_stranger_who_sat_there_before(gap, unnamed):
    room = Room().show(5, face(1)).show(gap).show(unnamed, face(2)).show(5, face(2, "Ada")).close()
    (stranger, *_), (known, start, _) = room.rows
    assert (stranger, known) == (None, "Ada")
    assert start >= 5 + gap


def test_two_known_people_change_places():
    room = Room().show(5, face(1, "Ada")).show(0.3, face(2)).show(4.7, face(2, "Bob"))
    assert room.presence.present == ["Ada", "Bob"]
    assert room.show(16, face(2, "Bob")).presence.present == ["Bob"]
    assert room.close().rows == [("Ada", 0, 5), ("Bob", 5, 26)]


def test_a_person_in_view_twice_has_one_visit():
    room = Room(owner="Ada").show(5, face(1, "Ada"), face(2, "Ada", box=BEHIND)).close()
    assert room.told == [("arrived", "Ada"), ("left", "Ada")]


def test_sightings_come_only_with_lasting_changes():
    masked, hand = face(1, "Ada", covered=("mouth",)), face(1, "Ada", mask=("1" * 5 + "0" * 5,) * 2)
    room = Room().show(2, face(1, "Ada")).show(0.2, masked).show(1.8, face(1, "Ada", score=9))
    room.show(3, masked).show(3, face(1, "Ada")).show(3, hand).close()
    sightings = room.log[1].sightings
    assert [each.time - START for each in sightings] == near(0, 4, 7, 10)
    assert [each.covered for each in sightings] == [(), ("mouth",), (), ()]
    assert [e.details["covered"] for e in room.events if e.kind == "occlusion"] == [["mouth"], []]


def test_a_covered_mouth_is_logged_although_the_nose_wavers():
    room = Room().show(2, face(1, "Ada"))
    for covered in [("mouth",), ("nose", "mouth"), ("mouth",)]:
        room.show(0.3, face(1, "Ada", covered=covered))
    sightings = room.show(2, face(1, "Ada")).close().log[1].sightings
    assert ["mouth" in each.covered for each in sightings] == [False, True, False]


def test_a_stranger_who_comes_back_masked_has_that_logged():
    room = Room().show(3, face(1)).show(5).show(3, face(2, covered=("mouth",))).close()
    assert [each.covered for each in room.log[1].sightings] == [(), ("mouth",)]


def test_away_and_back():
    room = Room(owner="Ada", away_after=5).show(2, face(1, "Ada")).show(10)
    room.show(2, face(2, "Ada")).show(30).show(1, face(3, "Ada"))
    kinds = [(event.kind, event.details["visit"]) for event in room.events]
    assert kinds == [
        *[("arrived", 1), ("away", 1), ("back", 1), ("away", 1), ("left", 1)],
        *[("arrived", 2), ("back", 2)],
    ]


def test_away_may_come_after_left():
    room = Room(owner="Ada", away_after=60).show(2, face(1, "Ada")).show(100)
    assert room.when("left") + room.when("away") == near(21.9, 61.9)


def test_no_owner_events_without_an_owner_who_was_seen():
    assert not Room(owner="Ada").show(60, face(1, "Bob")).when("away")
    room = Room().show(5, face(1, "Ada"), face(2, box=BEHIND)).show(60)
    assert {kind for kind, _ in room.told} == {"arrived", "left"}


@pytest.mark.parametrize("name", [None, "Bob"])
def test_an_onlooker_is_reported_once_a_visit(name):
    ada = face(1, "Ada")
    room = Room(owner="Ada").show(10, ada, face(2, name, box=BEHIND, yaw=60))
    room.show(1.5, ada, face(2, name, box=BEHIND)).show(3.5, ada)
    room.show(5, ada, face(3, name, box=BEHIND)).show(2, ada).show(
        5, ada, face(4, name, box=BEHIND)
    )
    assert room.when("onlooker") == near(17)
    assert room.events[-1].details == {"visit": 2, "name": name}


def test_nobody_is_an_onlooker_once_the_owner_has_gone():
    room = Room(owner="Ada").show(5, face(1, "Ada")).show(10, face(2, box=BEHIND))
    assert not room.when("onlooker")


@pytest.mark.parametrize("state", ["paused", "camera-busy"])
def test_not_seeing_is_not_absence(state):
    room = Room(owner="Ada").show(5, face(1, "Ada")).show(19).blind(100, state).blind(100, state)
    room.show(1.5).show(0.5, face(2)).show(4, face(2, "Ada"))
    assert room.told == [("arrived", "Ada")]
    assert room.close().rows == [("Ada", 0, 230)]
    periods = [(s, round(a - START), round(b - START)) for s, a, b in room.periods.values()]
    assert periods == [("watching", 0, 24), (state, 24, 224), ("watching", 224, 230)]


def test_someone_gone_after_a_fault_left_at_their_last_sighting():
    room = Room(owner="Ada").show(5, face(1, "Ada")).blind(3600, "camera-lost").show(30)
    assert room.when("left") == room.when("away") == near(3625)
    assert room.rows == [("Ada", 0, 5)]


@pytest.mark.parametrize("leap", [36000, -3600])
@pytest.mark.parametrize("name", ["Ada", None])
def test_a_visit_does_not_span_a_night_asleep_or_a_step_of_the_clock(leap, name):
    room = Room(owner="Ada").show(5, face(1, name)).leap(leap)
    room.show(0.3, face(2)).show(4.7, face(2, name))
    assert {kind for kind, _ in room.told} == {"arrived"}
    assert room.close().rows == [(name, 0, 5), (name, leap + 5, leap + 10)]
    assert [round(end - start) for _, start, end in room.periods.values()] == [5, 5]


def test_timers_run_on_after_the_clock_steps_back():
    room = Room(owner="Ada").show(5, face(1, "Ada")).leap(-100)
    room.show(2, face(1, "Ada"), face(2, box=BEHIND, covered=("eyes",))).show(21)
    assert len(room.when("away")) == 1
    assert room.rows[0] == ("Ada", 0, 5)


def test_a_long_patience_is_honoured_and_periods_join_up():
    room = Room(1, leave_after=5000).show(5, face(1, "Ada")).show(4000).show(5, face(2, "Ada"))
    assert room.close().rows == [("Ada", 0, 4009)]
    assert [(a - START, b - START) for _, a, b in room.periods.values()] == [
        (0, 3600),
        (3600, 4010),
    ]


def test_a_crash_loses_only_the_last_moments():
    room = Room().show(60, face(1, "Ada"))
    assert 58 <= room.rows[0][2] <= 60


def test_a_renamed_owner_goes_on_and_is_still_missed():
    room = Room(owner="Ada").show(5, face(1, "Ada"))
    room.show(0.3, face(2, "Countess"))  # the pipeline hears of it first
    room.presence.know([ADA._replace(name="Countess"), BOB])
    room.show(4.7, face(2, "Countess")).show(25)
    assert room.told == [("arrived", "Ada"), ("left", "Countess"), ("away", "Countess")]
    assert room.rows == [("Countess", 0, 10)]


def test_a_removed_person_is_never_mentioned_again():
    room = Room(owner="Ada").show(5, face(1, "Ada"))
    room.presence.know([BOB])
    assert room.presence.present == []
    room.show(0.3, face(1, "Ada")).show(5, face(2)).show(30)
    assert room.told == [("arrived", "Ada"), ("arrived", None), ("left", None)]


LOOKS = st.fixed_dictionaries(
    {
        "box": st.sampled_from([SEAT, BEHIND, SEAT._replace(x=100)]),
        "yaw": st.sampled_from([0, 50]),
        "covered": st.sampled_from([(), ("eyes",)]),
    }
)
SCENES = st.lists(
    st.tuples(
        st.sampled_from(["show"] * 6 + ["blind", "leap", "back"]),
        st.sampled_from([0.25, 0.75, 2, 6, 22]),
        st.lists(
            st.tuples(st.booleans(), st.sampled_from([None, None, "Ada", "Bob"]), LOOKS), max_size=3
        ),
    ),
    max_size=14,
)


@settings(max_examples=300)
@given(SCENES)
def test_whatever_happens_the_log_and_the_events_agree(scenes):
    room, numbers, tracks = Room(4, owner="Ada"), count(), {}
    for action, seconds, people in scenes:
        faces, old, tracks = [], tracks, {}
        for slot, (goes_on, name, looks) in enumerate(people):
            same = goes_on and slot in old and old[slot][1] in (None, name)
            tracks[slot] = (old[slot][0] if same else next(numbers), name)
            faces.append(face(*tracks[slot], **looks))
        if action == "show":
            room.show(seconds, *faces)
        elif action == "blind":
            told = len(room.events)
            assert len(room.blind(seconds**2).events) == told
        else:
            room.leap(seconds**2 * (1 if action == "leap" else -1))
    room.close()

    events = [event.as_json() for event in room.events]
    arrived = [event["visit"] for event in events if event["event"] == "arrived"]
    replaced = {event.get("replaces") for event in events}
    assert [number for number in arrived if number not in replaced] == list(room.log)
    left = [event["visit"] for event in events if event["event"] == "left"]
    assert len(left) == len(set(left))
    for event in events:
        assert event["visit"] in arrived
        assert "closest" not in event
        if event["name"]:
            assert room.log[event["visit"]].name == event["name"]
    for visit in room.log.values():
        assert visit.sightings
        assert all(visit.start <= each.time <= visit.end for each in visit.sightings)
    assert all(start <= end for _, start, end in room.periods.values())
    owner = [event["event"] for event in events if event["event"] in ("away", "back")]
    assert owner == (["away", "back"] * len(owner))[: len(owner)]
