import cv2
import numpy as np
import pytest
from faces import orl
from pipeline.acting import filmed, seated, sitter
from support import scene

from occcam.core import paths
from occcam.core.errors import OcccamError
from occcam.faces.finder import Finder
from occcam.gallery import Gallery
from occcam.pipeline import Pipeline
from occcam.store import Store


@pytest.fixture
def store(home):
    with Store(paths.database()) as store:
        yield store


def recognised(store, pixels):
    (face,) = Pipeline(Gallery(store), error_rate=0.01).identify(filmed(pixels))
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
    gallery = Gallery(store)
    gallery.enroll("Ada", sitter("Al"))
    before = store.people(), store.picture(store.person("Ada").id)
    for name, replace in (("Bea", False), ("Ada", True)):
        with pytest.raises(OcccamError, match=cause):
            gallery.enroll(name, pixels(), replace=replace)
    assert (store.people(), store.picture(store.person("Ada").id)) == before


@pytest.mark.parametrize(("scale", "degrees"), [(0.35, 0), (1, 25), (2.2, -10)])
def test_small_tilted_and_large_faces_are_enrolled(store, scale, degrees):
    Gallery(store).enroll("Eileen", scene((sitter("Eileen"), 320, 240, scale, degrees)))
    assert recognised(store, seated(sitter("Eileen"))).name == "Eileen"


def test_people_of_one_room_with_beards_and_spectacles_are_no_doubles_of_each_other(store):
    gallery = Gallery(store)
    for who in range(len(orl.people())):
        gallery.enroll(f"Sitter {who}", orl.portrait(who))
    assert len(store.people()) == len(orl.people())


def test_a_passer_by_is_neither_enrolled_nor_kept(store):
    pixels = scene(
        (sitter("Eileen"), 280, 240, 1.3, 0), (sitter("Grace")[40:-40, 50:-50], 425, 150, 0.5, 0)
    )
    assert len(Finder().find(pixels)) == 2
    Gallery(store).enroll("Eileen", pixels)
    assert recognised(store, seated(sitter("Eileen"))).name == "Eileen"
    assert recognised(store, seated(sitter("Grace"))).name is None
    assert len(Finder().find(kept_picture(store, "Eileen"))) == 1


@pytest.mark.parametrize("same_gallery", [True, False])
@pytest.mark.parametrize("who", ["Eileen", "Grace", "Al"])
def test_one_face_under_two_names_is_refused_unless_they_are_twins(store, who, same_gallery):
    gallery, again = Gallery(store), filmed(seated(sitter(who)))
    gallery.enroll("Ada", sitter(who))
    gallery = gallery if same_gallery else Gallery(store)
    with pytest.raises(OcccamError, match=r"Ada.*--twin"):
        gallery.enroll("Bea", again)
    assert [person.name for person in store.people()] == ["Ada"]
    gallery.enroll("Bea", again, twin=True)
    assert [person.name for person in store.people()] == ["Ada", "Bea"]


def test_a_taken_name_needs_replace_and_then_forgets_the_old_face(store):
    gallery = Gallery(store)
    gallery.enroll("Ada", sitter("Grace"))
    with pytest.raises(OcccamError, match="Ada"):
        gallery.enroll("Ada", sitter("Eileen"))
    gallery.enroll("ada", sitter("Grace"), replace=True)  # no double of herself
    gallery.enroll("Ada", sitter("Eileen"), replace=True)
    assert recognised(store, seated(sitter("Eileen"))).name == "Ada"
    assert recognised(store, seated(sitter("Grace"))).name is None


def test_a_replaced_face_is_free_for_its_right_name(store):
    gallery = Gallery(store)
    gallery.enroll("Ada", sitter("Grace"))
    gallery.enroll("Ada", sitter("Eileen"), replace=True)
    gallery.enroll("Grace", sitter("Grace"))
    assert recognised(store, seated(sitter("Grace"))).name == "Grace"


@pytest.mark.parametrize(("scale", "degrees"), [(0.4, 0), (1, 0), (2, 20)])
def test_templates_are_rebuilt_from_the_portrait_and_cached(store, home, scale, degrees):
    Gallery(store).enroll("Eileen", scene((sitter("Eileen"), 320, 240, scale, degrees)))
    probe = seated(sitter("Eileen", "sunglasses"))
    with Store(home / "other.db") as other:
        other.add_person("Eileen", store.picture(store.person("Eileen").id), {"old model": b"?"})
        rebuilt = recognised(other, probe)
        assert rebuilt.name == "Eileen"
        assert rebuilt.score == pytest.approx(recognised(store, probe).score, rel=0.15)
        other.picture = lambda _: pytest.fail("the templates were not cached")
        assert recognised(other, probe).score == rebuilt.score


def test_a_damaged_portrait_is_an_error_that_names_the_person(store):
    store.add_person("Ada", b"no JPEG", {})
    with pytest.raises(OcccamError, match=r"Ada.*damaged"):
        Gallery(store)


def test_the_aligned_face_is_the_one_that_the_pipeline_sees(store):
    gallery = Gallery(store)
    gallery.enroll("Eileen", sitter("Eileen"))
    assert gallery.refresh() and not gallery.refresh()
    seen = recognised(store, seated(sitter("Eileen"))).aligned
    assert np.corrcoef(gallery.aligned("Eileen").ravel(), seen.ravel())[0, 1] > 0.95
    store.remove(store.person("Eileen"))
    assert gallery.refresh() and gallery.aligned("Eileen") is None
