"""People's names: any script, one spelling each, and only ever text."""

import unicodedata

from occcam.core.errors import OcccamError

LONGEST = 100
# Overrides and isolates would reorder the rest of a line in the terminal.
_REORDERING = {"LRE", "RLE", "LRO", "RLO", "PDF", "LRI", "RLI", "FSI", "PDI"}


def clean(name: str) -> str:
    """The name as it is stored: composed, with single spaces. Refuses what cannot be a name."""
    name = unicodedata.normalize("NFC", name.strip())
    for letter in dict.fromkeys(name):
        if (
            unicodedata.category(letter) in ("Cc", "Cs")
            or unicodedata.bidirectional(letter) in _REORDERING
        ):
            raise OcccamError(f"a name cannot hold the character {letter!a}; leave it out")
    name = " ".join(name.split())
    if len(name) > LONGEST:
        raise OcccamError(f"a name has at most {LONGEST} characters, not {len(name)}; shorten it")
    if not key(name):
        raise OcccamError("the name is empty; give one, such as Ada")
    return name


def key(name: str) -> str:
    """Equal for names that differ only in case, spacing, composition or invisible marks."""
    visible = "".join(letter for letter in name if unicodedata.category(letter) not in ("Cf", "Cs"))
    folded = unicodedata.normalize("NFKC", unicodedata.normalize("NFKD", visible).casefold())
    return " ".join(folded.replace("\N{RIGHT SINGLE QUOTATION MARK}", "'").split())
