"""The real daemon as a child process, and waiting for things to come true."""

import json
import signal
import sqlite3
import subprocess
import threading
import time
from contextlib import closing
from datetime import datetime

from support import OCCCAM, json_lines, occcam, portrait, scene

from occcam.control import client
from occcam.core import paths
from occcam.recognizer import Recognizer
from occcam.store import Store


def eventually(condition, patience=90):
    deadline = time.monotonic() + patience
    while not (value := condition()):
        assert time.monotonic() < deadline, "it never came true"
        time.sleep(0.02)
    return value


class Command:
    """An `occcam` command that prints events, which are collected as they come."""

    def __init__(self, *arguments, under=(), **options):
        self.process = subprocess.Popen(
            [*under, OCCCAM, *map(str, arguments)],
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            **options,
        )
        self.lines, self.complaints = [], []
        self._readers = [
            threading.Thread(target=lines.extend, args=[pipe])
            for lines, pipe in (
                (self.lines, self.process.stdout),
                (self.complaints, self.process.stderr),
            )
        ]
        for reader in self._readers:
            reader.start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.wait()
        self.process.stdout.close()
        self.process.stderr.close()

    def events(self, *kinds):
        events = map(json.loads, self.lines.copy())
        return [event for event in events if event["event"] in kinds or not kinds]

    def kinds(self):
        return [event["event"] for event in self.events() if event["event"] != "frame"]

    def until(self, condition):
        def holds():
            ended = self.process.poll() is not None and not self._readers[0].is_alive()
            value = condition()
            assert value or not ended, self.complaints
            return value

        return eventually(holds)

    def next(self, kind, count=1):
        """Wait for the count-th event of this kind."""
        return self.until(lambda: self.events(kind)[count - 1 :])[0]

    def reaches(self, state):
        self.until(lambda: client.status()["state"] == state)

    def stop(self, how=signal.SIGTERM):
        self.process.send_signal(how)
        return self.wait()

    def wait(self):
        status = self.process.wait(90)
        for reader in self._readers:
            reader.join(5)
        return status


def daemon(source, *options, **popen):
    return Command("run", "--json", "--source", source, *options, **popen)


def at_desk(who="grace", size_wh=(640, 480)):
    return scene((portrait(who), 320, 250, 0.7, 0), size_wh=size_wh)


def enroll(name="Grace", who="grace"):
    with Store(paths.database()) as store:
        Recognizer(storage=store).enroll(name, portrait(who))


def configure(text):
    paths.config_file().parent.mkdir(parents=True, exist_ok=True)
    paths.config_file().write_text(text)


def seconds(iso):
    return datetime.fromisoformat(iso).timestamp()


def visits():
    return json_lines(occcam("log", "--json").stdout)


def logged_states():
    with closing(sqlite3.connect(paths.database())) as database:
        return {state for (state,) in database.execute("SELECT state FROM periods")}
