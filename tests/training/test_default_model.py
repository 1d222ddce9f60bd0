"""`evaluate` and `train` with the default model, which finds and aligns faces itself."""

import csv

import numpy as np
import pytest
from faces import orl
from recognizer.acting import filmed, seated, sitter
from support import occcam, scene
from training.studio import evaluate, refusal, write_manifest

from occcam.core import paths


def seen(name, wearing=None):
    return filmed(seated(sitter(name, wearing)))


def test_every_field_by_hand_and_no_database_touched(home):
    rows = [(sitter(name), name, "enroll") for name in ("Grace", "Eileen", "Al")]
    rows += [
        (seen("Grace"), "Grace", "bare"),
        (seen("Eileen"), "Eileen", "bare"),
        (seen("Al"), "Al", "bare"),
        (scene(), "Al", "bare"),  # no face: a miss
        (seen("Eileen", "mask"), "Eileen", "mislabelled"),
        # Eileen is closest, and is still there to be named when Grace's entry is taken out.
        (seen("Eileen"), "Grace", "mislabelled"),
        (scene((sitter("Eileen"), 80, 60, 0.2, 0), size_wh=(160, 120)), "Eileen", "tiny"),
    ]
    paths.data_folder().mkdir(parents=True)
    paths.database().write_bytes(b"not to be opened")
    paths.verifier_file().write_bytes(b"not asked for")
    results = evaluate(write_manifest(home / "faces.csv", rows))
    fields = "probes", "rank1", "verified", "named", "strangers_named"
    assert {key: [row[field] for field in fields] for key, row in results.items()} == {
        "bare": [4, 0.75, None, 0.75, 0],
        "mislabelled": [2, 0.5, None, 0.5, 0.5],
        "tiny": [1, 1, None, 0, 0],
    }
    assert paths.database().read_bytes() == b"not to be opened"
    assert set(paths.data_folder().iterdir()) == {paths.database(), paths.verifier_file()}


def test_a_person_whose_gallery_picture_has_no_face_is_missed(home):
    rows = [(sitter("Grace"), "Grace", "enroll"), (scene(), "Al", "enroll")]
    rows += [(seen(name), name, "bare") for name in ("Grace", "Al")]
    result = evaluate(write_manifest(home / "faces.csv", rows))["bare"]
    assert (result["rank1"], result["named"], result["strangers_named"]) == (0.5, 0.5, 0)
    assert not paths.data_folder().exists()


@pytest.mark.parametrize(
    ("conditions", "options", "hint"),
    [
        (["enroll"], [], "probes"),
        (["enroll", "enroll", "bare"], [], "keep one"),
        (["enroll", "bare"], ["--verifier"], "occcam verifier install"),
    ],
)
def test_what_cannot_be_measured_gets_one_line(home, conditions, options, hint):
    manifest = write_manifest(home / "faces.csv", [(sitter("Al"), "Al", it) for it in conditions])
    assert hint in refusal("evaluate", manifest, *options)


def test_each_probe_is_written_as_a_row_of_text(home):
    rows = [(sitter("Grace"), "=Grace", "enroll"), (sitter("Al"), "Al", "enroll")]
    rows += [(seen("Grace"), "=Grace", "bare"), (seen("Eileen"), "Eileen", "bare")]
    manifest = write_manifest(home / "faces.csv", [*rows, (scene(), "Al", "empty")])
    occcam("evaluate", manifest, "--scores", home / "scores.csv")
    known, stranger, empty = csv.DictReader((home / "scores.csv").read_text().splitlines())
    assert (known["person"], known["name"], known["verdict"]) == ("'=Grace", "'=Grace", "named")
    assert float(known["own_score"]) == float(known["score"]) > float(known["threshold"])
    assert (stranger["own_score"], stranger["name"]) == ("", "") and stranger["reason"]
    assert (empty["path"], empty["reason"]) == (str(home / "faces-4.png"), "no face was found")
    before = manifest.read_bytes()
    occcam("evaluate", manifest, "--scores", manifest, status=2)
    assert manifest.read_bytes() == before


def test_the_face_in_the_middle_is_the_one_measured(home):
    pair = scene(
        (sitter("Al"), 130, 240, 0.8, 0), (sitter("Grace"), 400, 240, 0.6, 0), size_wh=(800, 480)
    )
    rows = [(sitter(name), name, "enrol") for name in ("Grace", "Al")] + [(pair, "Grace", "pair")]
    assert evaluate(write_manifest(home / "faces.csv", rows))["pair"]["rank1"] == 1


@pytest.mark.parametrize(
    ("option", "name", "hint"), [("--curves", "a.jgp", ".png"), ("--scores", "no/a.csv", "folder")]
)
def test_a_bad_output_is_refused_before_any_picture_is_read(home, option, name, hint):
    manifest = home / "faces.csv"
    manifest.write_text("path,person,condition\nabsent.png,Al,enroll\nabsent.png,Al,bare\n")
    assert hint in refusal("evaluate", manifest, option, home / name)


def test_another_releases_model_is_to_be_trained_again_and_may_be_replaced(home):
    np.savez(old := home / "old.npz", **{"Model.sight.shape": np.zeros(3)})
    manifest = write_manifest(home / "faces.csv", [(sitter("Al"), "Al", "enroll")])
    assert "train it again" in refusal("evaluate", manifest, "--model", old)
    assert "12 people" in refusal("train", manifest, "--output", old)


def test_too_few_people_to_train_on(home):
    manifest = write_manifest(home / "faces.csv", [(sitter("Al"), "Al", "enroll")])
    assert "people" in refusal("train", manifest, "--output", home / "model.npz")
    assert not (home / "model.npz").exists()


def test_a_tiny_training_is_repeatable_and_its_model_recognises(home):
    people = range(len(orl.people()))
    rows = [(orl.portrait(who, pose), f"p{who}", "bare") for who in people for pose in (0, 1)]
    manifest = write_manifest(home / "train.csv", rows)
    first, second = home / "first.npz", home / "second.npz"
    for model in (first, second):
        done = occcam(
            "train", manifest, "--set", "rooms=30", "--set", "epochs=1", "--output", model
        )
        assert "Warning" not in done.stderr
    assert first.read_bytes() == second.read_bytes()
    names = "Grace", "Eileen", "Al", "Bob"
    rows = [(sitter(name), name, "enroll") for name in names]
    rows += [(seen(name), name, "bare") for name in names]
    probes = write_manifest(home / "test.csv", rows)
    assert evaluate(probes, "--model", first)["bare"]["rank1"] == 1
    assert "--verifier" in refusal("evaluate", probes, "--model", first, "--verifier")
