"""The networks are the cost to avoid. Their calls are counted here, since times would vary."""

from unittest.mock import patch

import numpy as np
import pytest
from recognizer.acting import Camera, always, seated, sitter, turned
from support import scene, write_clip

from occcam.capture.clips import Clip
from occcam.core.results import Frame
from occcam.faces.networks import Detector, Mesh
from occcam.recognition.extraction import FeatureExtractor

RATE, SECONDS = 30, 4


def sitting(_):
    return seated(sitter("Eileen"))


def tilting_with_a_hand(swing):
    return scene((sitter("Eileen", "hand" if swing > 0.5 else None), 320, 240, 1, 20 * swing))


def shaking_the_head(swing):
    return scene((turned("Eileen", 3 * round(10 * swing)), 320 + 15 * swing, 240, 1, 0))


def counted(kind, method):
    return patch.object(kind, method, autospec=True, side_effect=getattr(kind, method))


@pytest.mark.parametrize(
    ("acting", "most_meshes"), [(sitting, 2), (tilting_with_a_hand, 6), (shaking_the_head, 6)]
)
def test_every_frame_is_read_and_few_need_a_network(knowing, acting, most_meshes):
    camera = Camera(knowing("Eileen"), RATE)
    clip = [acting(swing) for swing in np.sin(np.linspace(0, 4 * np.pi, RATE * SECONDS))]
    camera.show(clip)
    with (
        counted(Mesh, "__call__") as mesh,
        counted(Detector, "__call__") as detector,
        counted(FeatureExtractor, "describe") as read,
    ):
        assert always(camera.show(clip), "Eileen")
    assert len(clip) <= read.call_count < 1.1 * len(clip)
    assert mesh.call_count <= most_meshes
    assert detector.call_count <= 2 * SECONDS


def test_few_frames_of_a_file_are_converted_whole(knowing, tmp_path):
    video = knowing("Eileen").video(recording=True)
    swings = np.sin(np.linspace(0, 4 * np.pi, RATE * SECONDS))
    frames = list(Clip(write_clip(tmp_path / "a.avi", map(tilting_with_a_hand, swings), RATE)))
    assert always([video.analyse(frame).faces for frame in frames][RATE:], "Eileen")
    assert 0 < sum("pixels" in vars(frame) for frame in frames) < len(frames) / 4


def test_an_empty_room_is_seldom_searched_and_a_newcomer_found_at_once(knowing):
    video, room = knowing("Eileen").video(recording=False), scene()
    with counted(Detector, "__call__") as detector:
        assert always([video.analyse(Frame(room, tick / 4)).faces for tick in range(4 * 60)])
    assert detector.call_count <= 20
    assert len(video.analyse(Frame(sitting(0), 60)).faces) == 1
