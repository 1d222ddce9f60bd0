"""Each row of the table in docs/lock.md, on made-up subjects."""

import json
from dataclasses import replace

import pytest
from presence.room import BEHIND, BESIDE, BOB, Room, ada, bob, faceless, near, stranger, unclear

from occcam.core.results import Box
from occcam.presence import IN_USE, Presence

BLIND = ["camera-dark", "camera-lost", "camera-busy", "paused", "asleep", "seat-taken"]


@pytest.fixture
def room():
    """Ada has been at her desk for 10 s."""
    return Room(owner="ada").show(10, ada())


def test_a_warning_then_the_lock_then_back(room):
    room.show(60).show(1, unclear(2)).show(5, ada(2))
    assert room.when("away-soon") + room.when("away") + room.when("back") == near(25, 30, 71)
    away = next(event for event in room.events if event.kind == "away")
    assert away.details == {"visit": 1, "name": "Ada", "reason": "absent"}
    assert [(a.kind, a.visit, a.reason) for a in room.alerts] == [("away", 1, "absent")]


def test_coming_back_after_the_warning_calls_the_lock_off(room):
    room.show(19.5).show(1, unclear(2)).show(60, ada(2))
    assert room.told[1:3] == [("away-soon", "Ada"), ("left", "Ada")]
    assert room.when("away") == room.when("back") == []


def test_no_lock_on_a_head_that_is_followed(room):
    assert room.show(300, faceless(ada()), stranger(2, box=BESIDE, yaw=60)).when("away-soon") == []


def test_no_lock_without_an_owner_or_before_anybody_has_come():
    assert Room().show(5, ada()).show(60).when("away") == []
    assert Room(owner="Ada").show(60).events == []
    assert Room(owner="Eve").show(5, ada()).show(60).when("away") == []


@pytest.mark.parametrize("who", [stranger, bob])
@pytest.mark.parametrize("typing", [False, True])
def test_somebody_else_in_the_seat_is_locked_out_at_once(room, who, typing):
    room.show(3).show(1, unclear(2), typing=typing).show(100, who(2), typing=typing)
    assert room.when("away-soon") + room.when("away") == near(14, 15.5)
    assert room.reasons == ["stranger"]


def test_an_intruder_cannot_call_the_lock_off_by_hiding(room):
    room.show(0.3, stranger(2)).blind(10, "paused", typing=True)
    assert room.when("away") == near(11.8)


def test_only_the_owners_face_calls_off_an_intruders_lock(room):
    room.show(0.5, stranger(2)).show(10, stranger(2), faceless(ada(box=BESIDE)))
    assert (room.when("away"), room.when("back")) == (near(11.5), [])


def test_the_owners_body_does_not_count_while_another_face_has_the_seat(room):
    assert room.show(30, unclear(2, yaw=60), faceless(ada())).when("away") == near(31)


def test_nor_when_it_comes_back_to_the_empty_desk_with_a_newcomer(room):
    room.show(5).show(30, unclear(2, box=BESIDE), faceless(ada()))
    assert room.when("away") == near(19.2)


def test_a_stranger_far_behind_does_not_take_the_seat(room):
    room.show(60, stranger(2, box=BEHIND))
    assert (room.when("away"), room.reasons) == (near(30), ["absent"])


def test_a_stranger_need_not_sit_as_close_as_the_owner_does():
    room = Room(owner="Ada").show(10, ada(box=Box(150, 100, 320, 320))).show(5, stranger(2))
    assert room.when("away") == near(11.5)


def test_a_neighbour_takes_the_seat_only_by_moving_into_it(room):
    room.show(5, ada(), bob(2, box=BESIDE)).show(10, bob(2, box=BESIDE))
    assert room.when("away") == []
    assert room.show(5, bob(2)).when("away") == near(26.5)


@pytest.mark.parametrize("typing", [False, True])
def test_an_unclear_person_never_holds_the_screen_open(room, typing):
    room.show(100, unclear(2, yaw=60), typing=typing)
    assert (room.when("away"), room.reasons) == (near(31), ["unrecognised"])


@pytest.mark.parametrize("empty_s", [0, 2])
def test_a_newcomer_who_faces_the_camera_unnamed_is_locked_out_within_seconds(room, empty_s):
    room.show(empty_s).show(7 - empty_s, unclear(2, yaw=60))
    room.show(60, unclear(2, covered=("mouth",)), typing=True)
    assert room.when("away-soon") + room.when("away") == near(19.2, 21.2)
    assert room.reasons == ["unrecognised"]


def test_an_owner_who_is_slow_to_be_named_is_not_locked_out(room):
    room.show(2).show(4, unclear(2)).show(5, ada(2))
    room.blind(100, "camera-busy").show(1).show(4, unclear(4)).show(5, ada(4))
    assert room.when("away") == []


def test_input_holds_off_the_lock_of_an_empty_looking_desk(room):
    assert room.show(100, typing=True).show(30).when("away") == near(130)


@pytest.mark.parametrize("state", BLIND)
def test_a_countdown_goes_on_without_a_picture(room, state):
    room.show(1).blind(100, state)
    assert room.when("away-soon") + room.when("away") == near(25, 30)
    assert room.when("left") == []


@pytest.mark.parametrize("state", BLIND)
def test_blindness_that_begins_with_the_owner_in_view_locks_nothing(room, state):
    room.show(0.3).blind(100, state).blind(100, "camera-lost")
    assert room.when("away-soon") == []
    assert room.show(30).when("away") == near(230.3)


def test_a_body_that_has_stopped_moving_excuses_no_darkness(room):
    chair = replace(faceless(ada()), still_s=1)
    assert room.show(1, chair).blind(60, "camera-dark").when("away") == near(31)
    assert room.show(5, ada()).show(1, faceless(ada())).blind(60, "camera-dark").when(
        "away"
    ) == near(31)


def test_a_call_begun_from_the_keyboard_locks_nothing(room):
    assert room.show(5, typing=True).blind(100, "camera-busy").when("away") == []


def test_typing_just_before_the_light_goes_off_excuses_nothing(room):
    room.show(1, ada(), typing=True).show(1).blind(60, "camera-dark")
    assert room.when("away") == near(31)


@pytest.mark.parametrize("seconds", [2, 4, 7])
def test_a_slow_stream_locks(seconds):
    room = Room(1 / seconds, owner="Ada").show(28, ada()).show(56)
    (locked,) = room.when("away")
    assert 28 + 20 - seconds <= locked + 1e-3 <= 28 + 20 + seconds


def test_a_stream_that_keeps_failing_locks(room):
    for _ in range(10):
        room.blind(3, "camera-lost").show(0.2)
    assert room.when("away") == near(30)


def test_waking_from_sleep_gives_time_to_be_recognised(room):
    assert room.leap(36000).show(2, unclear(2)).show(60, ada(2)).when("away") == []


def test_the_countdown_goes_on_when_the_clock_steps_back(room):
    assert room.show(10).leap(-1000).show(30).when("away") == near(30 - 1000)


@pytest.mark.parametrize(("down", "locked"), [(2, 30), (600, 618)])
def test_a_countdown_goes_on_across_a_restart(room, down, locked):
    assert room.show(5).kill(down).show(60).when("away") == pytest.approx([locked], abs=1)


def test_an_owner_who_left_while_the_daemon_was_down_is_missed(room):
    assert room.kill(5).show(60).when("away") == near(35)


def test_a_restart_in_the_dark_locks_unless_the_shutter_was_closed_before(room):
    assert room.kill(5).blind(60, "camera-dark").when("away") == near(35)
    room = Room(owner="Ada").show(10, ada()).blind(5, "camera-dark")
    assert room.kill(5).blind(60, "camera-dark").when("away") == []


def test_a_stranger_found_seated_after_a_restart_is_locked_out(room):
    assert room.kill(5).show(60, stranger(1)).when("away") == near(16.5)


def test_a_restart_neither_locks_on_the_owner_nor_locks_twice(room):
    room.show(10).kill(600).show(2, unclear(1)).show(60, ada()).show(30).kill(5).show(60)
    assert room.when("away") == near(702)
    assert room.show(1, ada(2)).when("back") == near(777)


def test_the_checkpoint_has_no_name_and_seldom_changes(room):
    saved = room.presence.checkpoint
    room.show(1).show(5, ada(box=BESIDE)).show(30, typing=True).show(1, ada(2))
    assert room.presence.checkpoint is saved
    assert "ada" not in json.dumps(saved).lower()


def test_a_foreign_checkpoint_is_ignored(room):
    for saved in room.presence.checkpoint, {"owner": BOB.id}, [1], "text":
        assert Presence([BOB], int, owner="Bob", checkpoint=saved).checkpoint is None


@pytest.mark.parametrize("who", [unclear, stranger, bob])
@pytest.mark.parametrize("desktop_tells", [False, True])
def test_whoever_unlocks_is_trusted_until_they_leave(room, who, desktop_tells):
    room.show(21).screen(locked=desktop_tells).show(9).show(5, who(2)).screen(locked=False)
    room.show(300, who(2)).show(100, faceless(who(2))).show(60)
    assert room.when("away") == near(30, 465)
    assert room.when("back") == []


def test_trust_does_not_pass_to_the_next_one_in_the_seat(room):
    room.show(30).show(60, unclear(2)).show(10, stranger(3))
    assert room.when("away") == near(30, 101.5)


def test_trust_outlasts_a_call_for_the_same_person_alone(room):
    room.show(30).show(60, unclear(2)).blind(600, "camera-busy").show(0.5).show(100, unclear(2))
    assert room.when("away") == near(30)
    assert room.blind(10, "camera-dark").show(10, stranger(3)).when("away") == near(30, 812)


def test_trust_outlasts_a_restart(room):
    room.show(30).show(60, unclear(2)).kill(5)
    assert room.show(0.5).show(100, unclear(3)).when("away") == near(30)


def test_trust_ends_if_the_desk_is_empty_after_a_gap(room):
    room.show(30).show(60, unclear(2)).blind(100, "camera-busy").show(5).show(10, stranger(3))
    assert room.when("away") == near(30, 206.5)


def test_a_bystander_is_not_trusted_once_the_owner_is_back(room):
    other = stranger(2, box=BESIDE)
    room.show(30).show(10, other).show(10, other, ada(3)).show(60, other)
    assert room.when("away") == near(30, 81)


def test_somebody_who_was_seen_to_unlock_stays_trusted_when_the_owner_looks_in(room):
    room.screen(locked=True).show(5, bob(2)).screen(locked=False).show(5, bob(2))
    assert room.show(5, bob(2), ada(3, box=BESIDE)).show(100, bob(2)).when("away") == []


def test_a_screen_that_is_locked_already_gets_one_away_and_no_lock_in_the_log(room):
    room.screen(locked=True).show(30).show(10, stranger(2)).show(60, typing=True)
    assert (room.when("away"), room.alerts) == (near(30), [])


@pytest.mark.parametrize("desktop_tells", [False, True])
def test_an_unlock_by_somebody_out_of_view_arms_the_lock(room, desktop_tells):
    room.show(21).screen(locked=desktop_tells).show(9).screen(locked=False).show(1, typing=True)
    assert room.show(60).when("away") == near(30, 61)


def test_old_input_does_not_arm_the_lock_again():
    room = Room(owner="Ada", away_after=1).show(5, ada(), typing=True)
    typed = room.time - 0.1
    for _ in range(20):
        room.show(0.5).presence.input(typed)
    assert room.when("away") == near(6)


def test_an_unlock_in_the_dark_is_no_loop(room):
    room.show(1).blind(30, "camera-dark").screen(locked=True).screen(locked=False)
    assert room.blind(100, "camera-dark").when("away") == near(30)


@pytest.mark.parametrize("then", ["empty", "camera-dark"])
def test_with_the_camera_free_the_countdown_runs_from_the_last_input(room, then):
    room.blind(100, IN_USE, typing=True).blind(10, IN_USE)
    room.show(30) if then == "empty" else room.blind(30, then)
    assert room.when("away") == near(129.5)


def test_with_the_camera_free_a_call_or_a_shutter_locks_nothing(room):
    room.blind(100, IN_USE, typing=True).blind(10, IN_USE).blind(100, "camera-busy")
    room.show(1, ada(2)).blind(60, IN_USE, typing=True).blind(2, "camera-dark", typing=True)
    assert room.blind(10, IN_USE).blind(100, "camera-dark").when("away") == []


def test_a_brief_look_catches_a_stranger_who_types(room):
    room.blind(60, IN_USE, typing=True).show(1, unclear(2), typing=True)
    assert room.presence.unsettled
    assert room.show(2, stranger(2), typing=True).when("away") == near(72.5)


def test_with_the_camera_free_after_a_call_the_countdown_runs_from_the_last_input(room):
    room.blind(100, "camera-busy").blind(30, IN_USE, typing=True).blind(12, IN_USE)
    assert room.show(30).when("away") == near(159.5)


def test_typing_while_the_camera_is_free_arms_the_lock(room):
    room.show(30).blind(10, IN_USE, typing=True).blind(10, IN_USE)
    assert room.show(30).when("away") == near(30, 69.5)


def test_an_unsteady_idle_time_gives_one_warning(room):
    typed = room.show(1, typing=True).time
    for jitter in range(60):
        room.show(0.5).presence.input(typed + jitter / 1000)
    assert len(room.when("away-soon")) == 1


def test_what_an_unclear_person_typed_does_not_count_once_they_have_gone(room):
    typed = room.show(15, unclear(2, yaw=60), typing=True).time - 0.1
    for _ in range(60):
        room.show(0.5).presence.input(typed)
    assert room.when("away") == near(30)


def test_trust_that_has_ended_is_not_carried_over_a_call(room):
    room.screen(locked=True).show(5, bob(2)).screen(locked=False).show(5, bob(2)).show(5, ada(3))
    assert room.blind(100, "camera-busy").show(10, stranger(4)).when("away") == near(126.5)
