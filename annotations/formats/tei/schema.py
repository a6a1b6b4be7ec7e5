"""A file's errors against a RELAX NG schema, and which of them an export introduced."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

from lxml import etree

from annotations.formats.core.parsing import decode, parse_xml
from annotations.formats.core.records import FormatError

Schema = etree.RelaxNG
MAX_SCHEMA_BYTES = 10 * 2**20
_RNG = "{http://relaxng.org/ns/structure/1.0}"


@dataclass(frozen=True, slots=True)
class SchemaError:
    line: int
    message: str


class _Nothing(etree.Resolver):
    """Reads every external DTD and entity as empty."""

    def resolve(self, url: str | None, id: str | None, context: Any, /) -> Any:
        return self.resolve_string("", context)


def _tree(data: bytes, path: str) -> etree._Element:
    source = decode(data, path, markup=True)
    parse_xml(source)  # applies our limits, and reports a broken file as every reader does
    # `recover` lets through the entities of an external DTD, which are unknown here.
    parser = etree.XMLParser(
        encoding="utf-8", resolve_entities=True, collect_ids=False, recover=True, huge_tree=True
    )
    parser.resolvers.add(_Nothing())
    root = etree.fromstring(source.text.encode(), parser)
    # libxml2 leaves the elements that come out of an entity in no namespace.
    for element in list(root.iter("{}*")):
        if namespace := element.nsmap.get(None):
            element.tag = f"{{{namespace}}}{element.tag!s}"
    return root


def check_schema(data: bytes, path: str) -> etree._Element:
    """The quick part of loading a schema, for the moment at which it is uploaded."""
    if len(data) > MAX_SCHEMA_BYTES:
        raise FormatError(path, f"a schema may have {MAX_SCHEMA_BYTES >> 20} MB at most.")
    root = _tree(data, path)
    if not str(root.tag).startswith(_RNG):
        raise FormatError(path, "this is not a RELAX NG schema in XML syntax (.rng).")
    if (outside := next(root.iter(f"{_RNG}include", f"{_RNG}externalRef"), None)) is not None:
        cause = f"it needs the file “{outside.get('href')}”. Give a schema that is one file."
        raise FormatError(path, cause, outside.sourceline)
    return root


def load_schema(data: bytes, path: str) -> Schema:
    try:
        return etree.RelaxNG(check_schema(data, path))
    except etree.RelaxNGParseError as error:
        raise FormatError(path, f"the schema is not valid: {error}") from None


def schema_errors(schema: Schema, data: bytes, path: str) -> list[SchemaError]:
    schema.validate(_tree(data, path))
    return list(dict.fromkeys(SchemaError(e.line, e.message) for e in schema.error_log))


def compare_errors(
    schema: Schema, before: bytes, after: bytes, path: str
) -> tuple[list[SchemaError], list[SchemaError]]:
    """The errors of an exported file: those that it introduced, and those of its source."""
    errors = schema_errors(schema, after, path)
    if before == after or not errors:
        return [], errors
    # Lines shift where a register gains identifiers, so errors are matched by their words.
    old = schema_errors(schema, before, path)
    known, unmoved = Counter(error.message for error in old), set(old)
    introduced: list[SchemaError] = []
    there: list[SchemaError] = []
    for error in sorted(errors, key=lambda error: error not in unmoved):
        (there if known[error.message] > 0 else introduced).append(error)
        known[error.message] -= 1
    return introduced, sorted(there, key=lambda error: error.line)
