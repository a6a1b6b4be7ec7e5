"""Detectors that other people trained: any transformers token classifier, and GLiNER."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import Any

import torch
import transformers

from linking.dense.pretrained import device, load_pretrained, load_tokenizer
from linking.detection.evidence import Resources
from linking.detection.names import NameCounts
from linking.detection.setting import Choice
from linking.detection.tokens import Tokens, annotated_text
from linking.errors import DelicateError
from linking.records import Document, Mention
from linking.sequences import chunks

_TYPES = {
    "PER": ("PER", "PERS", "PERSON"),
    "LOC": ("LOC", "LOCATION", "GPE", "FAC", "PLACE"),
    "ORG": ("ORG", "ORGANIZATION", "ORGANISATION"),
    "WORK": ("WORK", "WORK_OF_ART", "CREATIVE_WORK", "ART", "TITLE"),
}
_TYPE_OF = {label: type for type, labels in _TYPES.items() for label in labels}
BATCH = 8


def load(choice: Choice) -> "WindowedDetector":
    return Gliner(choice) if choice.kind == "gliner" else TokenClassifier(choice.source)


class WindowedDetector(ABC):
    """Reads a long text in overlapping windows, and keeps the names in the middle of each."""

    names = NameCounts()
    containers: tuple[str, ...] = ()
    tokenizer: Any
    size: int
    """How many of the tokenizer's pieces fit in a window."""

    @abstractmethod
    def read(self, texts: list[str]) -> list[list[Mention]]:
        """The names in each of some texts that fit in a window."""

    def propose(self, tokens: Tokens, resources: Resources) -> list[list[Mention]]:
        found: list[list[Mention]] = [[] for _ in tokens.documents]
        windows = [
            (mentions, text[start:end], start, own)
            for mentions, text in zip(found, map(annotated_text, tokens.documents), strict=True)
            for start, end, own in self._windows(text)
        ]
        for batch in chunks(windows, BATCH):
            with torch.inference_mode():
                answers = self.read([text for _, text, _, _ in batch])
            for (mentions, _, start, own), answer in zip(batch, answers, strict=True):
                moved = (Mention(start + m.start, start + m.end, m.type) for m in answer)
                mentions += (mention for mention in moved if mention.start in own)
        return found

    def _windows(self, text: str) -> Iterator[tuple[int, int, range]]:
        """The start and end of each window, and the range in which its names are kept."""
        encoded = self.tokenizer(text, add_special_tokens=False, return_offsets_mapping=True)
        starts = [start for start, _ in encoded["offset_mapping"]]

        def at(piece: int) -> int:
            return starts[max(piece, 0)] if piece < len(starts) else len(text)

        margin = self.size // 6
        step = self.size - 2 * margin
        for first in range(0, len(starts), step):
            yield at(first - margin), at(first + step + margin), range(at(first), at(first + step))


def _parse_label(label: str) -> tuple[str, str]:
    """Place and type: "B-person" gives ("B", "PER"). The type is empty if it is none of ours."""
    place, name = (label[0], label[2:]) if label[1:2] in ("-", "_") else ("I", label)
    name = name.upper().replace("CREATIVE-", "CREATIVE_").partition("-")[0].partition(".")[0]
    return place.upper(), _TYPE_OF.get(name, "")


class TokenClassifier(WindowedDetector):
    def __init__(self, source: str) -> None:
        self.tokenizer = load_tokenizer(source)
        model = load_pretrained(transformers.AutoModelForTokenClassification, source)
        self.model = model.to(device()).eval()
        labels = model.config.id2label
        self.labels = {index: _parse_label(label) for index, label in labels.items()}
        if not any(type for _, type in self.labels.values()):
            raise DelicateError(
                f"The model {source} does not tag people, places, organisations or works. "
                f"Its labels are {', '.join(labels.values())}."
            )
        positions = getattr(model.config, "max_position_embeddings", 512)
        # A word that a window cuts in two may take a few more pieces than it did whole.
        self.size = min(self.tokenizer.model_max_length, positions, 384) * 3 // 4

    def read(self, texts: list[str]) -> list[list[Mention]]:
        encoded = self.tokenizer(texts, padding=True, return_tensors="pt")
        best = self.model(**encoded.to(self.model.device)).logits.argmax(-1).tolist()
        return [
            self._names(Tokens([Document("", text)]), encoded.encodings[row], best[row])
            for row, text in enumerate(texts)
        ]

    def _names(self, words: Tokens, pieces: Any, best: list[int]) -> list[Mention]:
        """Each word takes the label of its first piece, so that no name is a part of a word."""
        names: list[Mention] = []
        open_type = ""
        for start, end in zip(words.start[2:-2].tolist(), words.end[2:-2].tolist(), strict=True):
            if (piece := pieces.char_to_token(start)) is None:
                continue
            place, type = self.labels[best[piece]]
            within_piece = pieces.offsets[piece][0] < start and names and names[-1].end == start
            if type and type == open_type and (place not in "BSU" or within_piece):
                start = names.pop().start
            if type:
                names.append(Mention(start, end, type))
            open_type = type if place not in "ELSU" else ""
        return names


class Gliner(WindowedDetector):
    def __init__(self, choice: Choice) -> None:
        try:
            from gliner import GLiNER
        except ImportError as error:
            raise DelicateError(
                "GLiNER is not installed. Install DELICATE with its extra: delicate[gliner]."
            ) from error
        self.types = {prompt: type for type, prompt in choice.prompts.items()}
        self.threshold = choice.threshold
        self.model = load_pretrained(GLiNER, choice.source).to(device()).eval()
        self.tokenizer = self.model.data_processor.transformer_tokenizer
        # GLiNER cuts a text off at max_len words, and a word is at least one piece.
        self.size = min(self.model.config.max_len, 384) * 3 // 4

    def read(self, texts: list[str]) -> list[list[Mention]]:
        return [
            [Mention(name["start"], name["end"], self.types[name["label"]]) for name in names]
            for names in self.model.inference(
                texts, list(self.types), threshold=self.threshold, batch_size=BATCH
            )
        ]
