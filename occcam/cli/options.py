"""Options that several commands take."""

from typing import Annotated, Any

import typer


def flag(*spellings: str, help: str) -> Any:
    """An option that takes no value. Typer's help would otherwise show it as taking a `<bool>`."""
    return typer.Option(*spellings, help=help, metavar="")


Source = Annotated[
    str | None,
    typer.Option(
        "--source",
        metavar="SOURCE",
        help="A camera's number or path, a video file or a URL. By default, your camera.",
    ),
]
Json = Annotated[bool, flag("--json", help="Print JSON, one object a line.")]
Yes = Annotated[bool, flag("--yes", "-y", help="Do not ask.")]
