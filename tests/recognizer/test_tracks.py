"""Names along a track: quick to come, hard to lose, and never handed on."""

import cv2
import numpy as np
import pytest
from recognizer.acting import (
    RATE,
    WIDTH,
    Camera,
    always,
    fade,
    from_left,
    hold,
    names,
    seated,
    sitter,
    tracks,
    turned,
)
from support import scene

SOON = RATE // 2  # frames in half a second
PAIRS = [("Eileen", "Grace"), ("Al", "Bob"), ("Carl", "Dan"), ("Carl", "Al"), ("Dan", "Bob")]


@pytest.fixture
def watching(knowing):
    """A camera before which the first of those enrolled has been sitting, and is named."""

    def watching(owner, *others, wearing=None):
        camera = Camera(knowing(owner, *others))
        before = camera.show(hold(seated(sitter(owner, wearing)), 1.5))
        assert always(before[-1:], owner)
        return camera, before

    return watching


@pytest.mark.parametrize("rate", [5, 10, 30])
@pytest.mark.parametrize("wearing", [None, "sunglasses", "mask", "scarf"])
def test_named_within_half_a_second_of_arriving(knowing, wearing, rate):
    camera = Camera(knowing("Eileen"), rate)
    assert always(camera.show([scene()] * rate))
    frames = camera.show([seated(sitter("Eileen", wearing))] * rate)
    assert always(frames[rate // 2 :], "Eileen")
    assert len(tracks(frames)) == 1
    assert camera.video.is_settled


def test_a_machine_so_busy_that_every_track_breaks_still_gives_names(knowing):
    camera = Camera(knowing("Eileen"), 0.25)
    assert always(camera.show([seated(sitter("Eileen"))] * 4)[1:], "Eileen")


@pytest.mark.parametrize("enrolled", [[], ["Al"], ["Al", "Carl"]], ids=str)
def test_a_stranger_stays_unknown_for_a_whole_visit(knowing, enrolled):
    camera = Camera(knowing(*enrolled))
    camera.show([seated(sitter("Bob"))])
    assert not camera.video.is_settled
    frames = camera.show(hold(seated(sitter("Bob")), 10))
    assert always(frames, None) and len(tracks(frames)) == 1
    for (face,) in frames:
        assert face.reason and (face.verdict == "stranger" or "nobody" not in face.reason)
    assert camera.video.is_settled


@pytest.mark.parametrize("name", ["Eileen", "Grace"])
@pytest.mark.parametrize("wearing", ["sunglasses", "mask", "scarf", "hand"])
def test_a_name_survives_an_occluder_going_on_and_off(watching, name, wearing):
    camera, before = watching(name)
    during = camera.show(hold(seated(sitter(name, wearing)), 2))
    after = camera.show(hold(seated(sitter(name)), 1))
    assert always(during + after, name)
    assert tracks(during + after) == tracks(before)
    assert during[SOON][0].occluded > 0.1 and after[SOON][0].covered == ()


@pytest.mark.parametrize("name", ["Eileen", "Grace"])
def test_the_bare_face_sets_the_alignment_before_or_after_a_hand(knowing, name):
    def grids(first, then):
        frames = Camera(knowing()).show(
            hold(seated(sitter(name, first)), 1) + hold(seated(sitter(name, then)), 5)
        )
        return np.array([face.grid for (face,) in frames[RATE + SOON :]])

    bare = grids(None, None)
    for clip in (None, "hand"), ("hand", None):
        assert np.linalg.norm(grids(*clip) - bare, axis=-1).mean(axis=(1, 2)).max() < 1


def test_a_name_survives_tilting_and_leaning(watching):
    camera, before = watching("Eileen")
    frames = camera.show(
        scene((sitter("Eileen"), 320 + 90 * swing, 240, 1 + 0.35 * swing, 35 * swing))
        for swing in np.sin(np.linspace(0, 2 * np.pi, 4 * RATE))
    )
    assert always(frames, "Eileen") and tracks(frames) == tracks(before)


@pytest.mark.parametrize("name", ["Eileen", "Grace", "Al"])
@pytest.mark.parametrize("scale", [0.5, 1])
def test_a_name_survives_a_brisk_turn_of_the_head(knowing, name, scale):
    def looking(yaw):
        return scene((turned(name, yaw), 320 + scale * yaw / 2, 240, scale, 0))

    camera = Camera(knowing(name), 30)
    before = camera.show([looking(0)] * 15)[-1:]
    yaws = [12, 24, 36, *[48] * 10, *range(48, -48, -12), *[-48] * 10, -36, -24, -12, 0]
    frames = camera.show(map(looking, yaws))
    assert always(before + frames, name) and tracks(frames) == tracks(before)


@pytest.mark.parametrize(("owner", "other"), PAIRS)
@pytest.mark.parametrize("yaw", [-40, 15, 30])
def test_a_name_does_not_pass_to_a_turned_head(knowing, owner, other, yaw):
    camera = Camera(knowing(owner))
    assert always(camera.show(hold(seated(turned(owner, 0)), 1))[SOON:], owner)
    assert names(camera.show(hold(seated(turned(other, yaw)), 1))) == set()


def test_a_name_survives_a_lamp_going_off(watching):
    camera, before = watching("Eileen")
    frames = camera.show(hold(seated(sitter("Eileen")) // 4, 2))
    assert always(frames, "Eileen") and tracks(frames) == tracks(before)


@pytest.mark.parametrize(("owner", "other"), PAIRS)
@pytest.mark.parametrize("gap", [0, 0.3, 1.5, 3])
@pytest.mark.parametrize("wearing", [None, "mask", "sunglasses"])
def test_a_name_does_not_pass_to_who_takes_the_seat(watching, owner, other, gap, wearing):
    camera, before = watching(owner, wearing=wearing)
    after = camera.show(hold(scene(), gap) + hold(seated(sitter(other, wearing)), 2.5))
    assert names(after) == set()
    assert always(after[-SOON:], None) and always(camera.subjects[-SOON:], None)
    assert tracks(after[-SOON:]).isdisjoint(tracks(before))


@pytest.mark.parametrize(("owner", "other"), PAIRS)
@pytest.mark.parametrize(("first", "then"), [(None, "mask"), ("mask", "sunglasses")])
def test_nor_to_one_who_is_covered_otherwise(watching, owner, other, first, then):
    camera, _ = watching(owner, wearing=first)
    assert always(camera.show(hold(seated(sitter(other, then)), 2))[SOON:], None)


@pytest.mark.parametrize(("owner", "other"), PAIRS)
@pytest.mark.parametrize("seconds", [0.5, 3])
def test_a_name_lapses_when_the_face_fades_into_another(watching, owner, other, seconds):
    camera, _ = watching(owner)
    camera.show(fade(seated(sitter(owner)), seated(sitter(other)), seconds))
    assert always(camera.show(hold(seated(sitter(other)), 2))[SOON:], None)


@pytest.mark.parametrize(("owner", "other"), PAIRS)
def test_two_known_people_change_seats(watching, owner, other):
    camera, before = watching(owner, other)
    after = camera.show(hold(seated(sitter(other)), 1))
    assert names(after) == {other} and always(after[SOON:], other)
    assert tracks(after[SOON:]).isdisjoint(tracks(before))


@pytest.mark.parametrize(("owner", "other"), PAIRS)
def test_a_strangers_track_does_not_become_the_owners(knowing, owner, other):
    camera = Camera(knowing(owner))
    before = camera.show(hold(seated(sitter(other)), 1.5))
    after = camera.show(hold(seated(sitter(owner)), 1))
    assert always(after[SOON:], owner)
    assert tracks(after[SOON:]).isdisjoint(tracks(before))


@pytest.mark.parametrize(("owner", "other"), PAIRS)
@pytest.mark.parametrize("step", [10, 15, 25, 45])
def test_a_name_does_not_leave_with_who_crosses_in_front(watching, owner, other, step):
    camera, _ = watching(owner)
    places = range(20, 621, step)
    frames = camera.show(
        scene((sitter(owner), 320, 240, 1, 0), (sitter(other)[:, 50:-50], x, 240, 1.1, 0))
        for x in places
    )
    for x, faces in zip(places, frames, strict=True):
        for face in (face for face in faces if face.name):
            assert abs(x - 320) > WIDTH / 5, "the owner is hidden"
            assert face.box.x + face.box.width / 2 == pytest.approx(320, abs=WIDTH / 3)
    assert always(camera.show(hold(seated(sitter(owner)), 1))[SOON:], owner)


@pytest.mark.parametrize("wearing", [None, "sunglasses", "mask", "scarf", "hand"])
def test_masks_are_steady(watching, wearing):
    camera, _ = watching("Grace", wearing=wearing)
    faces = [face for (face,) in camera.show(hold(seated(sitter("Grace", wearing)), 4))]
    marks = np.array([list("".join(face.mask_strings)) for face in faces])
    assert len({face.covered for face in faces}) == 1
    assert (marks[1:] != marks[:-1]).mean() < 0.005


def test_four_faces_each_keep_their_own_name_and_mask(knowing):
    pixels = scene(
        (sitter("Grace"), 110, 120, 0.75, 0),
        (sitter("Eileen", "mask"), 250, 350, 0.75, 0),
        (sitter("Bob"), 390, 120, 0.75, 0),
        (sitter("Al"), 530, 350, 0.75, 0),
    )
    frames = Camera(knowing("Grace", "Eileen", "Al")).show(hold(pixels, 2))
    assert always(frames[SOON:], "Grace", "Eileen", None, "Al")
    assert len(tracks(frames)) == 4
    assert [face.name for face in frames[-1] if face.covered] == ["Eileen"]


def test_an_owner_who_sits_down_before_a_crowd_is_named(knowing):
    camera = Camera(knowing("Eileen"))
    men = ["Al", "Bob", "Carl", "Dan"]
    crowd = [(sitter(name), 85 + 155 * place, 90, 0.55, 0) for place, name in enumerate(men)]
    assert always(camera.show(hold(scene(*crowd), 1))[SOON:], *[None] * 4)
    frames = camera.show(hold(scene(*crowd, (sitter("Eileen"), 320, 330, 1.1, 0)), 3))
    assert names(frames[-1:]) == {"Eileen"}


@pytest.mark.parametrize("place", [(200, 150), (1100, 140), (1750, 900)], ids=str)
def test_a_60_pixel_face_behind_the_owner_in_1080p(knowing, place):
    camera = Camera(knowing("Eileen", "Grace"))
    owner, behind = (sitter("Eileen"), 800, 640, 2.5, 0), (sitter("Grace"), *place, 60 / WIDTH, 0)
    camera.show(hold(scene(owner, size_wh=(1920, 1080)), 0.5))
    frames = camera.show(hold(scene(owner, behind, size_wh=(1920, 1080)), 2.5))
    assert [face.name for face in frames[-1]] == ["Eileen", "Grace"]


@pytest.mark.parametrize("place", [(70, 80), (510, 110), (530, 300)], ids=str)
def test_a_newcomer_behind_is_found_and_the_owner_undisturbed(watching, place):
    camera, before = watching("Eileen")
    pixels = scene((sitter("Grace"), *place, 0.5, 0), (sitter("Eileen"), 320, 240, 1, 0))
    frames = camera.show(hold(pixels, 2.5))
    assert all(faces[0].name == "Eileen" for faces in frames)
    assert all([face.name for face in faces] == ["Eileen", None] for faces in frames[2 * RATE :])
    assert tracks(faces[:1] for faces in frames) == tracks(before)


@pytest.mark.parametrize("seed", range(4))
def test_a_face_that_darts_about_and_out_of_the_frame_is_found_again(watching, seed):
    camera, _ = watching("Eileen")
    steps = np.random.default_rng(seed).normal(0, (45, 35, 0.1, 12), (40, 4)).cumsum(axis=0)
    camera.show(
        scene((sitter("Eileen"), 320 + x, 240 + y, np.exp(zoom), tilt))
        for x, y, zoom, tilt in steps
    )
    assert always(camera.show(hold(seated(sitter("Eileen")), 1))[SOON:], "Eileen")


@pytest.mark.parametrize("step", [6, 15, 35])
def test_one_who_walks_in_behind_the_owner_is_soon_found(watching, step):
    camera, _ = watching("Eileen")
    owner = sitter("Eileen"), 320, 240, 1, 0
    camera.show(hold(scene(owner), 2.6))
    camera.show(scene((sitter("Grace"), x, 150, 0.5, 0), owner) for x in range(-70, 70, step))
    frames = camera.show(hold(scene((sitter("Grace"), 70, 150, 0.5, 0), owner), 0.5))
    assert always(frames[-1:], None, "Eileen")


def test_a_face_that_has_left_is_gone_at_once(watching):
    camera, _ = watching("Eileen")
    assert always(camera.show(hold(scene(), 1)))


@pytest.mark.parametrize(
    ("wearing", "part"), [(None, None), ("sunglasses", "eyes"), ("mask", "mouth")]
)
def test_enrolled_in_colour_and_seen_by_a_grey_camera(knowing, wearing, part):
    pixels = scene((sitter("Eileen", wearing), 180, 240, 1, 0), (sitter("Grace"), 470, 240, 1, 0))
    grey = cv2.cvtColor(cv2.cvtColor(pixels, cv2.COLOR_BGR2GRAY), cv2.COLOR_GRAY2BGR)
    frames = Camera(knowing("Eileen")).show(hold(grey, 1))
    assert always(frames[SOON:], "Eileen", None)
    (covered,) = (face.covered for face in frames[-1] if face.name)
    assert part in covered if part else covered == ()


@pytest.mark.parametrize("size_wh", [(320, 240), (1280, 720), (480, 640)], ids=str)
def test_a_change_of_frame_size_starts_a_new_track(watching, size_wh):
    camera, before = watching("Eileen")
    pixels = scene((sitter("Eileen"), size_wh[0] / 2, size_wh[1] / 2, 0.8, 0), size_wh=size_wh)
    after = camera.show(hold(pixels, 1))
    assert always(after[SOON:], "Eileen") and tracks(after).isdisjoint(tracks(before))


@pytest.mark.parametrize("owner", ["Eileen", "Al"])
def test_the_same_face_carries_a_track_over_a_long_gap(knowing, owner):
    camera = Camera(knowing("Eileen"))
    before = camera.show(hold(seated(sitter(owner)), 1.5))
    camera.time += 3600
    after = camera.show(hold(seated(sitter(owner), x=370), 3))
    assert from_left(after[-1]) == from_left(before[-1]) and tracks(after) == tracks(before)


@pytest.mark.parametrize(("first", "other"), PAIRS)
@pytest.mark.parametrize("gap", [0, 3, 3600])
@pytest.mark.parametrize("enrolled", [True, False])
def test_a_track_does_not_pass_to_another_face(knowing, first, other, gap, enrolled):
    camera = Camera(knowing(first if enrolled else "Ed"))
    before = tracks(camera.show(hold(seated(sitter(first)), 1.5)))
    camera.time += gap
    assert names(camera.show(hold(seated(sitter(other)), 2.5))) == set()
    assert camera.subjects[-1] and tracks(camera.subjects).isdisjoint(before)


def test_a_clip_gives_the_same_result_on_every_run(knowing):
    pair = scene((sitter("Eileen", "scarf"), 180, 240, 1, 0), (sitter("Al"), 470, 240, 1, 0))
    clip = hold(seated(sitter("Eileen")), 1) + hold(pair, 2)
    first, second = (Camera(knowing("Eileen")).show(clip) for _ in range(2))
    assert from_left(first[-1]) == ["Eileen", None]
    for one, other in zip(first, second, strict=True):
        assert [face.as_json() for face in one] == [face.as_json() for face in other]
