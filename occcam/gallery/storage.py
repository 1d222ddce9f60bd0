"""Where a gallery's people are kept: in the database, or only in memory."""

import itertools
import time
from collections.abc import Iterable
from typing import Protocol

from occcam.core import names
from occcam.core.errors import NameTaken
from occcam.core.records import Person


class Storage(Protocol):
    """What a gallery needs of `store.Store`, which documents each method."""

    def people(self) -> list[Person]: ...
    def person(self, name: str) -> Person: ...
    def check_name(self, name: str, *, replace: bool) -> str: ...
    def add_person(
        self, name: str, picture: bytes, templates: dict[str, bytes], *, replace: bool = False
    ) -> object: ...
    def picture(self, person_id: int) -> bytes: ...
    def templates(self, model_hash: str) -> Iterable[tuple[int, bytes]]: ...
    def cache_templates(self, model_hash: str, templates: dict[int, bytes]) -> None: ...
    def gallery_version(self) -> int: ...


class MemoryStorage:
    """For one gallery, which holds the templates itself and so needs no cache of them."""

    def __init__(self) -> None:
        self._people: dict[str, Person] = {}
        self._pictures: dict[int, bytes] = {}
        self._ids = itertools.count(1)

    def people(self) -> list[Person]:
        return list(self._people.values())

    def person(self, name: str) -> Person:
        return self._people[names.key(name)]

    def check_name(self, name: str, *, replace: bool) -> str:
        if not (namesake := self._people.get(names.key(name))):
            return names.clean_new(name)
        if not replace:
            raise NameTaken(namesake.name)
        return namesake.name

    def add_person(
        self, name: str, picture: bytes, templates: dict[str, bytes], *, replace: bool = False
    ) -> None:
        namesake = self._people.get(names.key(name))
        person = Person(namesake.id if namesake else next(self._ids), name, time.time())
        self._people[names.key(name)], self._pictures[person.id] = person, picture

    def picture(self, person_id: int) -> bytes:
        return self._pictures[person_id]

    def templates(self, model_hash: str) -> Iterable[tuple[int, bytes]]:
        return ()

    def cache_templates(self, model_hash: str, templates: dict[int, bytes]) -> None:
        pass

    def gallery_version(self) -> int:
        return 0
