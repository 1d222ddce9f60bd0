"""With the real network, from the folder that OCCCAM_TEST_MODELS names."""

import os
import shutil
import time
from pathlib import Path

import pytest
from pipeline.acting import RATE, Camera, always, filmed, hold, names, seated, sitter, tracks

from occcam.core import paths
from occcam.gallery import Gallery

NETWORK = Path(os.environ.get("OCCCAM_TEST_MODELS", os.devnull)) / paths.verifier_file().name
needs_network = pytest.mark.skipif(
    not NETWORK.is_file(), reason="OCCCAM_TEST_MODELS names no folder with the verifier"
)


def install():
    shutil.copyfile(NETWORK, paths.verifier_file())


def score(pipeline, name):
    return pipeline.identify(filmed(seated(sitter(name))))[0].score


def show_until_named(camera, name):
    """Live opinions come from a thread, and so take the machine's time and not the clip's."""
    frames, deadline = [], time.monotonic() + 60
    while name not in names(frames[-1:]):
        assert time.monotonic() < deadline
        frames += camera.show([seated(sitter(name))])
        time.sleep(0.05)
    return frames


@needs_network
@pytest.mark.parametrize("wearing", [None, "sunglasses", "mask", "scarf"])
def test_the_owner_is_named_soon_and_who_takes_the_seat_is_not(knowing, wearing):
    install()
    camera = Camera(knowing("Al"))
    assert always(camera.show(hold(seated(sitter("Al", wearing)), 1))[RATE // 2 :], "Al")
    assert always(camera.show(hold(seated(sitter("Bob", wearing)), 3)), None)


@needs_network
def test_it_comes_and_goes_without_a_new_enrolment(knowing):
    pipeline = knowing("Grace", "Eileen")
    camera, pixels = Camera(pipeline), seated(sitter("Eileen"))
    frames, alone = camera.show(hold(pixels, 1))[RATE // 2 :], score(pipeline, "Eileen")
    install()
    pipeline.refresh()
    frames += camera.show(hold(pixels, 1))
    assert score(pipeline, "Eileen") != alone
    paths.verifier_file().unlink()
    pipeline.refresh()
    frames += camera.show(hold(pixels, 1))
    assert score(pipeline, "Eileen") == alone
    assert always(frames, "Eileen") and len(tracks(frames)) == 1


@needs_network
def test_a_clip_gives_the_same_result_on_every_run(knowing):
    install()
    clip = hold(seated(sitter("Eileen")), 1) + hold(seated(sitter("Grace", "mask")), 2)
    first, second = (
        [[face.as_json() for face in faces] for faces in Camera(pipeline).show(clip)]
        for pipeline in (knowing("Eileen", "Grace"), knowing())
    )
    assert first == second and first[-1][0]["name"] == "Grace"


@needs_network
def test_live_opinions_follow_the_gallery(knowing, store):
    install()
    camera = Camera(knowing("Al", "Eileen", live=True))
    assert names(show_until_named(camera, "Eileen")) == {"Eileen"}
    camera.show([seated(sitter("Grace"))])  # an opinion against the old gallery is under way
    store.remove(store.person("Al"))
    Gallery(store).enroll("Bob", sitter("Bob"))
    Gallery(store).enroll("Grace", sitter("Grace"))
    camera.pipeline.refresh()
    assert names(show_until_named(camera, "Grace")) == {"Grace"}


@needs_network
def test_live_names_go_on_when_it_is_removed_while_loading(knowing):
    camera = Camera(knowing("Eileen", live=True))
    install()
    camera.pipeline.refresh()
    paths.verifier_file().unlink()
    frames = show_until_named(camera, "Eileen")
    camera.pipeline.refresh()
    frames += camera.show(hold(seated(sitter("Eileen")), 1))
    assert always(frames[-RATE:], "Eileen") and len(tracks(frames)) == 1


def test_live_names_go_on_when_its_file_is_damaged(knowing):
    camera = Camera(knowing("Eileen", live=True))
    paths.verifier_file().write_bytes(b"cut off")
    camera.pipeline.refresh()
    assert names(show_until_named(camera, "Eileen")) == {"Eileen"}
