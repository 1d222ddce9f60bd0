"""Visits, onlookers and coverings, on made-up subjects."""

from dataclasses import replace

import pytest
from presence.room import (
    ADA,
    BARE,
    BEHIND,
    BOB,
    HAND,
    SKIN,
    START,
    Room,
    ada,
    bob,
    faceless,
    near,
    stranger,
    subject,
    unclear,
)

from occcam.presence import IN_USE


@pytest.mark.parametrize("rate", [3, 10, 30])
def test_one_visit_is_one_row_with_no_stranger_before_the_name(rate):
    room = Room(rate).show(2, unclear(1)).show(8, ada()).show(10)
    room.show(1, unclear(2)).show(9, ada(2)).show(25)
    assert room.rows == [("Ada", 0, 30)]
    assert room.told == [("arrived", "Ada"), ("left", "Ada")]
    assert room.when("left") == near(49.9)
    assert len(room.log[1].sightings) == 1


@pytest.mark.parametrize("rate", [1, 3, 30])
def test_a_false_detection_now_and_then_is_no_visit(rate):
    room = Room(rate)
    for track in range(20):
        room.show(1 / rate, stranger(track)).show(1)
    assert room.close().rows == room.events == []


@pytest.mark.parametrize("seen", [ada(), stranger(1), stranger(1, yaw=50)])
def test_a_short_clip_logs_its_visit(seen):
    room = Room().show(1.5, seen).close()
    assert room.told == [("arrived", seen.name), ("left", seen.name)]
    assert room.rows == [(seen.name, 0, 1)]


def test_an_unclear_face_is_no_stranger_however_long_it_stays():
    room = Room(2, owner="Ada").show(600, unclear(1))
    assert (room.rows, room.presence.strangers) == ([], 0)
    assert room.show(5, ada()).close().rows == [("Ada", 0, 604)]


def test_with_nobody_enrolled_every_face_is_a_stranger():
    room = Room(people=[]).show(3, unclear(1))
    assert (room.told, room.presence.strangers) == ([("arrived", None)], 1)


def test_a_stranger_who_comes_back_to_the_same_place_has_one_visit():
    room = Room().show(3, stranger(1)).show(10).show(3, stranger(2)).show(25)
    assert room.rows == [(None, 0, 16)]


def test_strangers_side_by_side_have_a_visit_each():
    room = Room().show(3, stranger(1), stranger(2, box=BEHIND)).show(2)
    room.show(3, stranger(3, box=BEHIND)).show(3, stranger(4), stranger(3, box=BEHIND))
    assert room.presence.strangers == 2
    assert room.close().rows == [(None, 0, 11), (None, 0, 11)]


def test_a_late_name_identifies_the_visit():
    room = Room().show(6, stranger(1)).show(2, ada()).close()
    assert room.told == [("arrived", None), ("identified", "Ada"), ("left", "Ada")]
    assert room.rows == [("Ada", 0, 8)]
    assert {event.details["visit"] for event in room.events} == {1}


def test_a_late_name_joins_the_visit_that_is_going_on():
    room = Room().show(3, ada()).show(3, stranger(2)).show(3, ada(2)).close()
    assert room.rows == [("Ada", 0, 9)]
    assert room.events[2].details == {"visit": 1, "name": "Ada", "replaces": 2}


def test_a_name_never_passes_to_the_stranger_who_sat_there_before():
    room = Room().show(5, stranger(1)).show(8).show(3, stranger(2)).show(5, ada(2)).close()
    assert room.rows == [(None, 0, 16), ("Ada", 16, 21)]


def test_a_visit_goes_on_without_a_face():
    room = Room().show(5, ada()).show(120, faceless(ada())).close()
    assert room.rows == [("Ada", 0, 125)]


def test_two_known_people_change_places():
    room = Room().show(5, ada()).show(0.3, unclear(2)).show(4.7, bob(2))
    assert room.presence.present == ["Ada", "Bob"]
    assert room.show(16, bob(2)).presence.present == ["Bob"]
    assert room.close().rows == [("Ada", 0, 5), ("Bob", 5, 26)]


def test_a_person_in_view_twice_has_one_visit():
    room = Room(owner="Ada").show(5, ada(), ada(2, box=BEHIND)).close()
    assert room.told == [("arrived", "Ada"), ("left", "Ada")]


MASKED = ada(covered=("nose", "mouth"))


def occlusions(room):
    return [event.details["covered"] for event in room.events if event.kind == "occlusion"]


def test_a_mask_is_told_within_seconds_and_logged_from_when_it_went_on():
    room = Room().show(600, ada()).show(60, MASKED).show(60, ada()).close()
    assert occlusions(room) == [["nose", "mouth"], []]
    assert room.when("occlusion") == near(604, 664)
    assert [each.time - START for each in room.log[1].sightings] == near(0, 600, 660)


def test_a_mask_is_told_although_it_flickers():
    room = Room().show(600, ada())
    for _ in range(10):
        room.show(0.6, MASKED).show(0.3, ada(covered=("mouth",))).show(0.1, ada())
    assert occlusions(room) == [["nose", "mouth"]]
    assert room.presence.covered == ["mouth", "nose"]


def test_hands_cups_and_turns_are_not_told():
    room = Room().show(100, ada())
    for _ in range(5):
        room.show(3, MASKED).show(10, ada()).show(15, ada(covered=("mouth",), mask=HAND))
        room.show(10, ada()).show(30, ada(yaw=60, covered=("eyes",))).show(10, ada())
    assert occlusions(room) == []
    assert len(room.log[1].sightings) == 1


def test_a_covering_of_the_skins_colour_is_a_hand_until_it_has_stayed_for_minutes():
    beige = ada(covered=("nose", "mouth"), colour=SKIN)
    room = Room(2).show(100, ada()).show(60, beige).show(60, ada()).show(200, beige).close()
    assert room.when("occlusion") == pytest.approx([340], abs=1)
    assert room.log[1].sightings[-1].time - START == 220


def test_a_mask_is_not_taken_for_skin_because_it_was_noticed_a_frame_late():
    late = replace(MASKED, face=replace(MASKED.face, mask=BARE, covered=()))
    for start in range(10):
        room = Room().show(100 + start / 10, ada()).show(0.2, late).show(5, MASKED)
        assert occlusions(room) == [["nose", "mouth"]]


def test_a_short_clip_tells_its_coverings():
    room = Room().show(2, ada()).show(2, MASKED).show(2, ada())
    assert occlusions(room) == [["nose", "mouth"], []]


def test_a_lasting_change_of_the_mask_alone_is_a_sighting_but_no_event():
    room = Room().show(100, ada()).show(130, ada(mask=HAND)).close()
    assert (len(room.log[1].sightings), occlusions(room)) == (2, [])


@pytest.mark.parametrize("who", [stranger, unclear, bob])
def test_an_onlooker_is_reported_once_a_visit(who):
    room = Room(owner="Ada").show(10, ada(), who(2, box=BEHIND, yaw=60))
    room.show(1.5, ada(), who(2, box=BEHIND)).show(3.5, ada())
    room.show(5, faceless(ada()), who(3, box=BEHIND)).show(2, ada())
    room.show(5, ada(), who(4, box=BEHIND))
    assert room.when("onlooker") == near(17)
    assert room.events[-1].details == {"visit": 2, "name": who(2).name}
    assert [(alert.kind, alert.visit) for alert in room.alerts] == [("onlooker", 2)]
    assert room.presence.strangers == (who is stranger)


def test_the_next_onlooker_in_the_same_place_is_reported_too():
    room = Room(owner="Ada").show(5, ada(), stranger(2, box=BEHIND)).show(8, ada())
    assert room.show(5, ada(), stranger(3, box=BEHIND)).when("onlooker") == near(2, 15)


def test_nobody_is_an_onlooker_once_the_owner_has_gone():
    room = Room(owner="Ada").show(5, ada()).show(10, stranger(2, box=BEHIND))
    assert not room.when("onlooker")


@pytest.mark.parametrize("state", ["paused", "camera-busy"])
def test_not_seeing_is_not_leaving(state):
    room = Room().show(5, ada()).show(19).blind(200, state)
    room.show(1.5).show(0.5, unclear(2)).show(4, ada(2))
    assert room.told == [("arrived", "Ada")]
    assert room.close().rows == [("Ada", 0, 230)]
    assert room.spans == [("watching", 0, 24), (state, 24, 224), ("watching", 224, 230)]


def test_someone_gone_after_a_fault_left_at_their_last_sighting():
    room = Room().show(5, ada()).blind(600, "camera-lost").show(30)
    assert room.when("left") == near(625)
    assert room.rows == [("Ada", 0, 5)]


def test_brief_looks_between_typing_make_one_visit():
    room = Room(owner="Ada")
    for track in range(10):
        room.show(0.5, unclear(track)).show(0.5, ada(track))
        assert not room.presence.unsettled
        room.blind(119, IN_USE, typing=True)
    assert room.told == [("arrived", "Ada")]
    assert room.close().rows == [("Ada", 0, 1081)]
    assert room.spans[:3] == [("watching", 0, 1), (IN_USE, 1, 120), ("watching", 120, 121)]


def test_a_brief_look_goes_on_for_an_onlooker_and_for_a_leaver():
    room = Room(owner="Ada").show(0.5, ada(), unclear(2, box=BEHIND))
    assert room.presence.unsettled
    assert not room.show(2, ada(), unclear(2, box=BEHIND)).presence.unsettled
    assert room.blind(60, IN_USE, typing=True).show(1, ada()).presence.unsettled
    assert not room.show(20, ada()).presence.unsettled


@pytest.mark.parametrize("leap", [36000, -3600])
@pytest.mark.parametrize("who", [ada, stranger])
@pytest.mark.parametrize("track", [1, 2])
def test_a_visit_does_not_span_a_night_asleep_or_a_step_of_the_clock(leap, who, track):
    room = Room().show(5, who(1)).leap(leap).show(5, who(track))
    assert {kind for kind, _ in room.told} == {"arrived"}
    assert room.close().rows == [(who(1).name, 0, 5), (who(1).name, leap + 5, leap + 10)]
    assert [end - start for _, start, end in room.spans] == [5, 5]


def test_a_long_patience_is_honoured_and_periods_join_up():
    room = Room(1, leave_after=5000).show(5, ada()).show(4000).show(5, ada(2))
    assert room.close().rows == [("Ada", 0, 4009)]
    assert room.spans == [("watching", 0, 3600), ("watching", 3600, 4010)]


def test_a_crash_loses_only_the_last_moments():
    assert 58 <= Room().show(60, ada()).rows[0][2] <= 60


def test_a_renamed_owner_goes_on_and_is_still_missed():
    room = Room(owner="Ada").show(5, ada())
    room.show(0.3, subject(2, "Countess"))  # the recogniser hears of it first
    room.presence.know([ADA._replace(name="Countess"), BOB])
    room.show(4.7, subject(2, "Countess")).show(25)
    assert room.told[1:] == [(kind, "Countess") for kind in ("away-soon", "left", "away")]
    assert room.rows == [("Countess", 0, 10)]


def test_a_removed_person_is_never_mentioned_again():
    room = Room(owner="Ada").show(5, ada())
    room.presence.know([BOB])
    assert room.presence.present == []
    room.show(0.3, ada()).show(5, stranger(2)).show(30)
    assert room.told == [("arrived", "Ada"), ("arrived", None), ("left", None)]
    assert room.presence.checkpoint is None
