from contextlib import ExitStack, closing

import pytest
from pipeline.acting import sitter

from occcam.core import paths
from occcam.core.settings import Settings
from occcam.gallery import Gallery
from occcam.pipeline import Pipeline
from occcam.store import Store


@pytest.fixture
def store(home):
    """A connection of its own, as a command has beside the daemon's."""
    with Store(paths.database()) as store:
        yield store


@pytest.fixture
def knowing(store):
    """Enrols the sitters, and gives a pipeline with the default settings."""
    with ExitStack() as stack:

        def knowing(*names, live=False):
            enrolling = Gallery(store)
            for name in names:
                enrolling.enroll(name, sitter(name))
            gallery = Gallery(stack.enter_context(Store(paths.database())))
            pipeline = Pipeline(gallery, error_rate=Settings().error_rate, live=live)
            return stack.enter_context(closing(pipeline))

        yield knowing
