"""A throw-away PostgreSQL server on loopback, from the system's programs."""

import os
import shutil
import socket
import subprocess
import tempfile
from itertools import count
from pathlib import Path

import psycopg

PASSWORD = "S3cr-et"


def programs():
    """The folder with initdb, which Debian keeps off the path; None if there is none."""
    found = shutil.which("initdb") or max(
        Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=0
    )
    return Path(found).resolve().parent if found else None


class Postgres:
    def __init__(self):
        self.folder = Path(tempfile.mkdtemp(prefix="occcam-postgres-"))
        self._user = "nobody" if os.geteuid() == 0 else None  # it refuses to run as root
        self._numbers = count()
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]
        self.own(self.folder)
        (self.folder / "password").write_text(PASSWORD)
        self._run(
            "initdb", "-U", "postgres", "--pwfile=password", "-A", "password", "-E", "UTF8", "-N"
        )
        self.start()
        self._execute(f"CREATE ROLE occcam LOGIN PASSWORD '{PASSWORD}'")  # with no special rights

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.stop()
        shutil.rmtree(self.folder)

    def own(self, path):
        if self._user:
            shutil.chown(path, self._user)

    @property
    def running(self):
        return (self.folder / "data/postmaster.pid").exists()

    def start(self, *settings):
        settings = ["listen_addresses=127.0.0.1", f"port={self.port}", *settings]
        settings += [f"unix_socket_directories={self.folder}", "fsync=off"]
        if not self.running:
            self._run("pg_ctl", "start", "-l", "log", "-o", " ".join(f"-c {s}" for s in settings))

    def stop(self):
        if self.running:
            self._run("pg_ctl", "stop", "-m", "fast")

    def url(self, name, role="occcam"):
        return f"postgresql://{role}:{PASSWORD}@127.0.0.1:{self.port}/{name}"

    def new_database(self):
        """The URL of an empty one."""
        name = f"lab{next(self._numbers)}"
        self._execute(f"CREATE DATABASE {name} OWNER occcam")
        return self.url(name)

    def drop(self, url):
        self._execute(f"DROP DATABASE {url.rpartition('/')[2]} (FORCE)")

    def _execute(self, statement):
        with psycopg.connect(self.url("postgres", "postgres"), autocommit=True) as connection:
            connection.execute(statement)

    def _run(self, program, *arguments):
        subprocess.run(
            [programs() / program, *arguments, "-D", "data"],
            cwd=self.folder,
            user=self._user,
            check=True,
            stdout=subprocess.DEVNULL,
        )
