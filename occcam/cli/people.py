"""The gallery: list, rename and remove."""

from contextlib import suppress
from typing import Annotated

import typer

from occcam.cli import output
from occcam.cli.options import Json, Yes
from occcam.core import names, paths
from occcam.core.errors import OcccamError

app = typer.Typer()


@app.command("list", rich_help_panel="People")
def list_people(
    as_json: Json = False,
) -> None:
    """List the enrolled people.

    Example: occcam list --json
    """
    from occcam.report.text import people_table
    from occcam.store import Store

    with Store(paths.database()) as store:
        people = sorted(store.people(), key=lambda person: names.key(person.name))
    if as_json:
        for person in people:
            output.json_line(person.as_json())
    elif people:
        for line in people_table(people):
            output.result(line)
    else:
        output.say("Nobody is enrolled yet. Start with `occcam enroll NAME`.")


@app.command(rich_help_panel="People")
def rename(
    old: Annotated[str, typer.Argument(help="The name now, in any letter case.")],
    new: Annotated[str, typer.Argument(help="The name from now on.")],
) -> None:
    """Change a person's name, in past visits too.

    Example: occcam rename Ada "Ada Lovelace"
    """
    from occcam.store import Store

    with Store(paths.database()) as store:
        old = store.person(old).name
        new = store.rename(old, new)
    output.result(f"Renamed {old} to {new}.")
    if names.key(old) != names.key(new) and _is_owner(old):
        from occcam.core import settings

        settings.change(owner=new)  # or the screen would no longer lock
        output.say(f"The `owner` in {paths.config_file()} is now {new}.")


@app.command(rich_help_panel="People")
def remove(
    name: Annotated[str, typer.Argument(help="The name, in any letter case.")],
    yes: Yes = False,
) -> None:
    """Erase a person's picture, templates and visits, for good.

    Example: occcam remove Ada
    """
    from occcam.report.text import counted
    from occcam.store import Store, log

    with Store(paths.database()) as store:
        person = store.person(name)
        visits = counted(log.count_visits(store, log.Selection(person=person)), "visit")
        output.confirm(f"Erase {person.name}'s picture, templates and {visits}?", yes=yes)
        store.remove(person)
    output.result(f"Erased {person.name} and {visits}.")
    if _is_owner(person.name):
        output.say(f"{person.name} was the `owner`: `away` cannot fire until an owner is enrolled.")


def _is_owner(name: str) -> bool:
    from occcam.core import settings

    with suppress(OcccamError):  # bad settings are for `config` and `run` to report
        return names.key(settings.load().owner or "") == names.key(name)
    return False
