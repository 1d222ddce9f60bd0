import os
import pty
import shutil
import subprocess
from contextlib import suppress

import cv2
import numpy as np
import pytest
from camera_server import CameraServer
from support import OCCCAM, json_lines, occcam, portrait, scene, swaying, write_clip

from occcam.cli import output
from occcam.cli.enroll import guided_enrolment
from occcam.core import paths
from occcam.core.errors import OcccamError
from occcam.enrollment import sitting
from occcam.store import Store
from occcam.training.occluders import dress

EILEEN, GRACE = portrait("eileen"), portrait("grace")
GROUP = scene((EILEEN, 180, 240, 0.6, 0), (GRACE, 470, 240, 0.5, 0))


def saved(path, pixels):
    path.write_bytes(cv2.imencode(".jpg", pixels)[1].tobytes())
    return path


def gallery():
    with Store(paths.database()) as store:
        return {person.name: store.picture(person.id) for person in store.people()}


def refusal(*arguments):
    """The one line with which an enrolment fails, having changed nothing."""
    before = gallery()
    done = occcam("enroll", *arguments, status=1)
    assert (done.stdout, gallery()) == ("", before)
    (line,) = done.stderr.splitlines()
    return line


def test_a_picture_then_a_taken_name_a_replacement_and_a_twin(tmp_path):
    eileen, grace = saved(tmp_path / "e.jpg", EILEEN), saved(tmp_path / "g.jpg", GRACE)
    done = occcam("enroll", "Zoe\u0308", "--image", eileen)
    assert done.stdout == "Enrolled Zoë\n"
    assert "verifier is absent" in done.stderr
    first = gallery()["Zoë"]
    assert "--replace" in refusal("zoë", "--image", grace)
    assert "--twin" in refusal("Ada", "--image", eileen)
    occcam("enroll", "../Ada", "--image", eileen, "--twin")
    occcam("enroll", "Zoë", "--image", grace, "--replace")
    assert set(gallery()) == {"Zoë", "../Ada"}
    assert gallery()["Zoë"] != first


@pytest.mark.parametrize("pixels", [scene(), GROUP], ids=["no face", "group"])
def test_a_picture_without_exactly_one_face(tmp_path, pixels):
    line = refusal("Ada", "--image", saved(tmp_path / "a.jpg", pixels))
    assert "a.jpg: " in line
    assert "face" in line


def test_a_taken_name_fails_before_the_camera_opens(tmp_path):
    occcam("enroll", "Ada", "--image", saved(tmp_path / "a.jpg", EILEEN))
    with CameraServer(GRACE) as camera:
        assert "--replace" in refusal("Ada", "--source", camera.url)
        assert camera.connections == 0


@pytest.mark.parametrize(
    "arguments", [[], ["Ada", "--folder", "."], ["Ada", "--image", "a", "--source", "b"]]
)
def test_wrong_usage(arguments):
    assert occcam("enroll", *arguments, status=2).stdout == ""


@pytest.mark.parametrize("suffix", [".jpg", ".png"])
def test_a_picture_in_the_wrong_place_gets_the_right_option(tmp_path, suffix):
    cv2.imwrite(str(tmp_path / f"ada{suffix}"), EILEEN)
    assert "--image" in refusal("Ada", "--source", tmp_path / f"ada{suffix}")
    assert "--image" in occcam("enroll", f"ada{suffix}", status=2, cwd=tmp_path).stderr


def test_a_folder_with_stray_and_bad_files(tmp_path):
    folder = tmp_path / "people"
    (folder / "old.jpg").mkdir(parents=True)
    shutil.copy(saved(folder / "李明.JPG", EILEEN), folder / "李明.png")
    saved(folder / "Dr. O'Brien.jpeg", GRACE)
    saved(folder / "party.jpg", GROUP)
    saved(folder / "red\x1b[31m.jpg", GRACE)
    for name in ("empty.jpg", "._李明.JPG", ".DS_Store", "notes.txt"):
        (folder / name).touch()
    done = occcam("enroll", "--folder", folder, "--replace", status=1)
    assert set(gallery()) == {"李明", "Dr. O'Brien"}
    refused = [line for line in done.stderr.splitlines() if line.startswith("occcam: ")]
    expected = [r"red\x1b[31m.jpg", "empty.jpg", "party.jpg", "李明.png"]  # bad names first
    assert [line.split(": ")[1] for line in refused] == [f"{folder}/{name}" for name in expected]


def test_stray_files_alone_are_no_failure(tmp_path):
    (tmp_path / "Thumbs.db").touch()
    assert "no pictures" in refusal("--folder", tmp_path)
    saved(tmp_path / "Ada.jpg", EILEEN)
    assert "Thumbs.db" in occcam("enroll", "--folder", tmp_path).stderr


def test_a_folder_again_enrols_only_the_newcomer(tmp_path):
    saved(tmp_path / "Ada.jpg", EILEEN)
    occcam("enroll", "--folder", tmp_path)
    before = gallery()["Ada"]
    saved(tmp_path / "Grace.jpg", GRACE)
    done = occcam("enroll", "--folder", tmp_path)
    assert done.stdout == "Enrolled Grace\n"
    assert "1 person is already enrolled, and unchanged" in done.stderr
    assert gallery()["Ada"] == before


def test_one_face_under_two_names_is_refused_with_both_ways_out(tmp_path):
    saved(tmp_path / "Bob 1.jpg", EILEEN)
    saved(tmp_path / "Bob 2.jpg", scene((EILEEN, 300, 240, 0.8, 6)))
    done = occcam("enroll", "--folder", tmp_path, status=1)
    (line,) = (line for line in done.stderr.splitlines() if "Bob 2.jpg" in line)
    assert all(words in line for words in ("Bob 1", "--replace", "--twin"))
    assert list(gallery()) == ["Bob 1"]


def test_a_subfolder_a_person_gives_the_best_picture_of_each(tmp_path):
    folder = tmp_path / "people"
    for name in ("Dr. Ada", "Grace", "unknown", "Nobody here"):
        (folder / name).mkdir(parents=True)
    blurred = cv2.GaussianBlur(EILEEN, (0, 0), 5)
    for number, pixels in enumerate([blurred, dress(EILEEN, "scarf"), GROUP, EILEEN, scene()]):
        saved(folder / "Dr. Ada" / f"{number}.jpg", pixels)
    (folder / "Dr. Ada" / "damaged.jpg").touch()
    for path in ("Grace/a.jpg", "unknown/a.jpg"):
        saved(folder / path, GRACE)
    saved(folder / "Nobody here/a.jpg", scene())
    done = occcam("enroll", "--folder", folder, status=1)
    assert done.stdout == "Enrolled Dr. Ada\nEnrolled Grace\n"
    assert f"Kept {folder}/Dr. Ada/3.jpg" in done.stderr
    assert "Enrolled 2 of 4" in done.stderr


def test_a_stray_subfolder_is_no_person(tmp_path):
    (tmp_path / "people/old").mkdir(parents=True)
    saved(tmp_path / "people/Ada.jpg", EILEEN)
    saved(tmp_path / "people/old/Grace.jpg", GRACE)
    assert "Skipped" in occcam("enroll", "--folder", tmp_path / "people").stderr
    assert list(gallery()) == ["Ada"]


def test_a_clip_gives_a_settled_sharp_uncovered_frame(tmp_path):
    frames = list(swaying(EILEEN, 40))
    frames[:20] = [cv2.convertScaleAbs(frames[n], alpha=(n + 4) / 24) for n in range(20)]
    frames[30:] = [cv2.GaussianBlur(frame, (0, 0), 4) for frame in frames[30:]]
    clip = write_clip(tmp_path / "a.avi", [*frames, *swaying(dress(EILEEN, "scarf"), 15)])
    assert "blurred" in occcam("enroll", "Ada", "--source", clip).stderr

    def brightness(picture):
        (found,) = json_lines(occcam("identify", "--json", picture).stdout)
        assert [(face["name"], face["covered"]) for face in found["faces"]] == [("Ada", [])]
        x, y, width, height = found["faces"][0]["box"]
        return np.median(cv2.imread(str(picture))[y : y + height, x : x + width])

    (tmp_path / "kept.jpg").write_bytes(gallery()["Ada"])
    settled = brightness(saved(tmp_path / "settled.jpg", frames[25]))
    assert brightness(tmp_path / "kept.jpg") == pytest.approx(settled, rel=0.04)


def test_a_colour_terminal_shows_the_kept_frame(tmp_path):
    clip, said = write_clip(tmp_path / "a.avi", swaying(EILEEN, 12)), b""
    ours, theirs = pty.openpty()
    terminal = {"TERM": "xterm-256color", "PYTHONUTF8": "1", "COLUMNS": "80"}
    command = [OCCCAM, "enroll", "Ada", "--source", clip]
    with subprocess.Popen(command, stderr=theirs, env=os.environ | terminal):
        os.close(theirs)
        with os.fdopen(ours, "rb", buffering=0) as screen, suppress(OSError):  # at its end
            while chunk := screen.read(65536):
                said += chunk
    assert said.decode().count("▀") == 40 * 20
    assert b"Kept the best frame, at " in said


@pytest.mark.parametrize("cause", ["no face", "more than one face", "covered"])
def test_a_clip_with_no_good_frame(tmp_path, cause):
    masked = scene((dress(EILEEN, "sunglasses"), 320, 240, 0.7, 0))
    pixels = {"no face": scene(), "more than one face": GROUP, "covered": masked}[cause]
    assert cause in refusal("Ada", "--source", write_clip(tmp_path / "a.avi", [pixels] * 15))


def test_a_camera_prompts_until_the_face_is_uncovered(monkeypatch):
    said = []
    with CameraServer(dress(EILEEN, "scarf"), rate=10) as camera:

        def obey(line):
            said.append(line)
            if "is covered" in line:
                camera.show(EILEEN)

        monkeypatch.setattr(output, "say", obey)
        guided_enrolment("Ada", camera.url)
    assert sum("is covered" in line for line in said) == 1
    assert list(gallery()) == ["Ada"]


def test_a_camera_that_shows_nobody_is_given_up(monkeypatch):
    monkeypatch.setattr(sitting, "PATIENCE_S", 1)
    with CameraServer(EILEEN[300:], rate=10) as camera, pytest.raises(OcccamError, match="no face"):
        guided_enrolment("Ada", camera.url)
    assert not gallery()


def test_a_folder_does_not_take_a_leaver_back_unasked(tmp_path):
    saved(tmp_path / "Ada.jpg", EILEEN)
    occcam("enroll", "--folder", tmp_path)
    occcam("remove", "Ada", "--keep-visits", "--yes")
    said = occcam("enroll", "--folder", tmp_path).stderr
    assert "--replace takes them back" in said and "unchanged" not in said
