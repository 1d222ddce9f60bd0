"""The gallery and the log as one ZIP file, in the format of docs/formats.md."""

import io
import json
import zlib
from collections.abc import Iterable, Iterator
from contextlib import closing
from datetime import UTC, datetime
from itertools import islice
from pathlib import Path
from typing import IO, Annotated, Literal, NamedTuple, TypeVar
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile

from PIL import Image
from pydantic import AwareDatetime, BaseModel, Field, FiniteFloat, ValidationError
from sqlalchemy import Connection, insert, select

from occcam.core import names
from occcam.core.errors import OcccamError
from occcam.core.records import Period, Person, Sighting, Visit
from occcam.store import log, schema
from occcam.store.claims import Claims
from occcam.store.people import Store, read_people

VERSION = 1
LONGEST_LINE = 2**20
SIGHTINGS_A_LINE = 1000
LARGEST_PICTURE = 16 * 2**20  # bytes, and also pixels
_BATCH = 2000
_DAMAGE = (BadZipFile, zlib.error, EOFError, OSError, KeyError, ValueError, RuntimeError)

_Time = Annotated[
    AwareDatetime, Field(ge=datetime(1970, 1, 1, tzinfo=UTC), lt=datetime(9000, 1, 1, tzinfo=UTC))
]
_Number = Annotated[int, Field(ge=1, lt=10**9)]


class _Header(BaseModel):
    format: Literal["occcam"]
    version: int


class _Person(BaseModel):
    name: str
    enrolled: _Time
    picture: str


class _Sighting(BaseModel):
    time: _Time
    score: FiniteFloat
    covered: Annotated[tuple[Literal["eyes", "nose", "mouth"], ...], Field(max_length=3)]
    mask: Annotated[
        tuple[Annotated[str, Field(pattern="^[01]{1,999}$")], ...],
        Field(min_length=1, max_length=99),
    ]


class _Visit(BaseModel):
    visit: _Number
    name: str | None
    start: _Time
    end: _Time
    sightings: Annotated[list[_Sighting], Field(min_length=1, fail_fast=True)]


class _Period(BaseModel):
    state: Annotated[str, Field(pattern="^[a-z-]{1,40}$")]
    start: _Time
    end: _Time


_Line = TypeVar("_Line", bound=BaseModel)


class Contents(NamedTuple):
    people: int
    visits: int


def export(store: Store, path: Path) -> Contents:
    """Write everything as it was at one moment. Templates are a cache, and stay behind."""
    with store.reading() as connection, ZipFile(path, "w", ZIP_DEFLATED) as archive:
        archive.writestr("occcam.json", json.dumps({"format": "occcam", "version": VERSION}))
        for person_id, jpeg in connection.execute(select(schema.pictures)):
            archive.writestr(f"pictures/{person_id}.jpg", jpeg, ZIP_STORED)
        people = read_people(connection)
        numbers = log.visit_numbers(connection, log.Selection())
        visits = (v for batch in log.batches(numbers) for v in log.load_visits(connection, batch))
        _write(archive, "people.jsonl", map(_person_line, people))
        _write(archive, "visits.jsonl", (line for v in visits for line in _visit_lines(v)))
        _write(archive, "periods.jsonl", map(Period.as_json, log.read_periods(connection)))
    return Contents(len(people), len(numbers))


def restore(store: Store, path: Path) -> Contents:
    """Fill an empty database from an archive: with all of it, or with nothing."""
    check(path)
    try:
        with (
            ZipFile(path) as archive,
            closing(Claims(store.path)) as claims,
            store.changing_gallery() as connection,
        ):
            if read_people(connection) or connection.scalar(select(schema.visits.c.id).limit(1)):
                raise OcccamError(
                    f"{store.path} already has people or visits, and import needs an empty "
                    "database; stop the daemon, move that file away, and import again"
                )
            people = _restore_people(connection, archive)
            visits = _restore_visits(connection, archive, people, claims)
            periods = _read(archive, "periods.jsonl", _Period)
            while lines := list(islice(periods, _BATCH)):
                log.apply(connection, [Period(line.state, *_span(line)) for line in lines])
    except _DAMAGE as error:
        cause = error.args[-1] if error.args else "it is cut off"
        raise OcccamError(f"{path} is damaged ({cause}); export it again") from None
    return Contents(len(people), visits)


def check(path: Path) -> None:
    """Refuse a file that is no archive of a version we know."""
    try:
        with ZipFile(path) as archive:
            header = _Header.model_validate_json(_member(archive, "occcam.json").read(2**16))
    except OSError as error:
        raise OcccamError(f"cannot read {path}: {error.strerror}; check the path") from None
    except _DAMAGE:
        raise OcccamError(
            f"{path} is damaged or not an occcam archive; give a file made by `occcam export`"
        ) from None
    if header.version > VERSION:
        raise OcccamError(f"{path} comes from a newer version of occcam; upgrade occcam")


def _restore_people(connection: Connection, archive: ZipFile) -> dict[str, Person]:
    people: dict[str, Person] = {}
    pictures: set[str] = set()
    for line in _read(archive, "people.jsonl", _Person):
        try:
            name = names.clean(line.name)
        except OcccamError:
            raise ValueError(f"{line.name[:40]!a} is not a name") from None
        key, enrolled = names.key(name), line.enrolled.timestamp()
        if key in people or line.picture in pictures:
            raise ValueError(f"{name} is in it twice")
        pictures.add(line.picture)
        row = {"name": name, "key": key, "enrolled": enrolled}
        people[key] = Person(
            connection.execute(insert(schema.people), row).lastrowid, name, enrolled
        )
        picture = {"person_id": people[key].id, "jpeg": _picture(archive, line.picture)}
        connection.execute(insert(schema.pictures), picture)
    return people


def _restore_visits(
    connection: Connection, archive: ZipFile, people: dict[str, Person], claims: Claims
) -> int:
    numbers: set[int] = set()
    batch: list[Visit] = []
    weight = 0
    previous = None
    for line in _read(archive, "visits.jsonl", _Visit):
        if line.visit in numbers and previous != (line.visit, line.name, line.start):
            raise ValueError(f"visit {line.visit} is in it twice")
        numbers.add(line.visit)
        previous = line.visit, line.name, line.start
        if not claims.claim(1, line.visit):
            raise OcccamError("a running occcam is logging visits; stop it, and import again")
        batch.append(_visit(line, people))
        if (weight := weight + len(line.sightings)) >= _BATCH:
            log.apply(connection, batch)
            batch, weight = [], 0
    log.apply(connection, batch)
    return len(numbers)


def _visit(line: _Visit, people: dict[str, Person]) -> Visit:
    person = None if line.name is None else people.get(names.key(line.name))
    if line.name is not None and person is None:
        raise ValueError(f"visit {line.visit} is of somebody who is not in it")
    sightings = (Sighting(s.time.timestamp(), s.score, s.covered, s.mask) for s in line.sightings)
    return Visit(line.visit, person, *_span(line), tuple(sightings))


def _span(line: _Visit | _Period) -> tuple[float, float]:
    if line.end < line.start:
        raise ValueError(f"what starts at {line.start.isoformat()} ends before that")
    return line.start.timestamp(), line.end.timestamp()


def _picture(archive: ZipFile, name: str) -> bytes:
    jpeg = _member(archive, name).read(LARGEST_PICTURE + 1)
    try:
        with Image.open(io.BytesIO(jpeg), formats=["JPEG"]) as image:
            if max(len(jpeg), image.width * image.height) <= LARGEST_PICTURE:
                image.load()
                return jpeg
    except (OSError, Image.DecompressionBombError):
        pass
    raise ValueError(f"{name[:40]!a} is not a whole JPEG of at most 16 MiB and 16 megapixels")


def _member(archive: ZipFile, name: str) -> IO[bytes]:
    # Python unpacks the other methods with no bound on memory.
    if archive.getinfo(name).compress_type not in (ZIP_STORED, ZIP_DEFLATED):
        raise ValueError(f"{name[:40]!a} is neither stored nor deflated")
    return archive.open(name)


def _read(archive: ZipFile, name: str, shape: type[_Line]) -> Iterator[_Line]:
    with io.BufferedReader(_member(archive, name)) as file:  # type: ignore[type-var]
        for number, line in enumerate(iter(lambda: file.readline(LONGEST_LINE + 1), b""), 1):
            if len(line) > LONGEST_LINE:
                raise ValueError(f"line {number} of {name} is over {LONGEST_LINE >> 20} MiB")
            try:
                yield shape.model_validate_json(line)
            except ValidationError as error:
                fault = error.errors()[0]
                where = ", ".join([f"line {number} of {name}", *map(str, fault["loc"])])
                raise ValueError(f"{where}: {fault['msg']}") from None


def _write(archive: ZipFile, name: str, lines: Iterable[dict[str, object]]) -> None:
    with archive.open(name, "w", force_zip64=True) as file:
        for line in lines:
            file.write(json.dumps(line).encode() + b"\n")


def _visit_lines(visit: Visit) -> Iterator[dict[str, object]]:
    for first in range(0, len(visit.sightings), SIGHTINGS_A_LINE):
        yield visit._replace(sightings=visit.sightings[first : first + SIGHTINGS_A_LINE]).as_json()


def _person_line(person: Person) -> dict[str, object]:
    return {**person.as_json(), "picture": f"pictures/{person.id}.jpg"}
