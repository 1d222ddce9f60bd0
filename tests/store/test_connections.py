"""The `database` setting: what it may be, its encryption, and its password."""

import subprocess
import sys

import pytest
from sqlalchemy import make_url
from support import occcam

from occcam.core import settings
from occcam.core.errors import OcccamError
from occcam.core.files import write_private
from occcam.core.settings import Settings
from occcam.store import open_store
from occcam.store.opening import locate
from occcam.store.shared.postgres import _encryption


def check(url):
    with open_store(Settings(database=url)) as store:
        return store.check()


@pytest.mark.parametrize(
    ("place", "mode"),
    [
        ("db.example/lab", "verify-full"),
        ("192.0.2.1/lab", "verify-full"),
        ("localhost.example/lab", "verify-full"),
        ("localhost/lab?hostaddr=192.0.2.1", "verify-full"),
        ("/lab?host=localhost,db.example", "verify-full"),
        ("/lab?host=localhost&host=db.example", "verify-full"),
        ("/lab?service=lab", "verify-full"),
        ("db.example/lab?sslmode=disable", "disable"),
        ("localhost/lab", None),
        ("[::1]:5433/lab", None),
        ("/lab?host=/run/postgresql", None),
        ("/lab", None),
    ],
)
def test_only_the_url_can_turn_verification_off_for_another_host(place, mode, monkeypatch):
    monkeypatch.setenv("PGSSLMODE", "disable")
    assert _encryption(make_url(f"postgresql://{place}")).get("sslmode") == mode


def test_another_host_must_prove_its_name(postgres, url, home, monkeypatch):
    # `hostaddr` keeps the connection on loopback, whatever the host is called.
    def named(host, options=""):
        return url.replace("127.0.0.1", host) + f"?hostaddr=127.0.0.1{options}"

    with pytest.raises(OcccamError, match="does not support SSL"):
        check(named("db.example"))
    assert check(named("db.example", "&sslmode=disable")) == "not encrypted"

    key, certificate = (postgres.folder / f"data/server.{kind}" for kind in ("key", "crt"))
    request = "req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256 -subj /CN=db.example"
    subprocess.run(["openssl", *request.split(), "-keyout", key, "-out", certificate], check=True)
    postgres.own(key)
    postgres.stop()
    postgres.start("ssl=on")
    try:
        trusted = f"&sslrootcert={certificate}"
        assert check(named("db.example", trusted)) == "encrypted"
        for bad in (named("db.example"), named("other.example", trusted)):
            with pytest.raises(OcccamError, match=r"certificate.*sslrootcert"):
                check(bad)

        # As docs/lab.md has it: the certificate and the password in libpq's own files.
        monkeypatch.setenv("HOME", str(home))
        write_private(home / ".postgresql/root.crt", certificate.read_bytes())
        write_private(home / ".pgpass", f"db.example:*:*:occcam:{make_url(url).password}".encode())
        assert check(named("db.example").replace(f":{make_url(url).password}", "")) == "encrypted"
    finally:
        postgres.stop()


@pytest.mark.parametrize(
    "typed",
    [
        "postgresql://occcam:Hunter2@127.0.0.1:PORT/postgres",
        "postgresql://occcam@127.0.0.1:PORT/postgres?password=Hunter2",
        "postgresql://occcam:Hun/ter2#[?@127.0.0.1:PORT/postgres",
        "postgresql://occcam:Hunter2@127.0.0.1:PORT/postgres?pasword=Hunter2",
        "postgresql://occcam:Hunter2@127.0.0.1:PORT/postgres?port=x",
    ],
)
def test_a_refused_connection_does_not_show_the_password(postgres, typed):
    with pytest.raises(OcccamError) as caught:
        check(typed.replace("PORT", str(postgres.port)))
    assert "Hun" not in str(caught.value) and "ter2" not in str(caught.value)


@pytest.mark.parametrize(
    "typed",
    [
        "postgresql:/me:Hunter2@host/lab",
        "me:Hunter2@host/lab",
        "host=db password=Hunter2",
        "postgresql://me:Hun@ter2@host/lab",
        "postgresql://me:Hun@te/r2@host/lab",
        "postgresql://me:Hun@ter2?x@host/lab",
        "postgresql://me:Hunter2/lab",
        "postgresql://me;Hunter2@host/lab",
        "postgresql:///me:Hunter2@host/lab",
        "postgresql://host/lab&password=Hunter2",
        "mysql://me:Hunter2@host/lab",
        "sqlite://me:Hunter2@host/lab",
        "sqlite:///Hunter2.db",
    ],
)
def test_a_mistyped_url_is_refused_before_any_connection_and_not_quoted(typed):
    with pytest.raises(OcccamError, match="`database` in") as caught:
        locate(typed)
    assert "Hun" not in str(caught.value) and "ter2" not in str(caught.value)


def test_a_server_that_is_down_is_one_line(url, postgres):
    postgres.stop()
    (line,) = occcam("list", status=1).stderr.splitlines()
    assert f"postgresql://127.0.0.1:{postgres.port}/lab" in line and "refused" in line


@pytest.mark.parametrize(
    ("statement", "message"),
    [
        ("UPDATE alembic_version SET version_num = '9999'", "newer version"),
        ("DROP TABLE sightings", "not an occcam database"),
    ],
)
def test_a_database_that_we_cannot_use_is_named(url, statement, message):
    with open_store() as store, store.writing() as connection:
        connection.exec_driver_sql(statement)
    with pytest.raises(OcccamError, match=message):
        check(url)


def test_a_missing_extra_is_one_line_with_the_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "psycopg", None)
    with pytest.raises(OcccamError, match="install postgres"):
        check("postgresql://127.0.0.1/lab")


def test_the_setting_can_name_a_sqlite_file(home):
    settings.change(database=f"sqlite:///{home}/elsewhere/mine.db")
    with open_store(cached=True) as store:
        assert (store.path, store.shared) == (home / "elsewhere/mine.db", False)
