"""Validation against RELAX NG."""

import pytest

from annotations.formats.core.records import (
    FormatError,
)
from annotations.formats.tei.schema import compare_errors, load_schema
from tests.formats.tei import tei


def test_new_errors_are_told_from_old_ones(tei_all):
    before = tei('<hi odd="1">a</hi>\nb')
    introduced, there = compare_errors(
        tei_all, before, before.replace(b"\nb", b'\n<w new="1">b</w>'), "a.xml"
    )
    assert {error.line for error in there} == {1}
    assert any("new" in error.message for error in introduced)


def test_a_schema_may_not_reach_for_other_files():
    schema = (
        b'<grammar xmlns="http://relaxng.org/ns/structure/1.0"><include href="b.rng"/></grammar>'
    )
    with pytest.raises(FormatError, match="one file"):
        load_schema(schema, "a.rng")
