"""The commands in the test's own process, which spares half a second each."""

from subprocess import CompletedProcess

from typer.testing import CliRunner

from occcam.cli.commands import app
from occcam.core.errors import OcccamError


def command(*arguments, status=0, input=None):
    """As `support.occcam`, for where it does not matter that the command is a process."""
    done = CliRunner().invoke(app, list(map(str, arguments)), input=input)
    stderr = done.stderr
    if isinstance(done.exception, OcccamError):
        stderr += f"occcam: {done.exception}\n"
    elif not isinstance(done.exception, SystemExit | None):
        raise done.exception
    assert done.exit_code == status, stderr
    return CompletedProcess(arguments, status, done.stdout, stderr)
