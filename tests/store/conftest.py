import io
import sqlite3
from contextlib import closing, contextmanager

import pytest
from PIL import Image

from occcam.core import paths
from occcam.store import Store


@pytest.fixture
def store():
    with Store(paths.database()) as store:
        yield store


@pytest.fixture(scope="session")
def jpeg():
    file = io.BytesIO()
    Image.radial_gradient("L").save(file, "JPEG")
    return file.getvalue()


@pytest.fixture
def other_program():
    """Run statements on a connection of its own, which stays open for the block."""

    @contextmanager
    def connect(*statements):
        with closing(sqlite3.connect(paths.database(), isolation_level=None)) as connection:
            for statement in statements:
                connection.execute(statement).fetchall()
            yield connection

    return connect
