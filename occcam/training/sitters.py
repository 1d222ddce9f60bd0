"""The people of the training manifests."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from occcam.capture.pictures import read_picture
from occcam.core.errors import OcccamError
from occcam.faces.finder import Finder
from occcam.training.manifest import Entry
from occcam.training.progress import Progress
from occcam.training.scenes import Bust

FOLDS = 3
LEAST_PEOPLE = 4 * FOLDS


@dataclass(frozen=True)
class Sitter:
    busts: list[Bust]
    covered: list[tuple[Bust, tuple[float, float]]]
    """Pictures with a real occluder, and the band that it hides."""
    studio: int
    """People of one studio share a real camera, which must not be learned as a likeness."""
    fold: int


def read_sitters(studios: Sequence[Sequence[Entry]], progress: Progress) -> list[Sitter]:
    finder = Finder()
    pictures = defaultdict(list)
    listed = [(studio, entry) for studio, entries in enumerate(studios) for entry in entries]
    for studio, entry in progress(listed, "Reading pictures"):
        pixels = read_picture(entry.path)
        for face in finder.find(pixels)[:1]:
            pictures[entry.person].append((Bust.of(pixels, face), entry.covered, studio))
    sitters: list[Sitter] = []
    for found in pictures.values():
        if bare := [bust for bust, band, _ in found if not band]:
            covered = [(bust, band) for bust, band, _ in found if band]
            sitters.append(Sitter(bare, covered, found[0][2], len(sitters) % FOLDS))
    if max(Counter(each.studio for each in sitters).values(), default=0) < LEAST_PEOPLE:
        raise OcccamError(
            f"training needs uncovered faces of {LEAST_PEOPLE} people in one manifest; add more"
        )
    return sitters
