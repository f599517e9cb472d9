from unicodedata import normalize

import pytest
from hypothesis import given
from hypothesis import strategies as st

from earlab.core.names import Spellings, clean_name, name_key, same_name


@pytest.mark.parametrize(
    "other",
    ["Rene\u0301 4", "René\u00a04", " René  4\t", "RENÉ 4", "\ufeffRené\u200b 4", "René \uff14"],
)
def test_names_that_a_reader_cannot_tell_apart_are_one(other):
    assert same_name("René 4", other)


@pytest.mark.parametrize("other", ["Rene 4", "René 04", "René4", "René-4"])
def test_accents_digits_and_punctuation_count(other):
    assert not same_name("René 4", other)


@given(st.text())
def test_a_name_is_itself_in_any_form(name):
    assert clean_name(clean_name(name)) == clean_name(name)
    assert name_key(normalize("NFD", name)) == name_key(clean_name(name)) == name_key(name)


def test_stored_look_alikes_each_stay_reachable():
    names = Spellings(["Case A", "case a"])
    assert [names.find(each) for each in ("case a", "CASE A", "Case B")] == [
        "case a",
        "Case A",
        None,
    ]
