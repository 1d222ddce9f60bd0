"""Past a hundred people, a settled track is matched against the closest few on most frames."""

from unittest.mock import patch

import pytest
from pipeline.acting import Camera, always, fade, from_left, hold, seated, sitter

from occcam.gallery import Gallery
from occcam.recognition import shortlist

RATE = 30


@pytest.fixture
def crowded(knowing, store):
    """Copies of three men fill the gallery, and so any shortlist."""
    gallery = Gallery(store)
    for number in range(shortlist._LARGE):
        gallery.enroll(f"Extra {number}", sitter(("Al", "Bob", "Ed")[number % 3]), twin=True)
    return lambda *names: Camera(knowing(*names), RATE)


def test_few_frames_are_matched_against_everyone(crowded):
    camera, clip = crowded("Eileen"), hold(seated(sitter("Eileen")), 6)
    camera.show(clip)
    with patch.object(shortlist, "match", side_effect=shortlist.match) as match:
        assert always(camera.show(clip), "Eileen")
    everyone = [len(call.args[2]) > shortlist._LARGE for call in match.call_args_list]
    assert len(everyone) == len(clip)
    assert 3 * len(clip) / RATE < sum(everyone) < len(clip) / 5


def test_who_takes_the_seat_is_named_as_if_nobody_had_been_ruled_out(crowded, monkeypatch):
    eileen, carl, dan = (seated(sitter(name)) for name in ("Eileen", "Carl", "Dan"))
    clip = hold(eileen, 3) + hold(carl, 3) + fade(carl, dan, 3) + hold(dan, 6)
    shortlisted = crowded("Eileen", "Carl", "Dan").show(clip)
    monkeypatch.setattr(shortlist, "_HELD", 0)
    thorough = crowded().show(clip)
    assert [from_left(shortlisted[index]) for index in (29, 59, -1)] == [
        ["Eileen"],
        ["Carl"],
        ["Dan"],
    ]
    assert list(map(from_left, shortlisted)) == list(map(from_left, thorough))
