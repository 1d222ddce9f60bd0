"""The Python API, as docs/python.md shows it."""

import re
import subprocess
import sys
from importlib.resources import files
from pathlib import Path

import cv2
import numpy as np
import pytest
from faces import orl
from recognizer.acting import filmed, seated, sitter
from support import json_lines, occcam, write_clip

import occcam as api

PAGE = Path(__file__).parents[2] / "docs/python.md"


@pytest.fixture
def ada(home, monkeypatch):
    monkeypatch.chdir(home)
    cv2.imwrite("ada.jpg", sitter("Eileen"))
    cv2.imwrite("ada-in-a-mask.jpg", filmed(seated(sitter("Eileen", "mask"))))
    write_clip("desk.avi", (filmed(seated(sitter("Eileen")), index) for index in range(10)))
    recognizer = api.Recognizer()
    recognizer.enroll("Ada", Path("ada.jpg"))
    return recognizer


def test_the_pages_examples_run(ada, capsys):
    faces = np.array([poses[:2] for poses in orl.people()], float)[..., 0]
    code = "\n".join(re.findall(r"```python\n(.*?)```", PAGE.read_text(), re.DOTALL))
    exec(
        code.replace("track(0)", "track('desk.avi')"),
        {"gallery": faces[:, 0], "probes": faces[:, 1]},
    )
    printed = capsys.readouterr().out
    assert printed.count("Ada ()") >= 8 and "['Ada']" in printed and "covered" in printed


def test_importing_loads_nothing_heavy():
    code = "import sys, occcam; print({'numpy', 'cv2', 'sqlalchemy'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
    assert files("occcam").joinpath("py.typed").is_file() and api.__version__


def test_a_face_has_the_fields_that_the_command_prints(ada):
    occcam("enroll", "Ada", "--image", "ada.jpg")
    (line,) = json_lines(occcam("identify", "ada-in-a-mask.jpg", "--json").stdout)
    with api.Recognizer.open() as own:
        (face,) = own.identify("ada-in-a-mask.jpg")
    assert isinstance(face, api.Face) and line["faces"] == [face.as_json()]
    assert all(hasattr(face, field) for field in line["faces"][0])
    assert face.mask.dtype == bool and face.occluded == face.mask.mean()


def test_only_an_opened_recogniser_touches_the_users_data_and_never_the_log(ada, home):
    assert [faces[0].name for faces in ada.track("desk.avi")][-1] == "Ada"
    assert not (home / "data").exists()
    with api.Recognizer.open() as own:
        own.enroll("Ada", "ada.jpg")
        assert len(list(own.track("desk.avi"))) == 10
        occcam("rename", "Ada", "Countess")
        assert own.identify("ada.jpg")[0].name == "Countess"
    assert occcam("log", "--json").stdout == ""


def test_frames_may_come_in_one_array_that_is_filled_again(ada):
    def refilled(buffer):
        for index in range(10):
            buffer[:] = filmed(seated(sitter("Eileen")), index)
            yield buffer

    faces = list(ada.track(refilled(np.empty((480, 640, 3), np.uint8)), fps=10))
    assert [face.name for face in faces[-1]] == ["Ada"]


@pytest.mark.parametrize(
    "form",
    [
        lambda bgr: cv2.cvtColor(bgr, cv2.COLOR_BGR2GRAY),
        lambda bgr: cv2.cvtColor(bgr, cv2.COLOR_BGR2BGRA),
        lambda bgr: np.asfortranarray(bgr),
        lambda bgr: bgr[..., ::-1].copy()[..., ::-1],
    ],
)
def test_any_layout_of_an_array_will_do(ada, form):
    assert [face.name for face in ada.identify(form(seated(sitter("Eileen"))))] == ["Ada"]


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda ada: ada.identify(None), "array of uint8, not NoneType"),
        (lambda ada: ada.identify(np.zeros((9, 9, 3))), "not float64"),
        (lambda ada: ada.identify(np.zeros((0, 9, 3), np.uint8)), "shape"),
        (lambda ada: ada.identify("missing.jpg"), "missing.jpg"),
        (lambda ada: ada.enroll("ADA", sitter("Grace")), "replace=True"),
        (lambda ada: ada.enroll("Bea", "ada.jpg"), "Ada.*twin=True"),
        (lambda ada: ada.enroll("Bea", "ada-in-a-mask.jpg"), "covered"),
        (lambda ada: ada.enroll(" ", sitter("Grace")), "empty"),
        (lambda ada: ada.track([sitter("Grace")]), "fps"),
        (lambda ada: ada.track("desk.avi", fps=30), "fps"),
        (lambda ada: next(ada.track("missing.mp4")), "missing.mp4"),
        (lambda ada: api.Recognizer(error_rate=5), "error_rate"),
        (lambda ada: api.Recognizer(verifier="ada.jpg"), "ada.jpg"),
    ],
)
def test_errors_name_the_cause_and_no_flag(ada, call, cause):
    with pytest.raises(api.OcccamError, match=cause) as raised:
        call(ada)
    assert " --" not in str(raised.value) and ada.names == ["Ada"]
