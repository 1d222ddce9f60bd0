import stat
from dataclasses import replace

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import mask_of

from occcam.core.errors import OcccamError
from occcam.core.results import Box, Face, Frame, Verdict
from occcam.overlay import paint
from occcam.overlay.canvas import Overlay
from occcam.overlay.marks import mark_faces, score_of, shade_rows, title_of
from occcam.overlay.preview import draw_portrait, draw_preview
from occcam.overlay.saving import CODECS, at_steady_rate, save_video

CLEAR, TOP_HALF = "0" * 28, "1" * 14 + "0" * 14
ALIGNED = np.full((112, 96, 3), (1, 2, 3), np.uint8)
ENROLLED = np.full((112, 96, 3), (4, 5, 6), np.uint8)


def room(width=640, height=480):
    return np.full((height, width, 3), 110, np.uint8)


def face_at(box, name="Ada", mask=(CLEAR, CLEAR), score=5.0, track=0):
    x, y, width, height = box
    grid = np.dstack(np.meshgrid(np.linspace(x, x + width, 7), np.linspace(y, y + height, 8)))
    face = Face(Box(*box), name, "Ada", score, mask_of(mask), (), track, 0, 0, ALIGNED, grid)
    if name:
        return replace(face, verdict=Verdict.NAMED, threshold=3)
    return replace(face, verdict=Verdict.STRANGER, threshold=3, reason="like nobody enrolled")


def shows(canvas, colour):
    return bool((canvas == colour).all(axis=2).any())


def test_only_the_occluded_rows_are_shaded():
    canvas = room()
    shade_rows(canvas, (CLEAR, TOP_HALF), face_at((200, 100, 200, 280)).grid)
    changed = (canvas != 110).any(axis=2).astype(np.uint8)
    assert cv2.boundingRect(changed) == pytest.approx((300, 100, 100, 140), abs=4)


def test_shading_turns_with_the_face():
    canvas = room()
    upside_down = face_at((200, 100, 200, 280)).grid[::-1, ::-1]
    shade_rows(canvas, (CLEAR, TOP_HALF), upside_down)
    changed = (canvas != 110).any(axis=2).astype(np.uint8)
    assert cv2.boundingRect(changed) == pytest.approx((200, 240, 100, 140), abs=4)


def test_a_known_face_is_shown_beside_the_enrolled_one():
    view = Overlay(room(), {"Ada": ENROLLED}.get).draw(room(), [face_at((200, 100, 200, 240))])
    assert all(shows(view, colour) for colour in (ALIGNED[0, 0], ENROLLED[0, 0], paint.KNOWN))


def test_a_stranger_is_not_shown_beside_the_closest_person():
    view = Overlay(room(), {"Ada": ENROLLED}.get).draw(
        room(), [face_at((200, 100, 200, 240), None)]
    )
    assert shows(view, paint.UNKNOWN)
    assert not shows(view, ENROLLED[0, 0])
    assert not shows(view, paint.KNOWN)


def test_each_verdict_has_its_own_colour_and_word():
    nameless = face_at((200, 100, 200, 240), None)
    faces = [replace(nameless, verdict=each) for each in Verdict if each != Verdict.NAMED]
    faces.append(face_at(nameless.box, "stranger"))
    corners = {tuple(Overlay(room(), {}.get).draw(room(), [face])[100, 200]) for face in faces}
    assert len(corners) == len({title_of(face) for face in faces}) == len(Verdict)


@pytest.mark.parametrize("change", [{"reason": "turned away"}, {"threshold": 4.5}])
def test_the_reason_and_the_threshold_show_on_the_picture_and_in_the_panel(change):
    face = face_at((200, 100, 200, 240), None, score=1.0)
    one, other = (
        Overlay(room(), {}.get).draw(room(), [each]) for each in (face, replace(face, **change))
    )
    assert (one != other)[:, :640].any()
    assert (one != other)[:, 640:].any()
    assert [score_of(face), score_of(replace(face, score=6.14))] == ["1.0 < 3.0", "6.1 ≥ 3.0"]
    assert "≥" not in score_of(replace(face, score=0, threshold=0))


def test_marks_follow_a_frame_that_is_enlarged():
    small = room(320, 240)
    view = Overlay(small, {}.get).draw(small, [face_at((100, 100, 50, 60))])
    assert tuple(view[200, 200]) == tuple(view[319, 299]) == paint.KNOWN


def test_the_kept_picture_is_shown():
    assert tuple(draw_portrait(ENROLLED, "Enrolled Ada", room())[240, 320]) == (4, 5, 6)


def test_letters_outside_ascii_are_not_drawn_as_one_placeholder():
    drawn = {paint.text(name, 20, paint.BRIGHT, paint.PANEL).tobytes() for name in "ëéЖم?"}
    assert len(drawn) == 5


def test_a_long_name_is_cut_to_fit():
    assert 150 < paint.text("Wolfe" * 20, 20, paint.BRIGHT, paint.PANEL, 200).shape[1] <= 200


sizes = st.tuples(st.integers(1, 2200), st.integers(1, 1200))
masks = st.text("01", min_size=28, max_size=28)
faces = st.builds(
    face_at,
    st.tuples(*[st.integers(-300, 2300)] * 2, *[st.integers(1, 900)] * 2),
    st.none() | st.text(st.characters(exclude_categories=["C"]), min_size=1, max_size=40),
    st.tuples(masks, masks),
    st.floats(-50, 200),
    st.integers(0, 3),
)


@given(sizes, sizes, st.lists(faces, max_size=5))
def test_any_faces_fit_any_frame_and_the_view_keeps_its_even_size(first_wh, later_wh, faces):
    first, later = room(*first_wh), room(*later_wh)
    view = Overlay(first, {}.get)
    shape = view.draw(first, faces).shape
    assert view.draw(later, faces, "a caption of some length").shape == shape
    assert shape[0] % 2 == shape[1] % 2 == 0
    preview = draw_preview(later, faces, "Hold still.", 0.5, good=True)
    assert draw_portrait(ENROLLED, "Enrolled", preview).shape == preview.shape
    assert (later == 110).all()
    mark_faces(later, faces)


def frames_in(path):
    return cv2.VideoCapture(str(path)).get(cv2.CAP_PROP_FRAME_COUNT)


@pytest.mark.parametrize("suffix", [*CODECS, ".MP4"])
def test_a_video_is_whole_and_private(tmp_path, suffix, capfd):
    path = tmp_path / f"a:%d{suffix}"
    save_video(path, [room(64, 48)] * 7, 29.97)
    assert (frames_in(path), stat.S_IMODE(path.stat().st_mode)) == (7, 0o600)
    assert list(tmp_path.iterdir()) == [path]
    assert capfd.readouterr().err == ""


@pytest.mark.parametrize("count", [0, 5])
def test_an_interrupted_video_keeps_what_came_or_else_the_older_file(tmp_path, count):
    def interrupted():
        yield from [room(64, 48)] * count
        raise KeyboardInterrupt

    save_video(tmp_path / "a.mp4", [room(64, 48)] * 2, 10)
    with pytest.raises(KeyboardInterrupt):
        save_video(tmp_path / "a.mp4", interrupted(), 10)
    assert frames_in(tmp_path / "a.mp4") == (count or 2)


@pytest.mark.parametrize(("name", "cause"), [("a.txt", "must end in"), ("no/a.mp4", "No such")])
def test_a_place_that_cannot_take_a_video(tmp_path, name, cause):
    with pytest.raises(OcccamError, match=cause):
        save_video(tmp_path / name, [room()], 10)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("rate", [7, 30, 60])
def test_a_live_recording_plays_at_the_speed_of_life(rate):
    frames = (Frame(index, 1e9 + index / rate) for index in range(10 * rate + 1))
    assert len(list(at_steady_rate(frames, 30))) == pytest.approx(301, abs=1)


def test_a_suspend_adds_no_hours_to_a_recording():
    assert list(at_steady_rate([Frame("before", 0), Frame("after", 9999)], 30)) == [
        "before",
        "after",
    ]
