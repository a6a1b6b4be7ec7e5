"""Made-up editions of any size."""

import io
import zipfile

from tests.support.installation import ROOT

DEMO = ROOT / "annotations" / "demo"
SENTENCE = (
    '<p>Nella lettera {n} <persName ref="#p{person}">il signor Monti</persName> scrive da '
    "<placeName>Milano</placeName> che i libri sono giunti. {rest}</p>\n"
)
REST = "Il resto della pagina parla del tempo, della salute e del prezzo della carta. " * 11


def edition(mentions: int) -> bytes:
    """A zip of copies of the demonstration's texts, with at least this many tagged names."""
    texts = [path.read_text() for path in sorted((DEMO / "texts").iterdir())]
    packed, number = io.BytesIO(), 0
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        while mentions > 0:
            text = texts[number % len(texts)].replace("</dateline>", f" ({number})</dateline>")
            archive.writestr(f"{number:06}.xml", text)
            mentions -= text.count("Name>") // 2 + text.count("<title>") - 1
            number += 1
    return packed.getvalue()


def long_file(megabytes: int) -> bytes:
    """One TEI file with a thousand paragraphs a megabyte, each with two names."""
    body = "".join(SENTENCE.format(n=n, person=n % 500, rest=REST) for n in range(1000 * megabytes))
    return f'<TEI xmlns="http://www.tei-c.org/ns/1.0"><text><body>\n{body}</body></text></TEI>'.encode()
