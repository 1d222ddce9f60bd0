"""Changes to the log that a process ended without writing, in a file beside the database.

The next transaction takes them in. Doing so twice is harmless, and the file holds no name.
"""

import json
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from occcam.core.errors import OcccamError
from occcam.core.files import write_private
from occcam.core.records import Alert, Change, Period, Person, Sighting, Visit, Withdrawal
from occcam.store.sqlite import disk

_MEMBERS = {Visit: "visits", Period: "periods", Withdrawal: "withdrawals", Alert: "alerts"}
_SLACK_BYTES = 2**14  # for the file's last block, and the folder in which it is drafted


def encode(changes: Iterable[Change]) -> str:
    """As JSON. A station's outbox holds the same."""
    content = defaultdict(list)
    for change in changes:
        content[_MEMBERS[type(change)]].append(change)
    return json.dumps(content)


def decode(text: str | bytes) -> Iterator[Change]:
    content = json.loads(text)
    for number, person, start, end, sightings, *rest in content.get("visits", ()):
        seen = tuple(Sighting(*sighting) for sighting in sightings)
        yield Visit(number, person and Person(*person), start, end, seen, *rest)
    yield from (Period(*fields) for fields in content.get("periods", ()))
    yield from (Alert(*fields) for fields in content.get("alerts", ()))
    for fields in content.get("withdrawals", ()):
        yield Withdrawal(fields) if isinstance(fields, int) else Withdrawal(*fields)  # format 1


def leave(database: Path, changes: Iterable[Change]) -> None:
    """Write a new backlog file, from the reserve if the disk is full."""
    content = encode(map(_nameless, changes)).encode()
    path = Path(f"{database}-backlog-{time.time_ns()}")
    try:
        write_private(path, content)
    except OcccamError:
        disk.release_reserve(database, len(content) + _SLACK_BYTES)
        write_private(path, content)


def files(database: Path) -> list[Path]:
    return sorted(database.parent.glob(f"{database.name}-backlog-*"))


def read(paths: Iterable[Path], station: str) -> Iterator[Change]:
    """The changes in these files. Those of format 1 name no station, and get this one."""
    for path in paths:
        with suppress(FileNotFoundError, ValueError):  # just taken in by another, or damaged
            for change in decode(path.read_bytes()):
                if not isinstance(change, Withdrawal) and not change.station:
                    change = change._replace(station=station)
                yield change


def discard(paths: Iterable[Path]) -> None:
    for path in paths:
        path.unlink(missing_ok=True)


def _nameless(change: Change) -> Change:
    if isinstance(change, Visit) and change.person:
        return change._replace(person=change.person._replace(name=""))
    return change
