import json
import math
from dataclasses import replace

import pytest

from linking.errors import DelicateError
from linking.records import Candidate, Document, Entity, Mention, Suggestion
from linking.systems.chat import LocalModel
from linking.systems.llm import apply_answer, read_answer
from linking.systems.registry import open_system
from tests.support.stand_in import Reply, StandIn

LETTER = Document("l", "Amendola è a Roma.", (Mention(0, 8, "PER"), Mention(13, 17, "LOC")), "1924")


def offering(*probabilities, nil=0.0):
    candidates = [Candidate(Entity(f"Q{n}", "x"), p) for n, p in enumerate(probabilities, 1)]
    return Suggestion(tuple(candidates), 1 - sum(probabilities), nil)


def ours(documents):
    return {("l", 0): offering(0.5, 0.4), ("l", 1): offering(0.99)}


class ChatServer(StandIn):
    """Gives its `replies` in turn: a status, or what the model writes after its reasoning.

    With `reasoning`, it refuses and counts as OpenAI's reasoning models do.
    """

    reasoning = 0

    def reply(self, request):
        asked = json.loads(request.body)
        if self.reasoning and "max_tokens" in asked:
            message = "Unsupported parameter: 'max_tokens' is not supported with this model."
            return Reply({"error": {"message": message, "param": "max_tokens"}}, 400)
        if self.reasoning and asked.get("temperature", 1) != 1:
            message = "Unsupported value: 'temperature' does not support 0 with this model."
            return Reply({"error": {"message": message, "param": "temperature"}}, 400)
        content, finish = self.replies.pop(0), "stop"
        if isinstance(content, int):
            return Reply({"error": "no"}, content, {"Retry-After": "0"})
        if self.reasoning > asked.get("max_completion_tokens", math.inf):
            content, finish = "", "length"
        message = {"role": "assistant", "content": content}
        return Reply({"choices": [{"message": message, "finish_reason": finish}]})


@pytest.fixture
def endpoint(monkeypatch):
    with ChatServer() as server:
        server.replies = []
        monkeypatch.setenv("DELICATE_LLM", "a-model")
        monkeypatch.setenv("DELICATE_LLM_URL", f"{server.address}/v1/")
        monkeypatch.setenv("DELICATE_LLM_KEY", "a-key")
        yield server


def unsure(count):
    """A system of the language model after one that is unsure of so many mentions."""
    letter = replace(LETTER, mentions=LETTER.mentions[:1] * count)
    first = {("l", number): offering(0.5, 0.4) for number in range(count)}
    return open_system("llm-uncertain", None, None, lambda documents: first)([letter])


def test_it_is_off_until_a_model_is_named(monkeypatch):
    monkeypatch.delenv("DELICATE_LLM", raising=False)
    with pytest.raises(DelicateError, match="DELICATE_LLM"):
        open_system("llm-uncertain", None, None, ours)


def test_it_chooses_among_the_bi_encoders_candidates(endpoint, retrieval):
    endpoint.replies += [429, '```json\n{"id": "Q2"}\n```', '{"id": "NIL"}']
    found = open_system("llm", retrieval.kb, retrieval.dense, None)([LETTER])
    assert found["l", 0].answer()[0].label == "Giorgio Amendola"
    assert found["l", 1].answer()[0] is None
    request = endpoint.requests[0]
    body = json.loads(request.body)
    assert (request.path, request.headers["Authorization"], body["model"]) == (
        "/v1/chat/completions",
        "Bearer a-key",
        "a-model",
    )
    asked = json.loads(body["messages"][1]["content"].splitlines()[0])
    assert (asked["written"], asked["passage"]) == ("1924", "[ENT] Amendola [ENT] è a Roma.")
    assert ("Q1", "1882-04-15") in [(item["id"], item["earliest_date"]) for item in asked["items"]]


def test_only_uncertain_mentions_are_sent(endpoint):
    endpoint.replies.append('{"id": "Q2"}')
    found = open_system("llm-uncertain", None, None, ours)([LETTER])
    assert len(endpoint.requests) == 1
    assert found["l", 0].answer()[0].id == "Q2"
    assert found["l", 1] == offering(0.99)


@pytest.mark.parametrize(
    "reply", ['{"id": "Q220"}', '{"id": "Q22"}', "Q1 or Q2", "Non saprei", None]
)
def test_an_answer_outside_the_candidates_is_discarded_and_counted(endpoint, reply, caplog):
    endpoint.replies += [reply, "Q2"]
    assert unsure(2)["l", 0] == offering(0.5, 0.4)
    assert "no usable answer to 1 of 2 questions" in caplog.text


def test_a_model_that_mostly_fails_gives_no_result(endpoint):
    endpoint.replies += ["Q2", "Non saprei", "Non saprei"]
    with pytest.raises(DelicateError, match=r"2 of 3 questions.*Non saprei"):
        unsure(3)
    endpoint.replies += ["Non saprei"] * 30
    with pytest.raises(DelicateError, match="10 of 10 questions"):
        unsure(30)


def test_a_hosted_reasoning_model_gets_its_own_options_and_room_to_think(endpoint, monkeypatch):
    endpoint.reasoning, endpoint.replies = 2000, ['{"id": "Q2"}'] * 3
    assert [found.answer()[0].id for found in unsure(2).values()] == ["Q2", "Q2"]
    assert len(endpoint.requests) == 2 + 2, "each refusal is met once"
    monkeypatch.setenv("DELICATE_LLM_TOKENS", "500")
    with pytest.raises(DelicateError, match="raise DELICATE_LLM_TOKENS"):
        unsure(1)


@pytest.mark.parametrize(
    "content",
    [
        '<think>Perhaps {"id": "Q1"}? He was dead.</think>\n{"id": "Q2"}',
        "Q1 was dead by then.\n</think>\n\nQ2",
        [{"type": "thinking", "thinking": [{"text": "Q1?"}]}, {"type": "text", "text": "Q2"}],
    ],
)
def test_reasoning_is_not_taken_for_the_answer(endpoint, content):
    endpoint.replies.append(content)
    assert unsure(1)["l", 0].answer()[0].id == "Q2"


@pytest.mark.parametrize(
    ("replies", "message"), [([401], "answered 401"), ([503] * 4, "503"), ([200], "completion")]
)
def test_a_failing_endpoint_stops_the_run(endpoint, replies, message):
    endpoint.replies += replies
    with pytest.raises(DelicateError, match=message):
        open_system("llm-uncertain", None, None, ours)([LETTER])


@pytest.mark.parametrize("first", [offering(1.0), offering(0.7, 0.3), offering(0.1, nil=0.9)])
@pytest.mark.parametrize("choice", ["Q1", "NIL"])
def test_the_choice_wins_and_probabilities_still_sum_to_one(first, choice):
    after = apply_answer(first, choice)
    entity, _ = after.answer()
    assert (entity.id if entity else "NIL") == choice
    assert sum(c.probability for c in after.candidates) + after.none == pytest.approx(1)


def test_the_id_field_outweighs_ids_in_an_explanation():
    assert read_answer('Not Q1, who was dead. {"id": "Q2"}') == "Q2"


def test_a_real_model_answers_through_transformers():
    chat = LocalModel("HuggingFaceTB/SmolLM2-135M-Instruct")
    assert "Paris" in chat("Answer the question.", "What is the capital of France?")
    chat.reasons, chat.tokens = True, 2
    assert chat("Answer the question.", "Tell a long story.") == "", "unfinished reasoning"
