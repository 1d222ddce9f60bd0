import csv
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from occcam.core.errors import OcccamError
from occcam.evaluation import manifest
from occcam.evaluation.manifest import Entry, read_manifest

HEADER = "path,person,condition,covered\n"
CLEAN = HEADER + "a/1.jpg,Zoë B,enroll,\n/b/2.jpg,007,scarf,0.6-1\n"


@pytest.fixture
def read(tmp_path):
    def save_and_read(text, encoding="utf-8"):
        (tmp_path / "m.csv").write_bytes(text.encode(encoding))
        return read_manifest(tmp_path / "m.csv")

    return save_and_read


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\N{BYTE ORDER MARK}" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r").rstrip(),
        "sep=;\n" + CLEAN.replace(",", ";").replace("0.6", "0,6"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", " , "),
        "Faces of the lab,,,\n\n" + CLEAN.replace("\n", ",,\n,,,\n"),
        CLEAN.replace(HEADER, '"Path","PERSON","Condition","Covered"\n').replace(
            "enroll", "Enroll"
        ),
        CLEAN.replace("ë ", "e\N{COMBINING DIAERESIS}\N{NO-BREAK SPACE}").replace("a/", "a\\"),
        CLEAN.replace("0.6-1", "60 \N{EN DASH} 100%"),
        CLEAN.replace("/b/", HEADER + "/b/"),
        "note,condition,covered,person,path\nx,enroll,,Zoë B,a/1.jpg\n,scarf,.6-1,007,/b/2.jpg",
    ],
)
def test_reads_manifests_as_spreadsheets_save_them(read, tmp_path, text):
    assert read(text) == [
        Entry(tmp_path / "a/1.jpg", "Zoë B", "enroll", None),
        Entry(Path("/b/2.jpg"), "007", "scarf", (0.6, 1.0)),
    ]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("", "add that header"),
        ("path,person\na,b", "add that header"),
        (HEADER, "lists no pictures"),
        ("path,person,condition,Person\n", "two columns named person"),
        ("Title\n" + HEADER + "\na.jpg,,enroll", "line 4 has no person"),
        ("path,person,condition\na.jpg,Lovelace, Ada,enroll", "line 2 has more cells"),
        (HEADER + "a.jpg,Ada,scarf,0.9-0.2", "line 2 has covered = '0.9-0.2'"),
        (HEADER + "a.jpg,Ada,scarf,23-51", "line 2 has covered"),
        (HEADER + 'a.jpg,Ada,"enroll\nb.jpg,Bo,enroll\n', "line 2 has an unclosed quote"),
        pytest.param(HEADER + '"' + "x" * 200_000, "check its quotes", id="long cell"),
        pytest.param(HEADER + "a,b,c," + "1" * 100_000, "has covered", id="long number"),
    ],
)
def test_a_fault_is_named_with_its_line(read, text, words):
    with pytest.raises(OcccamError, match=r"m\.csv") as refusal:
        read(text)
    assert words in str(refusal.value)


def test_files_that_are_no_manifest(read, tmp_path):
    with pytest.raises(OcccamError, match="save it as CSV UTF-8"):
        read(CLEAN, "cp1252")
    with pytest.raises(OcccamError, match="No such file"):
        read_manifest(tmp_path / "absent.csv")
    with pytest.raises(OcccamError, match="over 50 MB"):
        read_manifest(Path("/dev/zero"))
    with pytest.raises(OcccamError, match="500,000 rows"):
        read(HEADER + "a,b,c\n" * (manifest.MAX_PICTURES + 100))


@settings(suppress_health_check=list(HealthCheck))
@given(
    people=st.lists(st.text("aZ李,;|\"'=", min_size=1, max_size=6), min_size=1, max_size=4),
    separator=st.sampled_from(",;\t"),
)
def test_names_come_back_as_they_were_written(tmp_path, people, separator):
    with (tmp_path / "m.csv").open("w", encoding="utf-8", newline="") as file:
        rows = [("path", "person", "condition"), *(("a.jpg", name, "enroll") for name in people)]
        csv.writer(file, delimiter=separator).writerows(rows)
    assert [entry.person for entry in read_manifest(tmp_path / "m.csv")] == people


def test_a_person_is_one_person_in_any_letter_case(tmp_path):
    path = tmp_path / "faces.csv"
    path.write_text("path,person,condition\na.jpg,Ada,enroll\nb.jpg,ADA,bare\nc.jpg,Bob,bare")
    assert [entry.person for entry in read_manifest(path)] == ["Ada", "Ada", "Bob"]


def test_a_fifth_of_the_people_with_a_group_are_held_out():
    grouped = [Entry(None, f"p{number}", "enroll", group="g") for number in range(2000)]
    assert 350 < sum(map(manifest.held_out, grouped)) < 450
    assert not any(manifest.held_out(entry._replace(group="")) for entry in grouped)
