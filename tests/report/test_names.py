import unicodedata

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from occcam.core import names
from occcam.core.errors import OcccamError


@pytest.mark.parametrize(
    "name",
    ["Zoë", "李明", "O'Brien", "=1+1", "../x", "علی\u200cقلی", "प्रिया", "👩\u200d🚀", "x" * 100],
)
def test_a_name_is_kept_as_written(name):
    assert names.clean(f" {unicodedata.normalize('NFD', name)}\n") == name


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("Zoë", "ZOE\u0308"),
        ("Strauß", "STRAUSS"),
        ("Οδυσσευς", "ΟΔΥΣΣΕΥΣ"),
        ("O'Brien", "o\u2019brien"),
        ("Ada L", "\ufeffAda\u00a0 L"),
        ("Ada", "\uff21da"),
    ],
)
def test_spellings_of_one_name(one, other):
    assert names.key(one) == names.key(other)


def test_accents_tell_names_apart():
    assert names.key("Zoe") != names.key("Zoë")


@pytest.mark.parametrize(
    "name",
    [
        "",
        " ",
        "\u200b",
        "a\nb",
        "a\x1b[2J",
        "a\u202eb",
        "a\udcff",
        "x" * 101,
        "a" + " " * 200 + "\0",
    ],
)
def test_what_is_no_name(name):
    with pytest.raises(OcccamError):
        names.clean(name)


@settings(max_examples=300)
@given(st.text())
def test_a_clean_name_stays_clean_and_is_found_as_typed(text):
    try:
        name = names.clean(text)
    except OcccamError:
        return
    assert names.clean(name) == name
    assert names.key(name) == names.key(text) == names.key(unicodedata.normalize("NFD", text))


@pytest.mark.parametrize(
    ("name", "shown"),
    [
        ("unknown", '"unknown"'),
        ("(Stranger)", '"(Stranger)"'),
        ("a\u200b stranger", '"a\u200b stranger"'),
        ('"unknown"', '""unknown""'),
        ("Ada\uffff", "Ada\\uffff"),
        ("\U0001fffe", "\\U0001fffe"),
    ],
)
def test_a_misleading_name_is_refused_when_new_and_told_apart_when_stored(name, shown):
    with pytest.raises(OcccamError):
        names.clean_new(name)
    assert names.shown(names.clean(name)) == shown


@pytest.mark.parametrize("name", ["Zoë", "Unknown Soldier", "Stranger 2", "李明", "?"])
def test_other_names_are_shown_as_they_are(name):
    assert names.shown(names.clean_new(name)) == name
