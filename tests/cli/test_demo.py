import cv2
from support import occcam

from occcam.core import paths
from occcam.demo import film
from occcam.demo.screening import screen
from occcam.store import Store
from occcam.store.log import Selection, read_visits


def test_the_sitter_is_named_throughout_and_the_stranger_is_not(tmp_path):
    with Store(tmp_path / "demo.db") as store:
        assert sum(1 for _ in screen(store)) == film.SCENES * film.SCENE_FRAMES
        sitter, stranger = read_visits(store, Selection())
    assert (sitter.person.name, stranger.person) == (film.NAME, None)
    assert sitter.end - sitter.start > 10
    looks = [sighting.covered for sighting in sitter.sightings]
    assert looks[0] == ()
    assert any("mouth" in look for look in looks)
    assert looks[-1] == ("eyes",)


def test_the_command_ends_in_the_log_and_a_video_and_touches_no_database(tmp_path):
    done = occcam("demo", cwd=tmp_path)
    assert film.NAME in done.stdout
    assert "not its accuracy" in done.stdout + done.stderr
    assert cv2.VideoCapture(str(tmp_path / "occcam-demo.mp4")).get(cv2.CAP_PROP_FRAME_COUNT) == 160
    assert not paths.data_folder().exists()


def test_a_picture_of_the_four_scenes(tmp_path):
    occcam("demo", "--output", tmp_path / "demo.png")
    assert cv2.imread(str(tmp_path / "demo.png")).shape == (2 * 480, 2 * 976, 3)
