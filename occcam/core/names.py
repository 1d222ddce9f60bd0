"""People's names: any script, one spelling each, and only ever text."""

import difflib
import re
import unicodedata
from collections.abc import Iterable

from occcam.core.errors import OcccamError

LONGEST = 100
# Overrides and isolates would reorder the rest of a line in the terminal.
_REORDERING = {"LRE", "RLE", "LRO", "RLO", "PDF", "LRI", "RLI", "FSI", "PDI"}
# What occcam prints where there is no name.
_PLACEHOLDERS = {
    *("unknown", "unclear", "scenery", "nobody", "nobody seen", "no face"),
    *("stranger", "a stranger", "the stranger", "strangers"),
}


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


def clean_new(name: str) -> str:
    """As `clean`, for a name that nobody has yet. It must be one that `shown` leaves as it is."""
    name = clean(name)
    if letter := next(filter(_is_noncharacter, name), None):
        raise OcccamError(f"a name cannot hold the character {letter!a}; leave it out")
    if _is_placeholder(name):
        raise OcccamError(f"{name!r} would read as a face with no name; choose another name")
    return name


def shown(name: str) -> str:
    """A name for people to read: in quotes if it would pass for a face with no name.

    Unicode's noncharacters, such as U+FFFF, are spelt out, since no SVG may hold them.
    """
    if not name.isascii():
        name = "".join(ascii(each)[1:-1] if _is_noncharacter(each) else each for each in name)
    return f'"{name}"' if _is_placeholder(name) else name


def key(name: str) -> str:
    """Equal for names that differ only in case, spacing, composition or invisible marks."""
    visible = "".join(letter for letter in name if unicodedata.category(letter) not in ("Cf", "Cs"))
    folded = unicodedata.normalize("NFKC", unicodedata.normalize("NFKD", visible).casefold())
    return " ".join(folded.replace("\N{RIGHT SINGLE QUOTATION MARK}", "'").split())


def alphabetical(name: str) -> tuple[str, str]:
    """A sorting key that puts Émile among the Es."""
    letters = unicodedata.normalize("NFD", key(name))
    return "".join(each for each in letters if not unicodedata.combining(each)), name


def suggestion(typed: str, choices: Iterable[str]) -> str | None:
    """Whom a name that nobody has may mean, as a part of theirs or as a slip."""
    known, wanted = {key(name): name for name in choices}, key(typed)
    words = set(wanted.split())
    close = (
        [each for each in known if words <= set(each.split())]
        or [each for each in known if wanted in each or set(each.split()) <= words]
        or difflib.get_close_matches(wanted, known)
    )
    if not close:
        return None
    others = f" or one of {len(close) - 3} more" if len(close) > 3 else ""
    return f"did you mean {' or '.join(known[each] for each in close[:3])}{others}?"


def _is_placeholder(name: str) -> bool:
    return re.sub(r"^[\W_]+|[\W_]+$", "", key(name)) in _PLACEHOLDERS


def _is_noncharacter(letter: str) -> bool:
    return ord(letter) & 0xFFFE == 0xFFFE or 0xFDD0 <= ord(letter) <= 0xFDEF
