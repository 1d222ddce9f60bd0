"""`kill -9` at 100 random moments leaves a sound database with all that was acknowledged."""

import os
import random
import signal
import subprocess
import sys
import time
from itertools import count
from pathlib import Path

from occcam.core.records import Sighting, Visit
from occcam.store import LogWriter, Store, archive, changes, importing, log

VISITS = 3000


def visit(number):
    return Visit(number, None, 0, 9, tuple(Sighting(at, 0, (), ("01",)) for at in range(3)))


def enrol(store, acknowledge):
    while True:
        name = os.urandom(8).hex()
        store.add_person(name, name.encode() * 3000, {"model": name.encode()})
        acknowledge(name)


def keep_log(store, acknowledge):
    while True:
        with LogWriter(store) as writer:
            writer.write([visit(number := writer.next_visit())])
        acknowledge(number)


def killed(path, work, after):
    """Fork, which spares 100 start-ups, and return what the child acknowledged."""
    reader, writer = os.pipe()
    if not (child := os.fork()):
        try:
            with Store(path) as store:
                work(store, lambda what: os.write(writer, f"{what}\n".encode()))
                signal.pause()
        finally:
            os._exit(1)
    os.close(writer)
    time.sleep(after)
    os.kill(child, signal.SIGKILL)
    assert os.waitpid(child, 0)[1] == signal.SIGKILL
    with os.fdopen(reader) as lines:
        return lines.read().split()


def check(path):
    with Store(path) as store:
        with store.reading() as connection:
            assert connection.exec_driver_sql("PRAGMA integrity_check").scalar() == "ok"
            assert not connection.exec_driver_sql("PRAGMA foreign_key_check").all()
        people, templates = store.people(), dict(store.templates("model"))
        for person in people[-3:]:
            assert store.picture(person.id) == templates[person.id] * 3000
        visits = list(log.read_visits(store, log.Selection()))
    assert [each[:5] for each in visits] == [visit(each.number)[:5] for each in visits]
    return {person.name for person in people} | {str(each.number) for each in visits}


def main(folder):
    chance, backup = random.Random(0), folder / "backup.zip"
    with Store(folder / "source.db") as store:
        with store.writing() as connection:
            changes.apply(connection, map(visit, range(1, VISITS + 1)))
        archive.export(store, backup)
    started = time.monotonic()
    with Store(folder / "timed.db") as store:
        importing.restore(store, backup)
    import_takes = time.monotonic() - started

    acknowledged = set()
    for kills in count(1):
        work = chance.choice([enrol, keep_log])
        acknowledged.update(killed(folder / "busy.db", work, chance.uniform(0, 0.08)))
        assert acknowledged <= check(folder / "busy.db")
        if kills >= 70 and len(acknowledged) >= 20:
            break
    for number in range(30):
        path = folder / f"{number}.db"
        done = killed(
            path,
            lambda store, acknowledge: acknowledge(importing.restore(store, backup).visits),
            chance.uniform(0, 1.5 * import_takes),
        )
        assert len(check(path)) in ((VISITS,) if done else (0, VISITS))


def test_kill(home):
    # In a process of its own, since pytest's may have threads, which a fork would lose.
    subprocess.run([sys.executable, __file__, home], check=True, timeout=600)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
