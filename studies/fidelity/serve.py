"""A small OpenAI-compatible server around a transformers model, on loopback, for the study.

Usage: serve.py MODEL [PORT]. It prints its base URL when it is ready. Decoding is greedy.
"""

import json
import sys
from http.server import BaseHTTPRequestHandler, HTTPServer
from importlib import import_module
from typing import Any

# Loaded by name, so that the type checker does not need these very large packages.
torch: Any = import_module("torch")
transformers: Any = import_module("transformers")

GUESSED_TOKENS = 7


def guess(tokens: list[int]) -> list[int]:
    """What followed the last few tokens when they appeared before."""
    for length in (3, 2):
        for start in range(len(tokens) - length - 1, -1, -1):
            if tokens[start : start + length] == tokens[-length:]:
                return tokens[start + length : start + length + GUESSED_TOKENS]
    return []


class Model:
    """Keeps the attention cache of the last request, so a shared prefix is read once."""

    def __init__(self, name: str) -> None:
        self.tokenizer = transformers.AutoTokenizer.from_pretrained(name)
        self.network = transformers.AutoModelForCausalLM.from_pretrained(
            name, dtype=torch.bfloat16
        )
        self.cache = transformers.DynamicCache()
        self.cached: list[int] = []

    def predict(self, tokens: list[int], last: int) -> list[int]:
        """The likeliest token after each of the last `last` tokens."""
        shared = 0
        while (
            shared < min(len(self.cached), len(tokens) - last)
            and self.cached[shared] == tokens[shared]
        ):
            shared += 1
        if shared < len(self.cached):
            self.cache.crop(shared - len(self.cached))
        with torch.inference_mode():
            new = torch.tensor([tokens[shared:]])
            logits = self.network(
                new, past_key_values=self.cache, logits_to_keep=last
            ).logits
        self.cached = tokens
        return [int(token) for token in logits[0].argmax(-1)]

    def complete(self, messages: list[dict[str, str]], most: int) -> tuple[str, str]:
        """The reply and why it ended. On a CPU, checking a guess costs little more than one token."""
        text = self.tokenizer.apply_chat_template(
            messages, add_generation_prompt=True, tokenize=False
        )
        prompt: list[int] = self.tokenizer.encode(text, add_special_tokens=False)
        end = self.tokenizer.eos_token_id
        reply: list[int] = []
        while len(reply) < most and end not in reply:
            guessed = guess(prompt + reply) if reply else []
            for place, token in enumerate(
                self.predict(prompt + reply + guessed, len(guessed) + 1)
            ):
                reply.append(token)
                if guessed[place : place + 1] != [token]:
                    break
        if end in reply[:most]:
            return self.tokenizer.decode(reply[: reply.index(end)]), "stop"
        return self.tokenizer.decode(reply[:most]), "length"


def main() -> None:
    model = Model(sys.argv[1])

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            text, reason = model.complete(
                request["messages"], request.get("max_tokens") or 512
            )
            choice = {
                "message": {"role": "assistant", "content": text},
                "finish_reason": reason,
            }
            body = json.dumps({"choices": [choice]}).encode()
            self.send_response(200)
            self.send_header("Content-Type", "application/json")
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, format: str, *args: object) -> None:
            pass

    server = HTTPServer(("127.0.0.1", int(sys.argv[2]) if sys.argv[2:] else 0), Handler)
    print(f"http://127.0.0.1:{server.server_port}/v1", flush=True)
    server.serve_forever()


if __name__ == "__main__":
    main()
