"""Parsing a project's choice of detector, without importing any model."""

import re
from dataclasses import dataclass, field

from linking.errors import DelicateError

KINDS = ("transformers", "gliner")
PROMPTS = {"PER": "person", "LOC": "location", "ORG": "organization", "WORK": "work"}
THRESHOLD = 0.5
# The paper's own model was trained on Italian prompts, and is run at a high threshold.
PUBLISHED = "gliner_all_b4_e4"
PUBLISHED_PROMPTS = {"PER": "persona", "LOC": "luogo", "ORG": "organizzazione", "WORK": "opera"}
PUBLISHED_THRESHOLD = 0.9
_LAST_OPTION = re.compile(r'\s([\w-]+)=(?:"([^"]*)"|([^\s"]*))$')


@dataclass(frozen=True)
class Choice:
    kind: str
    source: str
    """A name on the hub, or a folder."""
    prompts: dict[str, str] = field(default_factory=lambda: PROMPTS)
    """For GLiNER: the words that ask for each type."""
    threshold: float = THRESHOLD


def parse_setting(setting: str) -> Choice | None:
    """None for the built-in tagger."""
    if not setting.strip():
        return None
    kind, _, source = (part.strip() for part in setting.partition(":"))
    if kind.lower() not in KINDS or not source:
        raise DelicateError(
            f"“{setting}” is not a detector. Write transformers:NAME or gliner:NAME, where NAME is "
            "a model on the Hugging Face hub or a folder, or leave it empty for the built-in one."
        )
    return _gliner(source) if kind.lower() == "gliner" else Choice("transformers", source)


def _gliner(source: str) -> Choice:
    """Options follow the name: threshold=0.7 PER=persona ship="sailing vessel"."""
    options = {}
    while option := _LAST_OPTION.search(source):
        options[option[1]], source = option[2] or option[3] or "", source[: option.start()].rstrip()
    published = source.rstrip("/\\").endswith(PUBLISHED)
    typed = options.pop("threshold", str(PUBLISHED_THRESHOLD if published else THRESHOLD))
    if not re.fullmatch(r"0?\.\d*[1-9]\d*", typed):
        raise DelicateError(f"GLiNER's threshold must lie between 0 and 1, and is “{typed}”.")
    every = (PUBLISHED_PROMPTS if published else PROMPTS) | options
    prompts = {type: prompt for type, prompt in every.items() if prompt}
    if not prompts or len(set(prompts.values())) < len(prompts):
        raise DelicateError("GLiNER needs at least one prompt, and a different one for each type.")
    return Choice("gliner", source, prompts, float(typed))
