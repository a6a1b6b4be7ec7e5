"""The forms of a name: as an xml:id, and in its parts."""

import re

from anyascii import anyascii

_LETTERS = "A-Za-z_\u00c0-\u00d6\u00d8-\u00f6\u00f8-\u0131\u0391-\u03a1\u03a3-\u03ce\u0410-\u044f"


def legal_id(text: str) -> str:
    """An xml:id: the text itself if it is one already."""
    if re.fullmatch(f"[{_LETTERS}][{_LETTERS}0-9.-]*", text):
        return text
    id = re.sub(r"[^A-Za-z0-9_.-]+", "-", anyascii(text)).strip("-")
    return id if re.match("[A-Za-z_]", id) else f"id-{id}"


def split_name(label: str) -> tuple[str, str]:
    """Surname and forenames, from "Rose, Wilhelm" or "Wilhelm Rose". A single name is a surname."""
    if "," in label:
        surname, _, forename = label.partition(",")
        return surname.strip(), forename.strip()
    words = label.split()
    if len(words) < 2 or "(" in label or not words[-1][0].isupper() or words[-1].isupper():
        return label, ""
    return words[-1], " ".join(words[:-1])
