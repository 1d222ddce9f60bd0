import io
import sqlite3
from contextlib import closing, contextmanager

import pytest
from PIL import Image

from occcam.core import paths, settings
from occcam.store import Store, open_store


@pytest.fixture(scope="session")
def postgres():
    pytest.importorskip("psycopg")
    import postgres_server

    if not postgres_server.programs():
        pytest.skip("needs PostgreSQL")
    with postgres_server.Postgres() as server:
        yield server


@pytest.fixture
def url(postgres):
    """That of an empty database, which the settings name."""
    settings.change(database=(url := postgres.new_database()))
    yield url
    postgres.start()
    postgres.drop(url)


@pytest.fixture(params=["sqlite", "postgres"])
def store(request):
    """Each kind of database in turn, as commands open it."""
    if request.param == "postgres":
        request.getfixturevalue("url")
    with open_store() as store:
        yield store


@pytest.fixture
def file_store():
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
