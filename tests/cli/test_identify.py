import os
import stat

import cv2
import pytest
from PIL import ExifTags, Image
from support import json_lines, occcam, portrait, scene

from occcam import Recognizer
from occcam.core import paths
from occcam.store import Store

PAIR = scene((portrait("eileen"), 200, 240, 0.8, 3), (portrait("grace"), 520, 240, 0.45, 0))
IMAGE = Image.fromarray(PAIR[..., ::-1])


@pytest.fixture(autouse=True)
def enrolled(home, monkeypatch):
    monkeypatch.chdir(home)
    with Store(paths.database()) as store:
        Recognizer(storage=store).enroll("[bold]李明", portrait("eileen"))
    IMAGE.save("pair.jpg")


def test_any_form_of_a_picture_gives_the_same_people_in_its_upright_pixels():
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    IMAGE.resize((4480, 3360)).rotate(90, expand=True).save("phone.jpg", exif=exif)
    IMAGE.save("heic.jpg", "HEIF")
    IMAGE.convert("CMYK").save("print.jpg")
    cv2.imwrite("deep.png", cv2.cvtColor(PAIR, cv2.COLOR_BGR2GRAY).astype("uint16") * 257)
    files = ["./pair.jpg", "phone.jpg", "heic.jpg", "print.jpg", "deep.png"]
    done = occcam("identify", "--json", *files)
    lines = json_lines(done.stdout)
    assert ([line["file"] for line in lines], done.stderr) == (files, "")
    for line, scale in zip(lines, [1, 7, 1, 1, 1], strict=True):
        assert [face["name"] for face in line["faces"]] == ["[bold]李明", None]
        box = [value / scale for value in line["faces"][0]["box"]]
        assert box == pytest.approx(lines[0]["faces"][0]["box"], abs=6)
    assert occcam("log", "--json").stdout == ""


def test_a_bad_file_is_reported_and_the_rest_go_on():
    cv2.imwrite("room.png", scene())
    done = occcam("identify", "--json", "gone.jpg", "room.png", "pair.jpg", status=1)
    gone, room, pair = json_lines(done.stdout)
    assert set(gone) == {"file", "error"}
    assert (room["faces"], len(pair["faces"])) == ([], 2)
    assert done.stderr == f"occcam: {gone['error']}\n"


def test_names_and_file_names_stay_text(tmp_path):
    odd = tmp_path / os.fsdecode(b"\x1b[2J\xff.jpg")
    IMAGE.save(odd)
    (line,) = occcam("identify", odd.name).stdout.splitlines()
    assert line.startswith(r"\x1b[2J\udcff.jpg: [bold]李明 (score ")
    assert "unknown" in line


def test_marked_copies_overwrite_nothing(tmp_path):
    (tmp_path / "other").mkdir()
    IMAGE.save("other/pair.jpg")
    IMAGE.save("other/pair.heic")
    original = (tmp_path / "pair.jpg").read_bytes()
    occcam("identify", "other/pair.jpg", "pair.jpg", "other/pair.heic", "--annotate", ".")
    assert (tmp_path / "pair.jpg").read_bytes() == original
    copies = sorted(tmp_path.glob("pair-*"))
    assert [copy.name for copy in copies] == ["pair-2.jpg", "pair-3.jpg", "pair-4.jpg"]
    for copy in copies:
        assert stat.S_IMODE(copy.stat().st_mode) == 0o600
        assert (cv2.absdiff(cv2.imread(str(copy)), PAIR) > 60).sum() > 1000
