import os
import random
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory
from support import OCCCAM, json_lines, occcam

import occcam as package
from occcam.core import paths
from occcam.store import Store, schema


@pytest.mark.filterwarnings("ignore:.*expression-based index")  # SQLite cannot show those
def test_the_migrations_make_the_schema(store):
    scripts = ScriptDirectory(Path(package.__file__).with_name("migrations"))
    assert scripts.get_current_head() == schema.REVISION
    with store.reading() as connection:
        assert compare_metadata(MigrationContext.configure(connection), schema.metadata) == []


def test_quick_commands_load_nothing_heavy(file_store):
    environment = {**os.environ, "PYTHONPROFILEIMPORTTIME": "1"}
    for command in ("list", "log"):
        lines = occcam(command, env=environment).stderr.splitlines()
        loaded = {line.split("|")[-1].strip() for line in lines}
        assert "sqlalchemy" in loaded
        assert not loaded & {"alembic", "numpy", "sqlalchemy.orm", "PIL", "psycopg"}


@pytest.mark.parametrize("shared", [False, True])
def test_several_processes_create_it_at_once(shared, request):
    if shared:
        request.getfixturevalue("url")
    code = (
        "import sys, alembic.command; from occcam import store; "
        "print(flush=True); input(); store.open_store().add_person(sys.argv[1], b'', {})"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    writers = [subprocess.Popen([sys.executable, "-c", code, name], **pipes) for name in "abcd"]
    for writer in writers:
        writer.stdout.readline()
    for writer in writers:
        writer.stdin.write(b"\n")
        writer.stdin.close()
    assert [writer.wait(120) for writer in writers] == [0] * 4
    assert [line["name"] for line in json_lines(occcam("list", "--json").stdout)] == list("abcd")


def test_files_are_the_owners_alone_whatever_the_umask():
    subprocess.run([OCCCAM, "list"], umask=0, check=True, capture_output=True)
    folder = paths.data_folder()
    assert {path.stat().st_mode & 0o077 for path in (folder, *folder.iterdir())} == {0}
    folder.chmod(0o755)
    paths.database().chmod(0o644)
    with Store(paths.database()) as store:
        store.add_person("Ada", b"", {})
        assert len(list(folder.iterdir())) > 2
        assert {path.stat().st_mode & 0o077 for path in (folder, *folder.iterdir())} == {0}


@pytest.mark.parametrize(
    ("kind", "message"),
    [
        ("newer", "newer version"),
        ("foreign", "not an occcam database"),
        ("foreign with migrations", "not an occcam database"),
        ("noise", "not an occcam database"),
        ("text", "not an occcam database"),
        ("cut off", "damaged"),
    ],
)
def test_a_database_that_we_cannot_use_is_named_and_left_alone(kind, message, other_program):
    path = paths.database()
    Store(path).close()
    if kind.startswith("foreign"):
        path.unlink()
    statement = {
        "newer": "UPDATE alembic_version SET version_num = '9999'",
        "foreign": "CREATE TABLE recipes (name)",
        "foreign with migrations": "CREATE TABLE alembic_version AS SELECT '0001' AS version_num",
    }
    if kind in statement:
        with other_program(statement[kind]):
            pass
    else:
        damage = {"noise": random.Random(0).randbytes(9000), "text": b"A note"}
        path.write_bytes(damage.get(kind, path.read_bytes()[:10000]))
    before = path.read_bytes()
    (line,) = occcam("prune", "--before", "now", "--yes", status=1).stderr.splitlines()
    assert message in line
    assert str(path) in line
    assert path.read_bytes() == before


@pytest.mark.parametrize("obstacle", ["folder", "file"])
def test_something_in_the_way_is_one_line(obstacle):
    paths.database().mkdir(parents=True)
    if obstacle == "file":
        shutil.rmtree(paths.data_folder())
        paths.data_folder().touch()
    (line,) = occcam("list", status=1).stderr.splitlines()
    assert str(paths.data_folder()) in line


def test_any_folder_name_will_do(home):
    with Store(home / "50% of ?mode=ro #Zoë" / "occcam.db") as store:
        assert store.people() == []
        assert store.path.stat().st_size
