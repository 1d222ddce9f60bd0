"""A small picture in the terminal, for where there is no display."""

import cv2
from rich.console import Console
from rich.text import Text

from occcam.core.results import Pixels

_COLUMNS = 40


def show_in_terminal(square: Pixels) -> None:
    """On standard error, two pixels to a character, if that is a terminal with enough colours."""
    console = Console(stderr=True)
    if console.color_system not in ("256", "truecolor") or console.options.ascii_only:
        return
    side = min(_COLUMNS, console.width) // 2 * 2
    small = cv2.resize(square, (side, side), interpolation=cv2.INTER_AREA)[..., ::-1]
    for upper, lower in zip(small[::2], small[1::2], strict=True):
        styles = (
            f"#{bytes(a).hex()} on #{bytes(b).hex()}" for a, b in zip(upper, lower, strict=True)
        )
        console.print(Text.assemble(*(("▀", style) for style in styles)))
