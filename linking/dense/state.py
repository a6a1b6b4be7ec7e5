"""Which encoder a knowledge base uses and how far its vectors are. Safe for the web process."""

import hashlib
import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from linking.errors import DelicateError
from linking.files import replacing
from linking.kb import KnowledgeBase

FORMAT = 1
DEFAULT = "default"
PROGRESS = "progress.json"


@dataclass(frozen=True, slots=True)
class VectorState:
    encoder: str
    identity: str
    """Changes with the encoder's weights; empty until it has been used on this knowledge base."""
    done: int
    total: int
    finished: bool


def write_note(path: Path, **values: object) -> None:
    with replacing(path) as draft:
        draft.write_text(json.dumps({"format": FORMAT, **values}), encoding="utf-8")


def read_note(path: Path) -> dict[str, Any]:
    if not path.exists():
        return {}
    try:
        note = json.loads(path.read_bytes())
    except ValueError as error:
        raise DelicateError(f"{path} is damaged. Delete it and build the vectors again.") from error
    if note.pop("format", None) != FORMAT:
        raise DelicateError(f"{path} was written by another version of DELICATE.")
    return note


def chosen_encoder(kb_dir: Path, setting: str = "") -> str:
    """The setting if there is one, then the knowledge base's own choice, then the default."""
    return setting or read_note(kb_dir / "encoder.json").get("encoder", DEFAULT)


def remember_encoder(kb_dir: Path, encoder: str) -> None:
    write_note(kb_dir / "encoder.json", encoder=encoder)


def vector_folder(kb_dir: Path, encoder: str, space: str, identity: str) -> Path:
    """The folder for one vector space. It is noted, so that progress reads without the weights."""
    pointer, note = _pointer(kb_dir, encoder), {"space": space, "identity": identity}
    if read_note(pointer) != note:
        write_note(pointer, **note)
    folder = kb_dir / "vectors" / space
    folder.mkdir(exist_ok=True)
    return folder


def vector_state(kb: KnowledgeBase, encoder: str = "") -> VectorState:
    """It is unfinished again as soon as the base or the overlay changes."""
    encoder, state = chosen_encoder(kb.path, encoder), kb.state()
    total = state.base + state.overlay
    pointer = read_note(_pointer(kb.path, encoder))
    note = pointer and read_note(kb.path / "vectors" / pointer["space"] / PROGRESS)
    if not note:
        return VectorState(encoder, pointer.get("identity", ""), 0, total, finished=not total)
    current = (note["build"], note["cursor"]) == (state.build, state.cursor)
    finished = note["finished"] and current
    done = total if finished else min(note["done"], total)
    return VectorState(encoder, pointer["identity"], done, total, finished)


def _pointer(kb_dir: Path, encoder: str) -> Path:
    return kb_dir / "vectors" / f"encoder-{hashlib.sha256(encoder.encode()).hexdigest()[:16]}.json"
