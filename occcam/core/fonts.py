"""Finding a font that can draw a name in any script."""

import shutil
import subprocess
from functools import lru_cache
from importlib.metadata import distribution
from pathlib import Path

_BUNDLED = "matplotlib/mpl-data/fonts/ttf/DejaVuSans.ttf"


def font_for(text: str) -> Path:
    """The font file with the most of the text's characters: DejaVu Sans where that will do."""
    return _font_with(frozenset(letter for letter in text if not letter.isascii()))


@lru_cache(maxsize=1024)
def _font_with(letters: frozenset[str]) -> Path:
    if letters and shutil.which("fc-match"):
        charset = " ".join(f"{ord(letter):x}" for letter in letters)
        pattern = f"DejaVu Sans:scalable=true:color=false:charset=20-7e {charset}"
        command = ["fc-match", "--format=%{file}", pattern]
        if found := subprocess.run(command, capture_output=True, text=True).stdout:
            return Path(found)
    return Path(str(distribution("matplotlib").locate_file(_BUNDLED)))
