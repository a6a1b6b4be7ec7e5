"""Chat clients: a local transformers model, and an OpenAI-compatible endpoint.

Each returns the reply without the model's reasoning, or "" if the reply was cut off.
"""

import re
import time
from typing import Any

import httpx

from linking import http
from linking.errors import DelicateError

REPLY_TOKENS = 8192
"""Reasoning counts against the limit, and comes before the answer."""
PLAIN_REPLY_TOKENS = 64
TIMEOUT_SECONDS = 600
LONGEST_PAUSE = 120
PAUSES = (1, 4, 15)
BUSY = {429, 500, 502, 503, 504}

# Some templates open the reasoning in the prompt, so only its end is in the reply.
_REASONING = re.compile(r"\A.*(?:</think>|\[/THINK\]|<\|channel\|>final|<channel\|>)", re.DOTALL)
_REASONS = re.compile(r"</think>|\[THINK\]|<\|channel\|?>")


def _messages(instructions: str, question: str) -> list[dict[str, str]]:
    return [{"role": "system", "content": instructions}, {"role": "user", "content": question}]


def without_reasoning(reply: str) -> str:
    """The reasoning names candidates that the model goes on to reject."""
    return _REASONING.sub("", reply).partition("<think>")[0]


class Endpoint:
    def __init__(self, url: str, model: str, key: str = "", tokens: int = REPLY_TOKENS) -> None:
        self.url = f"{url.rstrip('/')}/chat/completions"
        self.options: dict[str, Any] = {"model": model, "temperature": 0, "max_tokens": tokens}
        headers = {"Authorization": f"Bearer {key.strip()}"} if key else {}
        self.client = http.open_client(TIMEOUT_SECONDS, headers)

    def __call__(self, instructions: str, question: str) -> str:
        who, messages = "The language model at DELICATE_LLM_URL", _messages(instructions, question)
        try:
            while self._adapt(response := self._post(self.options | {"messages": messages})):
                pass
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            raise DelicateError(f"{who} could not be reached: {error}") from error
        if not response.is_success:
            raise DelicateError(f"{who} answered {response.status_code}: {response.text[:200]}")
        try:
            choice = response.json()["choices"][0]
            content = choice["message"].get("content") or ""
            if isinstance(content, list):
                content = "".join(part["text"] for part in content if part["type"] == "text")
            return "" if choice.get("finish_reason") == "length" else without_reasoning(content)
        except (ValueError, LookupError, TypeError, AttributeError) as error:
            raise DelicateError(f"{who} did not answer with a chat completion.") from error

    def _adapt(self, response: httpx.Response) -> bool:
        """Change an option that the server names in a refusal, as OpenAI's reasoning models do."""
        if response.status_code != 400:
            return False
        if "max_tokens" in self.options and "'max_tokens' is not supported" in response.text:
            self.options["max_completion_tokens"] = self.options.pop("max_tokens")
        elif "temperature" in self.options and "temperature" in response.text:
            del self.options["temperature"]
        elif "max_tokens" in self.options and re.search("max_tokens|context length", response.text):
            del self.options["max_tokens"]  # The model's own limit is lower.
        else:
            return False
        return True

    def _post(self, request: dict[str, Any]) -> httpx.Response:
        for pause in PAUSES:
            response = self.client.post(self.url, json=request)
            if response.status_code not in BUSY:
                return response
            asked = response.headers.get("Retry-After", "")
            time.sleep(min(int(asked), LONGEST_PAUSE) if asked.isdecimal() else pause)
        return self.client.post(self.url, json=request)


class LocalModel:
    """An instruction-tuned model of the transformers library."""

    def __init__(self, name: str, tokens: int = REPLY_TOKENS) -> None:
        from transformers import AutoModelForCausalLM

        from linking.dense.pretrained import device, load_pretrained, load_tokenizer

        self.tokenizer = load_tokenizer(name)
        if not self.tokenizer.chat_template:
            raise DelicateError(f"{name} has no chat template. Choose an instruction-tuned model.")
        self.model = load_pretrained(AutoModelForCausalLM, name).to(device()).eval()
        self.reasons = bool(_REASONS.search(str(self.tokenizer.chat_template)))
        self.tokens = tokens if self.reasons else min(tokens, PLAIN_REPLY_TOKENS)

    def __call__(self, instructions: str, question: str) -> str:
        tokens = self.tokenizer.apply_chat_template(
            _messages(instructions, question), add_generation_prompt=True, return_tensors="pt"
        ).to(self.model.device)
        output = self.model.generate(**tokens, max_new_tokens=self.tokens, do_sample=False)
        reply = output[0, tokens["input_ids"].shape[1] :]
        if self.reasons and len(reply) == self.tokens:
            return ""
        # The marks around reasoning may be special tokens.
        return without_reasoning(self.tokenizer.decode(reply, skip_special_tokens=not self.reasons))
