"""The default model: all that is learned from training faces, and its file."""

import hashlib
import io
from dataclasses import dataclass
from functools import cache
from importlib.resources import files

from occcam.core.results import Array
from occcam.recognition import archive
from occcam.recognition.calibration import Calibration
from occcam.recognition.decision import Rule
from occcam.recognition.descriptor import TEMPLATE_EXTRAS
from occcam.recognition.frontend import Frontend
from occcam.recognition.matching import Matcher
from occcam.recognition.occlusion import OcclusionNet
from occcam.recognition.verification import Verification


@dataclass(frozen=True)
class Model:
    """Each stage's learned part, in the order that a face goes through them."""

    frontend: Frontend
    occlusion: OcclusionNet
    matcher: Matcher
    spectacles: Array
    """A linear map from the `EYE_ROWS` to 1 for spectacles and 0 for none. The last is a bias."""
    calibration: Calibration
    rule: Rule
    same_face: float
    """The `Descriptor.similarity` above which two frames of one sitting show one person."""
    verification: Verification | None
    """None if the model was trained without the verifier."""

    @property
    def template_size(self) -> int:
        return self.matcher.mean.size + TEMPLATE_EXTRAS


@cache
def built_in() -> tuple[Model, str]:
    """The model in the package, and the hash under which its templates are cached."""
    content = (files(__package__) / "built_in.npz").read_bytes()
    return archive.unpack(io.BytesIO(content), Model), hashlib.sha256(content).hexdigest()
