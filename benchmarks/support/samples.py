"""An edition of any size, made of copies of the demonstration's texts."""

import io
import zipfile

from benchmarks.support.installation import ROOT

DEMO = ROOT / "annotations" / "demo"


def edition(mentions: int) -> bytes:
    """A zip of TEI files with at least this many tagged names."""
    texts = [path.read_text() for path in sorted((DEMO / "texts").iterdir())]
    packed, number = io.BytesIO(), 0
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        while mentions > 0:
            text = texts[number % len(texts)].replace("</dateline>", f" ({number})</dateline>")
            archive.writestr(f"{number:06}.xml", text)
            mentions -= text.count("Name>") // 2 + text.count("<title>") - 1
            number += 1
    return packed.getvalue()
