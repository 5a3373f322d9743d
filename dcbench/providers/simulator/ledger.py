"""What the simulator was asked and what it billed, for benchmarks and chaos tests to check against."""

import time
from typing import BinaryIO

from msgspec import Struct, json

from dcbench.providers.simulator.call import Tokens


class ModelStats(Struct):
    requests: int = 0
    throttled: int = 0
    replies: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    cached_tokens: int = 0
    cache_write_tokens: int = 0
    reasoning_tokens: int = 0
    first_request_at: float | None = None
    last_reply_at: float | None = None
    in_flight: int = 0
    peak_concurrency: int = 0

    def begin(self, tokens: Tokens) -> None:
        self.in_flight += 1
        self.peak_concurrency = max(self.peak_concurrency, self.in_flight)
        self.input_tokens += tokens.input_tokens
        self.output_tokens += tokens.output_tokens
        self.cached_tokens += tokens.cached_tokens
        self.cache_write_tokens += tokens.cache_write_tokens
        self.reasoning_tokens += tokens.reasoning_tokens

    def end(self, delivered: bool) -> None:
        self.in_flight -= 1
        if delivered:
            self.replies += 1
            self.last_reply_at = time.time()


def log_request(
    log: BinaryIO, provider: str, model: str, digest: str, fault: str | None, usage: Tokens | None
) -> None:
    line = {
        "time": time.time(),
        "wire": provider,
        "model": model,
        "digest": digest,
        "fault": fault,
        "answered": fault is None,
        "billed": usage is not None,
        "usage": usage,
    }
    log.write(json.encode(line) + b"\n")
