import os
from contextlib import ExitStack
from functools import cache
from pathlib import Path

import pytest
from recognizer.acting import sitter

from occcam import Recognizer
from occcam.core import paths
from occcam.store import Store
from occcam.verifier.sface import Verifier


@pytest.fixture(scope="session")
def network_file():
    file = Path(os.environ.get("OCCCAM_TEST_MODELS", os.devnull)) / paths.verifier_file().name
    if not file.is_file():
        pytest.skip("OCCCAM_TEST_MODELS names no folder with the verifier")
    return file


@pytest.fixture
def store(home):
    """A connection of its own, as a command has beside the daemon's."""
    with Store(paths.database()) as store:
        yield store


@pytest.fixture
def stored(store):
    """Enrols the sitters in the database, and opens a recogniser on it."""
    with ExitStack() as stack:

        def stored(*names):
            recognizer = stack.enter_context(Recognizer.open())
            for name in names:
                recognizer.enroll(name, sitter(name))
            return recognizer

        yield stored


@pytest.fixture(params=["alone", "verified"])
def knowing(request):
    """Gives a recogniser that knows those sitters, without the verifier and then with it."""
    verified = request.param == "verified"
    verifier = verified and _network(request.getfixturevalue("network_file"))

    def knowing(*names):
        recognizer = Recognizer(verifier=verifier)
        for name in names:
            recognizer.enroll(name, sitter(name))
        return recognizer

    return knowing


_network = cache(Verifier)
