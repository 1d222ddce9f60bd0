"""Changes to the log that a process ended without writing, in a file beside the database.

The next transaction takes them in. Doing so twice is harmless, and the file holds no name.
"""

import json
import time
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from occcam.core.files import write_private
from occcam.core.records import Change, Period, Person, Sighting, Visit, Withdrawal


def leave(database: Path, changes: Collection[Change]) -> None:
    content = {
        "visits": [
            change._replace(person=change.person and change.person._replace(name=""))
            for change in changes
            if isinstance(change, Visit)
        ],
        "periods": [change for change in changes if isinstance(change, Period)],
        "withdrawals": [change.number for change in changes if isinstance(change, Withdrawal)],
    }
    write_private(Path(f"{database}-backlog-{time.time_ns()}"), json.dumps(content).encode())


def files(database: Path) -> list[Path]:
    return sorted(database.parent.glob(f"{database.name}-backlog-*"))


def read(paths: Iterable[Path]) -> Iterator[Change]:
    for path in paths:
        with suppress(FileNotFoundError, ValueError):  # just taken in by another, or damaged
            content = json.loads(path.read_bytes())
            for number, person, start, end, sightings in content["visits"]:
                seen = tuple(Sighting(*sighting) for sighting in sightings)
                yield Visit(number, person and Person(*person), start, end, seen)
            yield from (Period(*period) for period in content["periods"])
            yield from map(Withdrawal, content["withdrawals"])


def last_visit_number(database: Path) -> int:
    changes = read(files(database))
    return max((each.number for each in changes if not isinstance(each, Period)), default=0)


def discard(paths: Iterable[Path]) -> None:
    for path in paths:
        path.unlink(missing_ok=True)
