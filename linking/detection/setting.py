"""Parsing a project's choice of detector, without importing any model."""

from linking.errors import DelicateError

KINDS = ("transformers", "gliner")


def parse_setting(setting: str) -> tuple[str, str] | None:
    """The kind of model and its hub name or folder; None for the built-in tagger."""
    if not setting.strip():
        return None
    kind, _, source = (part.strip() for part in setting.partition(":"))
    if kind.lower() not in KINDS or not source:
        raise DelicateError(
            f"“{setting}” is not a detector. Write transformers:NAME or gliner:NAME, where NAME is "
            "a model on the Hugging Face hub or a folder, or leave it empty for the built-in one."
        )
    return kind.lower(), source
