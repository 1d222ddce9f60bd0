"""Moving and backing up: export and import."""

import os
from pathlib import Path
from typing import Annotated

import typer

from occcam.cli import output
from occcam.core import paths
from occcam.core.errors import OcccamError

app = typer.Typer()


@app.command(rich_help_panel="Upkeep")
def export(
    file: Annotated[Path, typer.Argument(help="The ZIP archive to make.")],
    force: Annotated[
        bool, typer.Option("--force", help="Replace an earlier archive of that name.")
    ] = False,
) -> None:
    """Write the gallery and the log to a file that only you can read.

    Example: occcam export occcam-backup.zip
    """
    from occcam.core.files import private_file
    from occcam.store import Store, archive

    if os.path.exists(file):  # noqa: PTH110 - Path.exists raises where the folder is closed
        if not force:
            raise OcccamError(f"{file} already exists; choose another name, or add --force")
        archive.check(file)
    with Store(paths.database()) as store, private_file(file) as draft:
        contents = archive.export(store, draft)
    output.result(f"Exported {_spell(*contents)} to {file}.")


@app.command("import", rich_help_panel="Upkeep")
def restore(file: Annotated[Path, typer.Argument(help="An archive from `occcam export`.")]) -> None:
    """Restore an exported gallery and log into an empty database.

    Example: occcam import occcam-backup.zip
    """
    from occcam.store import Store, archive

    archive.check(file)
    with Store(paths.database()) as store:
        contents = archive.restore(store, file)
    output.result(f"Imported {_spell(*contents)}.")


def _spell(people: int, visits: int) -> str:
    from occcam.report.text import counted

    return f"{counted(people, 'person', 'people')} and {counted(visits, 'visit')}"
