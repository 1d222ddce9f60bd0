"""All the commands. Each imports what it needs late, so that quick ones stay quick."""

import errno
import os
import sys

import typer

from occcam.cli import (
    daemon,
    data,
    enroll,
    history,
    identify,
    live,
    models,
    output,
    people,
    setup,
    system,
)
from occcam.core.errors import OcccamError

app = typer.Typer(
    help="Recognise people from one picture each, even in sunglasses, a scarf or a mask.",
    no_args_is_help=True,
    pretty_exceptions_enable=False,
)
app.callback()(system.options)
for module in (setup, enroll, people, live, identify, daemon, history, data, system, models):
    app.add_typer(module.app)


def invoke() -> None:
    """Run the command that was asked for, and put any failure into one line."""
    output.prepare()
    try:
        try:
            app()
        finally:
            print(end="", flush=True)
    except OcccamError as error:
        output.complain(error)
        sys.exit(1)
    except OSError as error:
        if error.errno != errno.EPIPE:  # whoever read the output has had enough
            output.complain(f"{error.filename or 'input or output failed'}: {error.strerror}")
        os._exit(1)  # Python would try the unwritten output once more
