"""Two ways to a language model: on this computer, or behind an OpenAI-compatible endpoint."""

import time
from typing import Any

import httpx

from linking.errors import DelicateError

REPLY_TOKENS = 32
TIMEOUT_SECONDS = 120
PAUSES = (1, 4, 15)
BUSY = {429, 500, 502, 503, 504}


def _messages(instructions: str, question: str) -> list[dict[str, str]]:
    return [{"role": "system", "content": instructions}, {"role": "user", "content": question}]


class Endpoint:
    def __init__(self, url: str, model: str, key: str = "") -> None:
        self.url, self.model = f"{url.rstrip('/')}/chat/completions", model
        headers = {"Authorization": f"Bearer {key.strip()}"} if key else {}
        self.client = httpx.Client(headers=headers, timeout=TIMEOUT_SECONDS)

    def __call__(self, instructions: str, question: str) -> str:
        request = {
            "model": self.model,
            "messages": _messages(instructions, question),
            "temperature": 0,
            "max_tokens": REPLY_TOKENS,
        }
        who = "The language model at DELICATE_LLM_URL"
        try:
            response = self._post(request)
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            raise DelicateError(f"{who} could not be reached: {error}") from error
        if not response.is_success:
            raise DelicateError(f"{who} answered {response.status_code}: {response.text[:200]}")
        try:
            return str(response.json()["choices"][0]["message"]["content"])
        except (ValueError, LookupError, TypeError) as error:
            raise DelicateError(f"{who} did not answer with a chat completion.") from error

    def _post(self, request: dict[str, Any]) -> httpx.Response:
        for pause in PAUSES:
            response = self.client.post(self.url, json=request)
            if response.status_code not in BUSY:
                return response
            asked = response.headers.get("Retry-After", "")
            time.sleep(min(int(asked), TIMEOUT_SECONDS) if asked.isdecimal() else pause)
        return self.client.post(self.url, json=request)


class LocalModel:
    """Any generator that transformers can load, with or without a chat template."""

    def __init__(self, name: str) -> None:
        import transformers

        from linking.dense.pretrained import device, load_pretrained

        self.continues = not load_pretrained(transformers.AutoConfig, name).is_encoder_decoder
        kind = (
            transformers.AutoModelForCausalLM
            if self.continues
            else transformers.AutoModelForSeq2SeqLM
        )
        self.tokenizer = load_pretrained(transformers.AutoTokenizer, name)
        self.model = load_pretrained(kind, name).to(device()).eval()

    def __call__(self, instructions: str, question: str) -> str:
        if self.tokenizer.chat_template:
            tokens = self.tokenizer.apply_chat_template(
                _messages(instructions, question), add_generation_prompt=True, return_tensors="pt"
            )
        else:
            tokens = self.tokenizer(f"{instructions}\n\n{question}\n\n", return_tensors="pt")
        length = tokens["input_ids"].shape[1]
        room = getattr(self.model.config, "max_position_embeddings", None)
        if room and length + REPLY_TOKENS > room:
            raise DelicateError(
                f"The model in DELICATE_LLM reads {room} tokens, and a question needs {length}."
            )
        output = self.model.generate(
            **tokens.to(self.model.device), max_new_tokens=REPLY_TOKENS, do_sample=False
        )[0]
        reply = output[length:] if self.continues else output
        return self.tokenizer.decode(reply, skip_special_tokens=True)
