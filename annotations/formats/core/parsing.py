"""Bytes to characters to a tree. Nothing outside the file is ever read."""

import codecs
import html
import re
import sys
from collections.abc import Collection
from dataclasses import dataclass, field
from html.entities import html5
from xml.parsers import expat

from annotations.formats.core.markup import Element, Text
from annotations.formats.core.records import FormatError

MAX_BYTES = 100 * 2**20
MAX_DEPTH = 200
MAX_ELEMENTS = 3_000_000
MAX_ENTITIES = 5_000
MAX_EXPANSION = 2_000_000
"""Characters that entities may add beyond twice the file's own length."""

_TOO_MANY = f"there are over {MAX_ELEMENTS:,} elements. Split it."
_MARKS = (
    (codecs.BOM_UTF8, "utf-8"),
    (codecs.BOM_UTF32_LE, "utf-32-le"),
    (codecs.BOM_UTF32_BE, "utf-32-be"),
    (codecs.BOM_UTF16_LE, "utf-16-le"),
    (codecs.BOM_UTF16_BE, "utf-16-be"),
    (b"<\0", "utf-16-le"),
    (b"\0<", "utf-16-be"),
)
_DECLARED = re.compile(
    rb"""(?:\A\s*<\?xml[^>]*?encoding|<meta\b[^<>]*?charset)\s*=\s*["']?([\w.:-]+)""", re.IGNORECASE
)
_TAG = re.compile(r"""<(?:[^>"']+|"[^"]*"|'[^']*')*+>""")
_HTML_TOKEN = re.compile(
    r"""<(?:(/?)([a-zA-Z][^\s/>]*+)((?:[^>=]++|=\s*+"[^"]*+"|=\s*+'[^']*+'|=)*+)>?"""
    r"|!--.*?(?:-->|\Z)|[!?/][^>]*+>?)",
    re.DOTALL,
)
_HTML_ATTRIBUTE = re.compile(r"""([^\s=/]++)(?:\s*+=\s*+(?:"([^"]*+)"|'([^']*+)'|(\S*+)))?""")
_HTML_REFERENCE = re.compile(r"&(?:#[0-9]{1,8}|#[xX][0-9a-fA-F]{1,8}|[a-zA-Z][a-zA-Z0-9]{1,31});?")
_NO_ATTRIBUTES: dict[str, str] = {}


@dataclass(slots=True)
class SourceText:
    """A file's characters. A byte order mark stays, as the first of them."""

    path: str
    text: str
    encoding: str
    warnings: list[str] = field(default_factory=list)

    def error(self, cause: str, at: int) -> FormatError:
        return FormatError(self.path, cause, self.text.count("\n", 0, at) + 1)

    def warn(self, warning: str) -> None:
        if len(self.warnings) < 20 and warning not in self.warnings:
            self.warnings.append(warning)


# Browsers read these three labels as Windows-1252, with its five gaps filled from ISO 8859-1.
_AS_BROWSERS = "windows_1252_web"
_WINDOWS = "".join(bytes([n]).decode("cp1252", "ignore") or chr(n) for n in range(256))
_WINDOWS_BYTES = codecs.charmap_build(_WINDOWS)
_CODEC = codecs.CodecInfo(
    lambda text, errors="strict": codecs.charmap_encode(text, errors, _WINDOWS_BYTES),
    lambda data, errors="strict": codecs.charmap_decode(data, errors, _WINDOWS),
)
codecs.register(lambda name: _CODEC if name == _AS_BROWSERS else None)


def decode(data: bytes, path: str, markup: bool, is_html: bool = False) -> SourceText:
    """Read in the encoding that the file declares, or else as UTF-8."""
    if len(data) > MAX_BYTES:
        raise FormatError(path, f"the file is larger than {MAX_BYTES >> 20} MB. Split it.")
    encoding = next((name for mark, name in _MARKS if data.startswith(mark)), None)
    if not encoding:
        declared = _DECLARED.search(data[:4096]) if markup else None
        encoding = declared[1].decode() if declared else "utf-8"
        if encoding.upper().startswith("UTF-16"):
            raise FormatError(path, f"it declares {encoding}, but is not saved as that.", 1)
    try:
        if is_html and codecs.lookup(encoding).name in ("iso8859-1", "ascii", "cp1252"):
            encoding = _AS_BROWSERS
        return SourceText(path, data.decode(encoding), encoding)
    except LookupError:
        raise FormatError(path, f"the encoding “{encoding}” is unknown.", 1) from None
    except UnicodeError as error:
        line = data.count(b"\n", 0, getattr(error, "start", 0)) + 1
        cause = f"the bytes are not {encoding.upper()}. Save the file as UTF-8."
        raise FormatError(path, cause, line) from None


class _Builder:
    def __init__(self, source: SourceText) -> None:
        self.source = source
        self.document = self.open = Element(None, "", _NO_ATTRIBUTES, 0, 0)
        self.depth = self.count = 0
        # Counted first, since the tree of so many would take a minute and a gigabyte to build.
        text = source.text
        if text.count("<") - sum(map(text.count, ("</", "<!", "<?"))) > MAX_ELEMENTS:
            raise FormatError(source.path, _TOO_MANY)

    def push(self, name: str, attrs: dict[str, str], start: int, inner: int) -> Element:
        self.depth += 1
        self.count += 1
        if self.depth > MAX_DEPTH:
            raise self.source.error(f"elements are nested more than {MAX_DEPTH} deep.", start)
        if self.count > MAX_ELEMENTS:
            raise self.source.error(_TOO_MANY, start)
        self.open = Element(self.open, name, attrs or _NO_ATTRIBUTES, start, inner)
        return self.open

    def pop(self, close: int, end: int) -> None:
        self.open.close, self.open.end = close, end
        self.open = self.open.parent or self.document
        self.depth -= 1


def parse_xml(source: SourceText) -> Element:
    """The root element of a well-formed file."""
    return _XmlBuilder(source).build()


class _XmlBuilder(_Builder):
    """Expat reports every event inside an entity at the place of the reference."""

    def __init__(self, source: SourceText) -> None:
        super().__init__(source)
        self.bytes = source.text.encode(errors="surrogatepass")
        self.byte = self.char = self.entities = 0
        self.allowance = MAX_EXPANSION + 2 * len(self.bytes)
        self.literal: Text | None = None
        self.cdata = False
        self.namespace: str | None = None
        self.names: dict[str, tuple[str, str, str]] = {}
        self.attributes: dict[tuple[str, ...], dict[str, str]] = {}
        self.parser = parser = expat.ParserCreate("utf-8", " ")
        parser.namespace_prefixes = parser.specified_attributes = True
        parser.SetParamEntityParsing(expat.XML_PARAM_ENTITY_PARSING_ALWAYS)
        parser.StartElementHandler = self.start_element
        parser.EndElementHandler = self.end_element
        parser.CharacterDataHandler = self.characters
        parser.CommentHandler = parser.ProcessingInstructionHandler = self.interrupt
        parser.StartCdataSectionHandler = parser.EndCdataSectionHandler = self.toggle_cdata
        parser.EntityDeclHandler = self.declare
        parser.SkippedEntityHandler = self.undeclared
        parser.ExternalEntityRefHandler = self.external

    def build(self) -> Element:
        try:
            self.parser.Parse(self.bytes, True)
        except expat.ExpatError as error:
            cause = expat.ErrorString(error.code)
            if cause == expat.errors.XML_ERROR_TAG_MISMATCH or (
                self.depth and "no element" in cause
            ):
                line = self.source.error("", self.open.start).line
                cause = f"<{self.open.name}> of line {line} is not closed"
            raise FormatError(
                self.source.path, f"not well-formed XML: {cause}.", error.lineno
            ) from None
        finally:
            del self.parser, self.bytes
        return self.document.elements()[0]

    def interrupt(self, *_: object) -> int:
        """End the literal text in hand, and return the offset of the current event."""
        byte = self.parser.CurrentByteIndex
        if byte > self.byte:
            self.char += len(self.bytes[self.byte : byte].decode())
            self.byte = byte
        if self.literal:
            self.literal.end, self.literal = self.char, None
        return self.char

    def toggle_cdata(self) -> None:
        if self.source.text[self.interrupt()] != "&":
            self.cdata = not self.cdata

    def split(self, name: str) -> tuple[str, str, str]:
        """Namespace, local name and prefix."""
        if name not in self.names:
            parts = [*name.split(" "), ""] if " " in name else ["", name, ""]
            self.names[name] = (parts[0], parts[1], parts[2] and f"{parts[2]}:")
        return self.names[name]

    def shared_attributes(self, attrs: dict[str, str]) -> dict[str, str]:
        """Attributes by their prefixed names. Elements that have the same ones share them."""
        key = (*attrs, *attrs.values())
        if key not in self.attributes:
            if len(self.attributes) > 10_000:
                self.attributes.clear()
            names = (sys.intern(prefix + local) for _, local, prefix in map(self.split, attrs))
            self.attributes[key] = dict(zip(names, attrs.values(), strict=True))
        return self.attributes[key]

    def start_element(self, name: str, attrs: dict[str, str]) -> None:
        start, text = self.interrupt(), self.source.text
        tag = _TAG.match(text, start)
        inner = tag.end() if tag else text.index(";", start) + 1
        if attrs:
            attrs = self.shared_attributes(attrs)
        if self.entities:
            self.spend(sum(map(len, attrs.values())) + (0 if tag else 10), start)
        namespace, local, prefix = self.split(name)
        if self.namespace is None:
            self.namespace = namespace
        element = self.push(local, attrs, start, inner)
        element.prefix, element.virtual = prefix, not tag
        element.foreign = namespace != self.namespace

    def end_element(self, _: str) -> None:
        close, element, text = self.interrupt(), self.open, self.source.text
        if element.virtual or text[element.inner - 2] == "/":
            self.pop(element.inner, element.inner)
        else:
            self.pop(close, text.index(">", close) + 1)

    def characters(self, value: str) -> None:
        if self.cdata or self.bytes[self.parser.CurrentByteIndex] != ord("&"):
            if not self.literal:
                start = self.interrupt()
                self.literal = Text(self.open, start, start, cdata=self.cdata)
        else:
            start = self.interrupt()
            self.spend(len(value) + 4, start)
            Text(self.open, start, self.source.text.index(";", start) + 1, value)

    def spend(self, characters: int, at: int) -> None:
        self.allowance -= characters
        if self.allowance < 0:
            raise self.source.error("its entities expand to far more text than it holds.", at)

    def declare(self, *_: object) -> None:
        self.entities += 1
        if self.entities > MAX_ENTITIES:
            cause = f"it declares more than {MAX_ENTITIES:,} entities."
            raise FormatError(self.source.path, cause, self.parser.CurrentLineNumber)

    def undeclared(self, name: str, parameter: bool) -> None:
        """An entity of an external DTD. Most are the ISO names that HTML also knows."""
        if parameter:
            return
        if f"{name};" not in html5:
            self.source.warn(f"The entity &{name}; is declared outside the file and was not read.")
        self.characters(html5.get(f"{name};", "\ufffd"))

    def external(self, context: str | None, _: object, system: str | None, __: object) -> int:
        if context is None:
            # Reading an external DTD as empty keeps the declarations after it in force.
            self.parser.ExternalEntityParserCreate(None).Parse(b"", True)
        else:
            self.interrupt()
            self.source.warn(f"The external entity “{system}” was not read.")
        return 1


def words(text: str) -> frozenset[str]:
    return frozenset(text.split())


HTML_VOID = words("area base br col embed hr img input link meta param source track wbr")
HTML_BLOCKS = words(
    "address article aside blockquote body caption center dd details dialog div dl dt fieldset"
    " figcaption figure footer form h1 h2 h3 h4 h5 h6 head header hgroup hr html legend li main"
    " menu nav ol p pre section summary table tbody td tfoot th thead tr ul"
)
# The open elements that a start tag ends, and those past which it does not look for them.
_IMPLIED_ENDS = {
    "li": (words("li"), words("ul ol menu")),
    "dd": (words("dd dt"), words("dl")),
    "dt": (words("dd dt"), words("dl")),
    "td": (words("td th"), words("table")),
    "th": (words("td th"), words("table")),
    "tr": (words("tr"), words("table")),
    "option": (words("option"), words("select")),
    "body": (words("head"), words("")),
    "a": (words("a"), HTML_BLOCKS),
}


_RAW_TEXT = {
    name: re.compile(rf"</{name}[\s/>]", re.IGNORECASE)
    for name in ("script", "style", "title", "textarea")
}
_P = words("p")


def parse_html(source: SourceText) -> Element:
    """A nameless element that holds the page or fragment, however sloppy its tags.

    The libraries that parse HTML either keep no offsets or take most of an import's time.
    """
    return _HtmlBuilder(source).build()


class _HtmlBuilder(_Builder):
    def build(self) -> Element:
        text = self.source.text
        at = int(text.startswith("\ufeff"))
        while token := _HTML_TOKEN.search(text, at):
            start, end = token.span()
            if at < start:
                self.characters(at, start)
            slash, name, raw = token.groups()
            if end == len(text) and not text.endswith("-->" if token[0][1:4] == "!--" else ">"):
                raise self.source.error("a tag or comment is never closed.", start)
            at = end
            if slash:
                name = name.lower()
                self.end((name,), () if name in HTML_BLOCKS else HTML_BLOCKS, start, end)
            elif name:
                at = self.start(name.lower(), raw, start, end)
        self.characters(at, len(text))
        for _ in range(self.depth + 1):
            self.pop(len(text), len(text))
        return self.document

    def characters(self, start: int, end: int) -> None:
        text = self.source.text
        plain = text.find("&", start, end) < 0
        for match in () if plain else _HTML_REFERENCE.finditer(text, start, end):
            if (value := html.unescape(match[0])) != match[0]:
                Text(self.open, start, match.start())
                Text(self.open, *match.span(), value)
                start = match.end()
        Text(self.open, start, end)

    def start(self, name: str, raw: str, start: int, inner: int) -> int:
        """Open an element, and return the offset at which markup can next begin."""
        if name in _IMPLIED_ENDS:
            self.end(*_IMPLIED_ENDS[name], start, start)
        if name in HTML_BLOCKS:
            self.end(_P, HTML_BLOCKS, start, start)
        attrs: dict[str, str] = {}
        for key, double, single, bare in _HTML_ATTRIBUTE.findall(raw):
            value = double or single or bare
            attrs.setdefault(key.lower(), _unescape_attribute(value) if "&" in value else value)
        self.push(name, attrs, start, inner)
        # The slash that ends an unquoted address is part of it.
        if name in HTML_VOID or (raw.endswith("/") and not (attrs and bare.endswith("/"))):
            self.pop(inner, inner)
        elif name in _RAW_TEXT:
            if not (close := _RAW_TEXT[name].search(self.source.text, inner)):
                raise self.source.error(f"<{name}> is never closed.", start)
            self.characters(inner, close.start())
            return close.start()
        return inner

    def end(self, names: Collection[str], scope: Collection[str], close: int, end: int) -> None:
        """Close the nearest open element with one of the names, and those inside it."""
        element: Element | None = self.open
        while element and element.name not in names:
            element = None if element.name in scope else element.parent
        if element:
            while self.open is not element:
                self.pop(close, close)
            self.pop(close, end)


def _unescape_attribute(value: str) -> str:
    """In "?a=1&copy=2" there is no reference."""
    return _HTML_REFERENCE.sub(lambda m: html.unescape(m[0]) if m[0][-1] == ";" else m[0], value)
