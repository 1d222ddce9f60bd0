"""`train` and `evaluate --aligned` with the paper's methods."""

import pickle
from pathlib import Path

import cv2
import numpy as np
import pytest
from faces import orl
from support import occcam
from training.studio import evaluate, refusal, write_manifest

BANDS = {"sunglasses": (0.33, 0.56), "scarf": (0.6, 1.0)}
SMALL = ["--set", "width=46", "--set", "height=56"]


def wearing(face, kind, rng):
    face, shade = face.copy(), [int(rng.integers(5, 45))] * 3
    if kind == "sunglasses":
        for x in (26, 66):
            cv2.ellipse(face, (x, 50), (22, 14), 0, 0, 360, shade, -1)
    else:
        cv2.fillPoly(
            face, [np.array([(0, rng.integers(64, 70)), (92, 67), (92, 112), (0, 112)])], shade
        )
    return face


def retaken(face, rng):
    """Like a second exposure in one sitting: moved by a few pixels, and a little brighter."""
    shift = np.column_stack([np.eye(2), rng.normal(0, 2, 2)])
    moved = cv2.warpAffine(face, shift, face.shape[1::-1], borderMode=cv2.BORDER_REPLICATE)
    return cv2.convertScaleAbs(moved, alpha=rng.uniform(0.97, 1.05))


@pytest.fixture(scope="module")
def manifests(tmp_path_factory):
    """As in the paper, the people of the occluded examples are not among the probes."""
    folder, rng = tmp_path_factory.mktemp("crops"), np.random.default_rng(0)
    faces = {f"p{who}": poses[0] for who, poses in enumerate(orl.people())}
    gallery = [(face, person, "enroll") for person, face in faces.items()]
    covered = [
        (wearing(retaken(face, rng), kind, rng), person, kind, "{}-{}".format(*band))
        for person, face in faces.items()
        for kind, band in BANDS.items()
    ]
    return (
        write_manifest(folder / "train.csv", gallery + covered[:16]),
        write_manifest(folder / "test.csv", gallery + covered[16:]),
    )


def train(manifest, model, *options, preset="paper-split"):
    occcam("train", manifest, "--preset", preset, "--aligned", "--output", model, *options)
    return model


@pytest.fixture(scope="module")
def model(manifests):
    return train(manifests[0], manifests[0].with_name("split.npz"), *SMALL)


@pytest.mark.parametrize("preset", ["paper-rows", "paper-regions", "paper-split"])
def test_each_preset_beats_itself_with_the_mask_off(manifests, home, preset):
    model = train(manifests[0], home / "model.npz", preset=preset)
    masked, unmasked = (
        evaluate(manifests[1], "--model", model, "--aligned", mask)
        for mask in ("--mask", "--no-mask")
    )
    for kind in BANDS:
        assert masked[kind]["rank1"] >= max(unmasked[kind]["rank1"], 0.9)
    assert masked["scarf"]["rank1"] > unmasked["scarf"]["rank1"]
    assert not (home / "data").exists()


def test_training_again_replaces_a_model_with_the_same_bytes(manifests, model, home):
    other = train(manifests[0], home / "model.npz", *SMALL, "--set", "axes=3")
    assert other.read_bytes() != model.read_bytes()
    assert train(manifests[0], other, *SMALL).read_bytes() == model.read_bytes()


def test_rank1_and_verified_by_hand(home):
    """On flat pictures, a distance is a difference of grey levels."""

    def flat(level):
        return np.full((8, 8, 3), level, np.uint8)

    gallery = [(flat(20 * who), f"p{who}", "enroll") for who in range(11)]
    # Each probe makes 10 impostor pairs. The closest four are 3, 6, 12 and 12 levels apart.
    probes = [(flat(17), "p0"), (flat(14), "p0"), (flat(108), "p5"), (flat(108), "p5")]
    probes += [(flat(104), "p5")] * 6 + [(flat(60), "p3")] * 90
    rows = [(*probe, "enough") for probe in probes] + [(*probe, "few") for probe in probes[1:]]
    manifest = write_manifest(home / "flat.csv", gallery + rows)
    model = train(write_manifest(home / "gallery.csv", gallery), home / "flat.npz", *SMALL)
    enough, few = evaluate(manifest, "--model", model, "--aligned", "--no-mask").values()
    # One pair in 1,000 is let through, so a true pair must be closer than 6.
    assert (enough["probes"], enough["rank1"], enough["verified"]) == (100, 0.98, 0.96)
    assert (few["probes"], few["verified"]) == (99, None)
    assert few["rank1"] == pytest.approx(98 / 99, abs=1e-3)
    assert (enough["named"], enough["strangers_named"]) == (None, None)  # it has no threshold


def test_the_table_and_the_curves(manifests, model, home):
    curves = home / "curves.png"
    done = occcam("evaluate", manifests[1], "--model", model, "--aligned", "--curves", curves)
    header, *rows = (line.split() for line in done.stdout.splitlines())
    assert {"probes", "rank1", "verified", "named", "strangers_named"} < set(header)
    assert [row[:2] for row in rows] == [["sunglasses", "16"], ["scarf", "16"]]
    assert np.ptp(cv2.imread(str(curves)), axis=2).max() > 100  # the lines are in colour


def test_curves_never_overwrite_the_manifest(manifests, model):
    before = manifests[1].read_bytes()
    options = "--model", model, "--aligned", "--curves", manifests[1]
    assert ".png" in occcam("evaluate", manifests[1], *options, status=1).stderr
    assert manifests[1].read_bytes() == before


@pytest.mark.parametrize(
    ("preset", "change", "hint"),
    [
        ("paper-rows", "rooms=100", "axes"),
        ("default", "k=5", "rooms"),
        ("paper-rows", "k", "number"),
        ("paper-rows", "k=0", "number"),
        ("paper-rows", "axes=2.5", "number"),
        ("paper-rows", "percentile=nan", "number"),
    ],
)
def test_a_bad_setting_is_wrong_usage(manifests, home, preset, change, hint):
    options = "--preset", preset, "--set", change, "--output", home / "model.npz"
    assert hint in occcam("train", manifests[0], *options, status=2).stderr
    assert not (home / "model.npz").exists()


def test_training_never_overwrites_what_is_no_model(manifests):
    before = manifests[1].read_bytes()
    options = "--preset", "paper-rows", "--aligned", "--output", manifests[1]
    assert "test.csv" in refusal("train", manifests[0], *options)
    assert manifests[1].read_bytes() == before


def test_failed_training_keeps_the_old_model(model, home):
    old = home / "old.npz"
    old.write_bytes(model.read_bytes())
    manifest = write_manifest(home / "one.csv", [(orl.people()[0][0], "Al", "enroll")])
    assert "two" in refusal(
        "train", manifest, "--preset", "paper-rows", "--aligned", "--output", old
    )
    assert old.read_bytes() == model.read_bytes()


def test_the_default_model_refuses_aligned(manifests, home):
    assert "--aligned" in refusal("evaluate", manifests[1], "--aligned")
    assert "--aligned" in refusal("train", manifests[0], "--aligned", "--output", home / "m.npz")


class Touches:
    """Leaves a file if it is ever unpickled."""

    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return Path.touch, (self.path,)


@pytest.mark.parametrize(
    "fault", ["missing", "empty", "cut off", "flipped", "foreign", "pickle", "pickled array"]
)
def test_a_bad_model_file_gets_one_line_and_runs_no_code(manifests, model, home, fault):
    path, content, payload = home / "bad.npz", model.read_bytes(), Touches(home / "ran")
    middle = len(content) // 2
    with np.load(model) as arrays:
        pickled = {name: np.array([payload]) for name in arrays.files}
    {
        "missing": lambda: None,
        "empty": path.touch,
        "cut off": lambda: path.write_bytes(content[:middle]),
        "flipped": lambda: path.write_bytes(content[:middle] + b"?" * 9 + content[middle + 9 :]),
        "foreign": lambda: np.savez(path, weights=np.eye(3)),
        "pickle": lambda: path.write_bytes(pickle.dumps(payload)),
        "pickled array": lambda: np.savez(path, **pickled),
    }[fault]()
    line = refusal("evaluate", manifests[1], "--model", path, "--aligned")
    assert "bad.npz" in line and "occcam train" in line
    assert not payload.path.exists()
