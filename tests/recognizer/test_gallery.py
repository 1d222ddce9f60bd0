import shutil

import cv2
import numpy as np
import pytest
from faces import orl
from recognizer.acting import RATE, Camera, always, filmed, hold, seated, sitter, tracks
from support import scene

from occcam import Recognizer
from occcam.core import paths
from occcam.core.errors import FaceTaken, NameTaken, OcccamError
from occcam.faces.finder import Finder
from occcam.recognition.model import built_in
from occcam.store import Store


def on(store):
    return Recognizer(storage=store)


def recognised(store, pixels):
    (face,) = on(store).identify(filmed(pixels))
    return face


def kept_picture(store, name):
    return cv2.imdecode(np.frombuffer(store.picture(store.person(name).id), np.uint8), 1)


def beside_grace(scale):
    return scene((sitter("Grace"), 510, 200, scale, 0), (sitter("Eileen"), 250, 240, 1.3, 0))


@pytest.mark.parametrize(
    ("pixels", "cause"),
    [
        (scene, "no face"),
        (lambda: np.zeros((1, 1, 3), np.uint8), "no face"),
        (lambda: beside_grace(1.1), "2 faces"),
        (lambda: sitter("Eileen", "sunglasses"), "covered.*eyes"),
        (lambda: sitter("Eileen", "mask"), "covered.*mouth"),
        (lambda: sitter("Eileen", "scarf"), "covered.*mouth"),
    ],
)
def test_a_bad_picture_is_refused_and_changes_nothing(store, pixels, cause):
    gallery = on(store)
    gallery.enroll("Ada", sitter("Al"))
    before = store.people(), store.picture(store.person("Ada").id)
    for name, replace in (("Bea", False), ("Ada", True)):
        with pytest.raises(OcccamError, match=cause):
            gallery.enroll(name, pixels(), replace=replace)
    assert (store.people(), store.picture(store.person("Ada").id)) == before


@pytest.mark.parametrize(("scale", "degrees"), [(0.35, 0), (1, 25), (2.2, -10)])
def test_small_tilted_and_large_faces_are_enrolled(store, scale, degrees):
    on(store).enroll("Eileen", scene((sitter("Eileen"), 320, 240, scale, degrees)))
    assert recognised(store, seated(sitter("Eileen"))).name == "Eileen"


def test_people_of_one_room_with_beards_and_spectacles_are_no_doubles_of_each_other(store):
    gallery = on(store)
    for who in range(len(orl.people())):
        gallery.enroll(f"Sitter {who}", orl.portrait(who))
    assert len(store.people()) == len(orl.people())


def test_a_passer_by_is_neither_enrolled_nor_kept(store):
    pixels = scene(
        (sitter("Eileen"), 280, 240, 1.3, 0), (sitter("Grace")[40:-40, 50:-50], 425, 150, 0.5, 0)
    )
    assert len(Finder().find(pixels)) == 2
    on(store).enroll("Eileen", pixels)
    assert recognised(store, seated(sitter("Eileen"))).name == "Eileen"
    assert recognised(store, seated(sitter("Grace"))).name is None
    assert len(Finder().find(kept_picture(store, "Eileen"))) == 1


@pytest.mark.parametrize("same_gallery", [True, False])
@pytest.mark.parametrize("who", ["Eileen", "Grace", "Al"])
def test_one_face_under_two_names_is_refused_unless_they_are_twins(store, who, same_gallery):
    gallery, again = on(store), filmed(seated(sitter(who)))
    gallery.enroll("Ada", sitter(who))
    gallery = gallery if same_gallery else on(store)
    with pytest.raises(FaceTaken, match=r"Ada.*twin=True"):
        gallery.enroll("Bea", again)
    assert [person.name for person in store.people()] == ["Ada"]
    gallery.enroll("Bea", again, twin=True)
    assert [person.name for person in store.people()] == ["Ada", "Bea"]


def test_a_taken_name_needs_replace_and_then_forgets_the_old_face(store):
    gallery = on(store)
    gallery.enroll("Ada", sitter("Grace"))
    with pytest.raises(NameTaken, match="Ada"):
        gallery.enroll("Ada", sitter("Eileen"))
    gallery.enroll("ada", sitter("Grace"), replace=True)  # no double of herself
    gallery.enroll("Ada", sitter("Eileen"), replace=True)
    assert recognised(store, seated(sitter("Eileen"))).name == "Ada"
    assert recognised(store, seated(sitter("Grace"))).name is None


def test_a_replaced_face_is_free_for_its_right_name(store):
    gallery = on(store)
    gallery.enroll("Ada", sitter("Grace"))
    gallery.enroll("Ada", sitter("Eileen"), replace=True)
    gallery.enroll("Grace", sitter("Grace"))
    assert recognised(store, seated(sitter("Grace"))).name == "Grace"


@pytest.mark.parametrize(("scale", "degrees"), [(0.4, 0), (1, 0), (2, 20)])
def test_templates_are_rebuilt_from_the_portrait_and_cached(store, home, scale, degrees):
    on(store).enroll("Eileen", scene((sitter("Eileen"), 320, 240, scale, degrees)))
    probe = seated(sitter("Eileen", "sunglasses"))
    with Store(home / "other.db") as other:
        other.add_person(
            "Eileen", store.picture(store.person("Eileen").id), {built_in()[1]: b"other layout"}
        )
        rebuilt = recognised(other, probe)
        assert rebuilt.name == "Eileen"
        # A high score grows with the square of the match.
        assert rebuilt.score**0.5 == pytest.approx(recognised(store, probe).score ** 0.5, rel=0.15)
        other.picture = lambda _: pytest.fail("the templates were not cached")
        assert recognised(other, probe).score == rebuilt.score


def test_a_damaged_portrait_is_reported_without_a_name_and_stops_nobody_else(store, caplog):
    store.add_person("Ada", b"no JPEG", {})
    on(store).enroll("Eileen", sitter("Eileen"))
    assert recognised(store, seated(sitter("Eileen"))).name == "Eileen"
    assert "damaged" in caplog.text and "Ada" not in caplog.text


def test_the_aligned_face_is_the_one_that_recognition_sees(store):
    recognizer = on(store)
    recognizer.enroll("Eileen", sitter("Eileen"))
    seen, gallery = recognised(store, seated(sitter("Eileen"))).aligned, recognizer.gallery
    assert np.corrcoef(gallery.aligned("Eileen").ravel(), seen.ravel())[0, 1] > 0.95
    store.remove(store.person("Eileen"))
    gallery.refresh()
    assert gallery.aligned("Eileen") is None


def test_while_templates_are_being_made_the_owner_is_known_and_nobody_is_a_stranger(store, home):
    for name in ("Al", "Grace", "Eileen"):
        on(store).enroll(name, sitter(name))
    with Store(home / "other.db") as other:
        for person in store.people():
            other.add_person(person.name, store.picture(person.id), {})
        recognizer = Recognizer(storage=other, load=False)
        recognizer.gallery.refresh(at_most=1, first="eileen")

        def verdict(name):
            pixels = filmed(seated(sitter(name)))
            return recognizer.match(pixels, *recognizer.finder.find(pixels)).face.verdict

        assert (verdict("Eileen"), verdict("Grace")) == ("named", "unclear")
        assert len(recognizer.gallery.snapshot.everyone) == 3 and recognizer.gallery.is_stale()
        recognizer.gallery.refresh()
        assert verdict("Grace") == "named" and not recognizer.gallery.is_stale()


@pytest.fixture
def watching(stored):
    def watching(*enrolled):
        camera = Camera(stored(*enrolled))
        return camera, camera.show(hold(seated(sitter("Eileen")), 1))[RATE // 2 :]

    return watching


def after_refresh(camera):
    camera.recognizer.gallery.refresh()
    return camera.show(hold(seated(sitter("Eileen")), 1))


def test_a_rename_takes_effect_mid_track(watching, store):
    camera, before = watching("Eileen")
    store.rename("Eileen", "Commander")
    after = after_refresh(camera)
    assert always(after, "Commander") and tracks(after) == tracks(before)


@pytest.mark.parametrize("others", [[], ["Grace"]], ids=str)
def test_a_removal_takes_effect_mid_track(watching, store, others):
    camera, before = watching("Eileen", *others)
    store.remove(store.person("Eileen"))
    after = after_refresh(camera)
    assert always(after, None) and tracks(after).isdisjoint(tracks(before))
    assert "Eileen" not in {face.closest for (face,) in after}


def test_a_new_picture_of_somebody_else_ends_the_name(watching, store):
    camera, _ = watching("Eileen")
    on(store).enroll("Eileen", sitter("Grace"), replace=True)
    assert always(after_refresh(camera), None)


def test_changes_to_other_people_leave_a_track_alone(watching, store):
    camera, frames = watching("Al", "Eileen")
    store.remove(store.person("Al"))
    frames += after_refresh(camera)
    on(store).enroll("Grace", sitter("Grace"))
    frames += after_refresh(camera)
    assert always(frames, "Eileen") and len(tracks(frames)) == 1


def test_a_stranger_who_has_sat_a_while_is_named_once_enrolled(watching, store):
    camera, _ = watching()
    assert always(camera.show(hold(seated(sitter("Eileen")), 3)), None)
    on(store).enroll("Eileen", sitter("Eileen"))
    assert always(after_refresh(camera)[RATE // 2 :], "Eileen")


def test_the_verifier_comes_and_goes_without_a_new_enrolment(watching, network_file):
    def score():
        return camera.recognizer.identify(filmed(seated(sitter("Eileen"))))[0].score

    camera, frames = watching("Grace", "Eileen")
    alone = score()
    shutil.copyfile(network_file, paths.verifier_file())
    frames += after_refresh(camera)
    assert camera.recognizer.has_verifier and score() != alone
    paths.verifier_file().unlink()
    frames += after_refresh(camera)
    assert not camera.recognizer.has_verifier and score() == alone
    assert always(frames, "Eileen") and len(tracks(frames)) == 1


def test_names_go_on_when_the_verifiers_file_is_damaged(watching, caplog):
    camera, _ = watching("Eileen")
    paths.verifier_file().write_bytes(b"cut off")
    assert always(after_refresh(camera), "Eileen")
    assert caplog.text.count("without the verifier") == 1


def test_somebody_who_is_removed_while_templates_are_made_is_left_out(store, monkeypatch):
    on(store).enroll("Ada", sitter("Al"))
    people = store.people()
    monkeypatch.setattr(store, "templates", lambda _: store.remove(people[0]) or ())
    assert on(store).names == []
