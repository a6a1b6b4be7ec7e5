"""Chat clients: a local transformers model, and an OpenAI-compatible endpoint."""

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
    """An instruction-tuned model of the transformers library."""

    def __init__(self, name: str) -> None:
        from transformers import AutoModelForCausalLM

        from linking.dense.pretrained import device, load_pretrained, load_tokenizer

        self.tokenizer = load_tokenizer(name)
        if not self.tokenizer.chat_template:
            raise DelicateError(f"{name} has no chat template. Choose an instruction-tuned model.")
        self.model = load_pretrained(AutoModelForCausalLM, name).to(device()).eval()

    def __call__(self, instructions: str, question: str) -> str:
        tokens = self.tokenizer.apply_chat_template(
            _messages(instructions, question), add_generation_prompt=True, return_tensors="pt"
        ).to(self.model.device)
        output = self.model.generate(**tokens, max_new_tokens=REPLY_TOKENS, do_sample=False)
        reply = output[0, tokens["input_ids"].shape[1] :]
        return self.tokenizer.decode(reply, skip_special_tokens=True)
