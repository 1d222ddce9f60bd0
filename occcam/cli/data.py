"""Moving and backing up: export, import, and joining a shared database."""

from __future__ import annotations

import os
import shlex
from collections.abc import Callable, Iterable
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from occcam.cli import output
from occcam.cli.options import Yes
from occcam.core import names, paths
from occcam.core.errors import OcccamError

if TYPE_CHECKING:
    from occcam.recognizer import Recognizer
    from occcam.store import Store

app = typer.Typer()

Identities = Annotated[
    list[str] | None,
    typer.Option(
        "--as",
        metavar="THERE=HERE",
        help="Settle a clash: THERE is the enrolled person HERE, or a new one of that name.",
    ),
]


@app.command(rich_help_panel="Upkeep")
def export(
    file: Annotated[Path, typer.Argument(help="The ZIP archive to make.")],
    gallery: Annotated[
        bool, typer.Option("--gallery", help="Only the people and their pictures, with no log.")
    ] = False,
    force: Annotated[
        bool, typer.Option("--force", help="Replace an earlier archive of that name.")
    ] = False,
) -> None:
    """Write the gallery and the log to a file that only you can read.

    Example: occcam export occcam-backup.zip
    """
    from occcam.core.files import private_file
    from occcam.store import archive, open_store

    if os.path.exists(file):  # noqa: PTH110 - Path.exists raises where the folder is closed
        if not force:
            raise OcccamError(f"{file} already exists; choose another name, or add --force")
        archive.check(file)
    with open_store() as store, private_file(file) as draft:
        contents = archive.export(store, draft, gallery_only=gallery)
    output.result(f"Exported {_spell(*contents)} to {file}.")


@app.command("import", rich_help_panel="Upkeep")
def restore(
    file: Annotated[Path, typer.Argument(help="An archive from `occcam export`, or a database.")],
    merge: Annotated[
        bool, typer.Option("--merge", help="Add to the people and visits that are here.")
    ] = False,
    identities: Identities = None,
    station: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="Where a log that names no station was made."),
    ] = None,
) -> None:
    """Restore a gallery and a log, or add them to yours. The daemon may go on running.

    Example: occcam import --merge occcam-backup.zip
    """
    from occcam.store import importing, open_store

    importing.check(file)
    with open_store() as store:
        _import(store, file, merge=merge, identities=identities, station=station)


@app.command(rich_help_panel="Upkeep")
def join(identities: Identities = None, yes: Yes = False) -> None:
    """Move this machine's own people and log into the shared database.

    Example: occcam join
    """
    from occcam.store import Store, open_store

    own = paths.database()
    with open_store() as store:
        if not store.shared:
            raise OcccamError(f"there is nothing to join; set `database` in {paths.config_file()}")
        if not own.exists():
            output.say(f"This machine uses {store.label}, and has no database of its own.")
            return
        Store(own, store.station).close()  # takes in any backlog
        if Path(f"{own}-wal").exists():  # the last to close it deletes its journal
            raise OcccamError(
                f"{own} is still in use; restart the daemon, as with "
                "`systemctl --user restart occcam`, and join again"
            )
        output.confirm(f"Send its faces and log to {store.label}, and delete {own}?", yes=yes)
        _import(store, own, merge=True, identities=identities, station=None)
    for path in (own, own.with_suffix(".lock"), own.with_suffix(".reserve")):
        path.unlink(missing_ok=True)


def _import(
    store: Store, file: Path, *, merge: bool, identities: list[str] | None, station: str | None
) -> None:
    from occcam.store import importing

    try:
        contents = importing.restore(
            store,
            file,
            doubles=_doubles(store) if merge else None,
            identities=dict(map(_identity, identities or ())),
            station=station and names.clean(station),
        )
    except importing.NotEmpty as error:
        raise OcccamError(
            f"{error}; import needs an empty database, or --merge to add to this one"
        ) from None
    except importing.Clashes as error:
        for line in _clash_lines(error.pairs):
            output.say(line)
        raise OcccamError(f"{error}; run it again with one --as for each") from None
    output.result(f"Imported {_spell(*contents)}.")


def _doubles(store: Store) -> Callable[[bytes], list[str]]:
    """Restoring a backup compares no faces, so the models load only when they are asked."""

    @cache
    def recognizer() -> Recognizer:
        from occcam.recognizer import Recognizer

        loaded = Recognizer(storage=store)
        loaded.gallery.refresh()
        return loaded

    return lambda jpeg: recognizer().gallery.doubles(jpeg)


def _identity(text: str) -> tuple[str, str]:
    """A name that holds `=` has it doubled."""
    there, *here = (part.replace("\0", "=") for part in text.replace("==", "\0").split("="))
    if len(here) != 1:
        raise typer.BadParameter('write --as like "Ada=Ada Lovelace", with any = in a name doubled')
    return there, here[0]


def _clash_lines(pairs: Iterable[tuple[str, str]]) -> Iterable[str]:
    def option(*pair: str) -> str:
        return "--as " + shlex.quote("=".join(name.replace("=", "==") for name in pair))

    for there, here in pairs:
        if names.key(there) == names.key(here):
            yield f"{there}: that name is enrolled, but not with this face."
            yield f"  One person: {option(there, here)}   Two: {option(there, f'{there} 2')}"
        else:
            yield f"{there}: this face is enrolled as {here}."
            yield f"  One person: {option(there, here)}   Two: {option(there, there)}"


def _spell(people: int, visits: int) -> str:
    from occcam.report.text import counted

    return f"{counted(people, 'person', 'people')} and {counted(visits, 'visit')}"
