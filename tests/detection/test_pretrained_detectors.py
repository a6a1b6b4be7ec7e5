"""Small checkpoints built here show the plumbing; a published tagger shows real results."""

import pytest

from linking.detection.detectors import detect, load_detector
from linking.errors import DelicateError
from linking.records import TYPES, Document

WORDS = [
    "[PAD]",
    "[UNK]",
    "[CLS]",
    "[SEP]",
    "[MASK]",
    "a",
    "va",
    ".",
    "Roma",
    "##gna",
    "Carlo",
    "Botta",
]
PROMPTS = ["person", "location", "organization", "work"]
SENTENCE = "Carlo Botta va a Romagna 😀 . "


def tiny_bert(folder, **options):
    import transformers

    vocabulary = {word: index for index, word in enumerate(WORDS + PROMPTS)}
    transformers.BertTokenizer(vocab=vocabulary, do_lower_case=False).save_pretrained(folder)
    return transformers.BertConfig(
        vocab_size=len(vocabulary),
        hidden_size=16,
        num_attention_heads=1,
        intermediate_size=16,
        **options,
    )


def classifier(folder, labels):
    """A model without layers, whose weights give each word a fixed label."""
    import torch
    import transformers

    names = ["O", *labels.values()]
    config = tiny_bert(
        folder, num_hidden_layers=0, max_position_embeddings=48, id2label=dict(enumerate(names))
    )
    model = transformers.BertForTokenClassification(config)
    with torch.no_grad():
        for weights in (*model.bert.embeddings.parameters(), *model.classifier.parameters()):
            weights.zero_()
        model.bert.embeddings.LayerNorm.weight.fill_(1)
        model.classifier.weight.copy_(torch.eye(len(names), 16))
        for index, word in enumerate(WORDS):
            model.bert.embeddings.word_embeddings.weight[
                index, names.index(labels.get(word, "O"))
            ] = 1
    model.save_pretrained(folder)
    return f"transformers:{folder}"


def found(detector, text):
    document = Document("d", text)
    return [
        (document.surface(m), m.type) for m in detect(detector, [document, Document("e", "")])[0]
    ]


@pytest.mark.parametrize(
    "labels", [("B-PER", "I-PER", "B-LOC", "B-MISC"), ("B-person", "E-person", "S-GPE", "S-date")]
)
def test_a_token_classifier_reads_a_long_text_in_windows(tmp_path, labels):
    detector = load_detector(
        classifier(tmp_path, dict(zip(["Carlo", "Botta", "Roma", "va"], labels, strict=True)))
    )
    assert found(detector, SENTENCE * 101) == [("Carlo Botta", "PER"), ("Romagna", "LOC")] * 101


def test_a_model_that_tags_something_else_is_refused(tmp_path):
    with pytest.raises(DelicateError, match="Its labels are O, VERB"):
        load_detector(classifier(tmp_path, {"va": "VERB"}))


def test_a_folder_without_a_model_is_named(tmp_path):
    with pytest.raises(DelicateError, match=tmp_path.name):
        load_detector(f"transformers:{tmp_path}")


def test_a_published_tagger():
    detector = load_detector("transformers:dslim/bert-base-NER")
    assert found(detector, "Charles Lyell wrote to the Royal Society from Kinnordy.") == [
        ("Charles Lyell", "PER"),
        ("Royal Society", "ORG"),
        ("Kinnordy", "LOC"),
    ]


def test_gliner_reads_a_long_text_in_windows(tmp_path):
    gliner = pytest.importorskip("gliner")
    import torch
    import transformers

    encoder = tmp_path / "encoder"
    transformers.BertModel(tiny_bert(encoder, num_hidden_layers=1)).save_pretrained(encoder)
    sizes = {"hidden_size": 16, "max_len": 40, "max_width": 1}
    model = gliner.GLiNER.from_config({"model_name": str(encoder), **sizes})
    # With these weights every word is a name, so one that is lost, cut or doubled shows.
    with torch.no_grad():
        for name, weights in model.named_parameters():
            weights.fill_(name.endswith("bias"))
    model.save_pretrained(tmp_path / "gliner")
    text = "a " + "Carlo va a Romagna 😀 . " * 30
    names = found(load_detector(f"gliner:{tmp_path / 'gliner'}"), text)
    assert [surface for surface, _ in names] == text.split()
    assert {type for _, type in names} <= set(TYPES)
    ships = load_detector(f"gliner:{tmp_path / 'gliner'} PER= LOC= ORG= WORK= ship=work")
    assert found(ships, "Carlo") == [("Carlo", "ship")]
