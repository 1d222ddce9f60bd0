from pathlib import Path

import cv2
import pytest
from support import portrait

from occcam.core.errors import OcccamError
from occcam.enrollment.ranking import best_portrait, strangers_to
from occcam.gallery.portrait import portrait_of
from occcam.recognizer import Recognizer
from occcam.training.occluders import dress

DATA = Path(__file__).parents[3] / "shared/data"
needs_data = pytest.mark.skipif(not DATA.is_dir(), reason="needs ../shared/data")
EILEEN = portrait("eileen")


@pytest.fixture(scope="module")
def recognizer():
    return Recognizer(verifier=False)


def portraits(recognizer, pictures):
    return [portrait_of(each, recognizer.finder.find(each)) for each in pictures]


def frames_of(clip, numbers):
    video = cv2.VideoCapture(str(DATA / "video" / clip))
    frames = (video.read()[1] for _ in range(max(numbers) + 1))
    return [frame for number, frame in enumerate(frames) if number in numbers]


def test_somebody_elses_picture_among_them_is_not_chosen(recognizer):
    soft = [cv2.GaussianBlur(EILEEN, (0, 0), sigma) for sigma in (3, 2)]
    assert best_portrait(portraits(recognizer, [portrait("grace"), *soft]), recognizer) == 2
    assert recognizer.names == []


def test_the_refusal_is_told_where_none_can_be_enrolled(recognizer):
    with pytest.raises(OcccamError, match="covered"):
        best_portrait(portraits(recognizer, [dress(EILEEN, "scarf")] * 2), recognizer)


@needs_data
def test_open_eyes_and_a_calm_mouth_beat_weeping_and_laughing(recognizer):
    numbers = [10, 21, 33, 45, 56, 231, 301, 336, 348, 441, 465]
    best = best_portrait(portraits(recognizer, frames_of("moods.mp4", numbers)), recognizer)
    assert numbers[best] == 231


@needs_data
def test_the_verifier_notices_different_people():
    verified = Recognizer(verifier=DATA / "models/face_recognition_sface_2021dec_int8bq.onnx")
    first, *others = portraits(verified, [EILEEN, EILEEN[:, ::-1].copy(), portrait("grace")])
    assert strangers_to(first, others, verified) == 1
