"""Manifests: the CSV files that list pictures for training and measuring."""

import csv
import io
import itertools
import re
import unicodedata
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from occcam.core import names
from occcam.core.errors import OcccamError

MAX_CHARACTERS = 50_000_000
MAX_PICTURES = 500_000
_REQUIRED = ("path", "person", "condition")
_TITLE_LINES = 50
_SHARE = r"(\d{0,3}[.,]?\d{1,20})\s?(%?)"
_BAND = re.compile(rf"{_SHARE}\s*[-\N{{EN DASH}}]\s*{_SHARE}")


class Entry(NamedTuple):
    path: Path
    person: str
    condition: str
    """In lower case. "enroll" marks a gallery picture."""
    covered: tuple[float, float] | None = None
    """The hidden band's top and bottom, as shares of the aligned face's height."""
    group: str = ""
    """The columns `group` and `sex`, joined. A group's people are each other's hard strangers."""


def read_manifest(path: Path) -> list[Entry]:
    """The manifest's rows in order, with relative paths taken from the manifest's folder."""
    try:
        with path.open(encoding="utf-8-sig") as file:
            text = file.read(MAX_CHARACTERS + 1)
        if len(text) > MAX_CHARACTERS or text.count("\n") > MAX_PICTURES + _TITLE_LINES:
            raise ValueError(f"it is over 50 MB or {MAX_PICTURES:,} rows; split it")
        entries = [_entry(line, cells, path.parent) for line, cells in _rows(text)]
        if not entries:
            raise ValueError("it lists no pictures; add a row for each below the header")
    except UnicodeDecodeError:
        raise OcccamError(f"{path}: it is not UTF-8 text; save it as CSV UTF-8") from None
    except OSError as error:
        raise OcccamError(f"{path}: {error.strerror}; give the path of a CSV manifest") from None
    except ValueError as error:
        raise OcccamError(f"{path}: {error}") from None
    first: dict[str, str] = {}
    return [
        entry._replace(person=first.setdefault(names.key(entry.person), entry.person))
        for entry in entries
    ]


def held_out(entry: Entry) -> bool:
    """A fixed fifth of the people with a `group` are never trained on, so that they can test."""
    return bool(entry.group) and zlib.crc32(entry.person.encode()) % 5 == 0


def _header(text: str) -> tuple[int, str, list[str]]:
    """The header's line number, separator and column names. A title may stand above it."""
    for number, line in enumerate(text.split("\n", _TITLE_LINES)[:_TITLE_LINES], 1):
        for separator in ",;\t|":
            columns = [name.strip().strip('"').strip().lower() for name in line.split(separator)]
            if not set(_REQUIRED) <= set(columns):
                continue
            for name in (*_REQUIRED, "covered", "group", "sex"):
                if columns.count(name) > 1:
                    raise ValueError(f"line {number} has two columns named {name}; remove one")
            return number, separator, columns
    raise ValueError("no line names the columns path, person and condition; add that header")


def _rows(text: str) -> Iterator[tuple[int, dict[str, str]]]:
    header_line, separator, columns = _header(text)
    lines = itertools.islice(io.StringIO(text), header_line, None)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    end = header_line
    try:
        for row in reader:
            cells = [cell.strip() for cell in row]
            named = dict(zip(columns, cells, strict=False))
            line, end = end + 1, header_line + reader.line_num
            if any("\n" in named.get(name, "") for name in _REQUIRED):
                raise ValueError(f"line {line} has an unclosed quote; close it")
            if any(cells[len(columns) :]):
                raise ValueError(
                    f"line {line} has more cells than the header; "
                    f"put a cell that holds {separator!r} in double quotes"
                )
            # Joined manifests repeat their header.
            if any(cells) and [cell.lower() for cell in cells] != columns:
                yield line, named
    except csv.Error as error:
        raise ValueError(f"line {end + 1}: {error}; check its quotes") from None


def _entry(line: int, cells: dict[str, str], folder: Path) -> Entry:
    for name in _REQUIRED:
        if not cells.get(name):
            raise ValueError(f"line {line} has no {name}; fill it in, or remove the row")
    condition = _label(cells["condition"]).lower().rstrip(".")
    return Entry(
        folder / cells["path"].replace("\\", "/"),
        _label(cells["person"]),
        "enroll" if condition == "enrol" else condition,
        _band(line, cells["covered"]) if cells.get("covered") else None,
        _label(f"{cells.get('group', '')} {cells.get('sex', '')}").lower(),
    )


def _label(text: str) -> str:
    """One spelling for labels that look alike, so that a person is not split in two."""
    return " ".join(unicodedata.normalize("NFKC", text).split())


def _band(line: int, text: str) -> tuple[float, float]:
    if match := _BAND.fullmatch(text):
        scale = 100 if match[4] else 1
        top, bottom = (float(match[group].replace(",", ".")) / scale for group in (1, 3))
        if top < bottom <= 1:
            return top, bottom
    raise ValueError(
        f"line {line} has covered = {text[:40]!r}; give the top and bottom of the hidden band "
        "as shares of the face's height, such as 0.23-0.51"
    )
