import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from linking.errors import DelicateError
from linking.records import Candidate, Document, Entity, Mention, Suggestion
from linking.systems.chat import LocalModel
from linking.systems.llm import apply_answer, read_answer
from linking.systems.registry import open_system

LETTER = Document("l", "Amendola è a Roma.", (Mention(0, 8, "PER"), Mention(13, 17, "LOC")), "1924")


def offering(*probabilities, nil=0.0):
    candidates = [Candidate(Entity(f"Q{n}", "x"), p) for n, p in enumerate(probabilities, 1)]
    return Suggestion(tuple(candidates), 1 - sum(probabilities), nil)


def ours(documents):
    return {("l", 0): offering(0.5, 0.4), ("l", 1): offering(0.99)}


@pytest.fixture
def endpoint(monkeypatch):
    """A stand-in that gives its `replies` in turn: a status, or the text of a completion."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            server.requests.append((self.path, self.headers["Authorization"], body))
            reply = server.replies.pop(0)
            refused = isinstance(reply, int)
            self.send_response(reply if refused else 200)
            self.send_header("Retry-After", "0")
            self.end_headers()
            completion = {"choices": [{"message": {"role": "assistant", "content": reply}}]}
            self.wfile.write(json.dumps({"error": "no"} if refused else completion).encode())

        def log_message(self, *arguments):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.requests, server.replies = [], []
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setenv("DELICATE_LLM", "a-model")
        monkeypatch.setenv("DELICATE_LLM_URL", f"http://127.0.0.1:{server.server_port}/v1/")
        monkeypatch.setenv("DELICATE_LLM_KEY", "a-key")
        yield server
        server.shutdown()


def test_it_is_off_until_a_model_is_named(monkeypatch):
    monkeypatch.delenv("DELICATE_LLM", raising=False)
    with pytest.raises(DelicateError, match="DELICATE_LLM"):
        open_system("llm-uncertain", None, None, ours)


def test_it_chooses_among_the_bi_encoders_candidates(endpoint, retrieval):
    endpoint.replies += [429, '```json\n{"id": "Q2"}\n```', '{"id": "NIL"}']
    found = open_system("llm", retrieval.kb, retrieval.dense, None)([LETTER])
    assert found["l", 0].answer()[0].label == "Giorgio Amendola"
    assert found["l", 1].answer()[0] is None
    path, authorisation, body = endpoint.requests[0]
    assert (path, authorisation, body["model"]) == (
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
def test_an_answer_outside_the_candidates_is_discarded(endpoint, reply):
    endpoint.replies.append(reply)
    assert open_system("llm-uncertain", None, None, ours)([LETTER]) == ours([LETTER])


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
