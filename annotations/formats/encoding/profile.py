"""The profile, its file, and filling in its tags.

A tag is a start tag whose pointers are patterns, such as `<rs type="person" ref="#{id}">`. A
pointer with a placeholder that an entry cannot fill is left out.
"""

import posixpath
import re
from collections.abc import Mapping
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct

from annotations.formats.core.entity_types import USUAL_WORDS, usual_word
from annotations.formats.core.markup import read_tag, write_tag
from annotations.formats.core.pointers import AUTHORITIES, WIKIDATA
from annotations.formats.core.records import FormatError, StartTag
from annotations.formats.encoding import elements as tei
from annotations.formats.encoding import ids
from linking.errors import DelicateError

PROFILE_FILE = "delicate-profile.json"
REGISTER_FILE = "delicate-register.xml"
"""Holds the entries of an edition that has no list of its own."""
EACH_DOCUMENT = "each document"
PLACEHOLDERS = ("id", "number", "file", "authority", *AUTHORITIES)
MAX_TYPES = 50
MAX_TYPE_LABEL = 60
MAX_LINE = 1000
MAX_PROFILE_BYTES = 2**20

_PLACEHOLDER = re.compile(r"\{([^{}]*)\}")
_Line = Annotated[str, Meta(max_length=MAX_LINE)]


class TypeEncoding(Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    label: Annotated[str, Meta(max_length=MAX_TYPE_LABEL)] = ""
    tag: _Line = ""
    list: _Line = ""
    """Where new entries go: a file, a pattern of files with {id}, or EACH_DOCUMENT."""
    ids: _Line = ""

    @property
    def uses_ids(self) -> bool:
        return names_an_id(self.tag)


class Profile(Struct, frozen=True, forbid_unknown_fields=True):
    types: Annotated[dict[str, TypeEncoding], Meta(max_length=MAX_TYPES)] = {}
    unannotated: Annotated[tuple[_Line, ...], Meta(max_length=200)] = ()
    """The kinds of part that are left out, such as `div[@type="translation"]`."""

    def of(self, type: str) -> TypeEncoding:
        return self.types.get(type, TypeEncoding())

    @property
    def has_own_ids(self) -> bool:
        """Whether the edition's names point at ids of its own."""
        return any(e.uses_ids and not is_our_register(e.list) for e in self.types.values())

    def corrected(self, corrections: Mapping[str, Any]) -> "Profile":
        types = dict(self.types)
        for type, values in corrections.get("types", {}).items():
            types[type] = msgspec.structs.replace(self.of(type), **values)
        return Profile(types, tuple(corrections.get("unannotated", self.unannotated)))


def names_an_id(pattern: str) -> bool:
    return any(placeholder in pattern for placeholder in ("{id}", "{number}", "{file}"))


def is_our_register(path: str) -> bool:
    return posixpath.basename(path) == REGISTER_FILE


def plain_tag(type: str, pointer: str = WIKIDATA + "{wikidata}") -> str:
    """How a name is written in an edition that shows no way of its own."""
    name = tei.NAME_TAGS.get(type, "name")
    typed = (("type", usual_word(type)),) if name == "name" else ()
    return write_tag(StartTag(name, (*typed, ("ref", pointer))))


def frame(tag: str) -> StartTag | None:
    """The tag with the attributes that hold pointers left empty."""
    found = read_tag(tag)
    return found and StartTag(
        found.name, tuple((n, "" if n in tei.POINTER_ATTRIBUTES else v) for n, v in found.attrs)
    )


def pointers_of(tag: StartTag) -> list[tuple[str, str]]:
    """Each pointer of a tag, with its attribute."""
    return [
        (name, token)
        for name, value in tag.attrs
        if name in tei.POINTER_ATTRIBUTES and value
        for token in ([value] if name == "key" else value.split())
    ]


def pointers_in(tag: str) -> list[tuple[str, str]]:
    return pointers_of(read_tag(tag) or StartTag(""))


def fill(pattern: str, values: Mapping[str, str]) -> str:
    """One pointer, or nothing if a value is lacking."""
    if any(name not in values for name in _PLACEHOLDER.findall(pattern)):
        return ""
    return _PLACEHOLDER.sub(lambda found: values[found[1]], pattern)


def filled(tag: str, values: Mapping[str, str]) -> list[tuple[str, str]]:
    """The pointers that a tag gives an entry, each with its attribute."""
    return [(name, token) for name, pattern in pointers_in(tag) if (token := fill(pattern, values))]


def with_pointers(tag: StartTag, pointers: list[tuple[str, str]]) -> str:
    attrs = {n: "" if n in tei.POINTER_ATTRIBUTES else value for n, value in tag.attrs}
    for name, token in pointers:
        attrs[name] = f"{attrs.get(name, '')} {token}".strip()
    return write_tag(StartTag(tag.name, tuple(attrs.items())))


def check(type: str, encoding: TypeEncoding) -> None:
    """Raises DelicateError, with the cause, if this could not be written or read back."""
    if type not in USUAL_WORDS and not re.fullmatch(r"[^\W\d_][\w-]{0,39}", type):
        raise DelicateError(f"“{type[:50]}” cannot be a type: use one word of up to 40 letters.")
    if type not in USUAL_WORDS and type != type.lower():
        raise DelicateError(f"Write the type “{type}” in lower case.")
    if encoding.tag:
        _check_tag(encoding.tag)
    path = encoding.list.replace("{id}", "id")
    if path not in ("", EACH_DOCUMENT) and (
        not path.endswith((".xml", ".tei")) or re.search(r"^/|(?:^|/)\.\.?/|[{}\\:\0]", path)
    ):
        raise DelicateError(
            f"“{encoding.list}” is neither a TEI file within the edition nor “{EACH_DOCUMENT}”."
        )
    if encoding.ids and (
        not ids.PLACEHOLDER.search(encoding.ids)
        or re.search(r"[{}\s<>&\"'\\]|\.\.", ids.PLACEHOLDER.sub("", encoding.ids))
    ):
        raise DelicateError(
            f"“{encoding.ids}” is not a pattern of ids, such as p{{0000}} or {{surname}}."
        )


def _check_tag(text: str) -> None:
    tag = read_tag(text)
    if not tag:
        raise DelicateError(f"“{text}” is not a start tag, such as {plain_tag('PER', '#{id}')}.")
    if tag.name not in tei.NAMES:
        raise DelicateError(
            f"<{tag.name}> is not read as a name. Use persName, rs, name or the like."
        )
    for name, value in tag.attrs:
        used = _PLACEHOLDER.findall(value)
        if unknown := [word for word in used if word not in PLACEHOLDERS]:
            known = ", ".join(f"{{{word}}}" for word in PLACEHOLDERS)
            raise DelicateError(f"{{{unknown[0]}}} is not one of {known}.")
        if name == "xml:id" or (":" in name and not name.startswith("xml:")) or name == "xmlns":
            raise DelicateError(f"A new name cannot be given the attribute {name}.")
        if used and name not in tei.POINTER_ATTRIBUTES:
            raise DelicateError(f"A pointer belongs in one of {', '.join(tei.POINTER_ATTRIBUTES)}.")
    if fixed := [token for _, token in pointers_of(tag) if not _PLACEHOLDER.search(token)]:
        raise DelicateError(
            f"The pointer “{fixed[0]}” would be the same on every name. Use {{id}}."
        )


def load(data: bytes, path: str) -> dict[str, Any]:
    """The values that a profile file sets."""
    if len(data) > MAX_PROFILE_BYTES:
        raise FormatError(path, f"a profile may have {MAX_PROFILE_BYTES >> 20} MB at most.")
    try:
        values = msgspec.json.decode(data.decode("utf-8-sig"))
        for type, encoding in msgspec.convert(values, Profile).types.items():
            check(type, encoding)
    except (msgspec.MsgspecError, DelicateError, UnicodeError, RecursionError) as error:
        raise FormatError(path, f"this is not an encoding profile: {error}") from None
    return dict(values)


def dump(profile: Profile) -> bytes:
    # Single quotes inside a tag need no escaping in JSON.
    types = {
        type: msgspec.structs.replace(e, tag=e.tag.replace('"', "'") if "'" not in e.tag else e.tag)
        for type, e in profile.types.items()
    }
    return msgspec.json.format(msgspec.json.encode(Profile(types, profile.unannotated))) + b"\n"
