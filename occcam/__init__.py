"""Recognising people from one picture each, even when part of the face is covered.

The names here are the Python API; see docs/python.md. All other modules are private.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from occcam.core.errors import OcccamError
    from occcam.core.results import Face
    from occcam.recognition.twodpca import TwoDPCA
    from occcam.recognizer import Recognizer

__version__ = "0.2.0"
__all__ = ["Face", "OcccamError", "Recognizer", "TwoDPCA", "__version__"]

_MODULES = {
    "Face": "core.results",
    "OcccamError": "core.errors",
    "Recognizer": "recognizer",
    "TwoDPCA": "recognition.twodpca",
}


def __getattr__(name: str) -> Any:
    """Import on first use, since NumPy, OpenCV and MediaPipe take most of a second."""
    if name not in _MODULES:
        raise AttributeError(f"module 'occcam' has no attribute {name!r}")
    return getattr(import_module(f"occcam.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
