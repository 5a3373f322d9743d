import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from datetime import UTC, datetime

import anthropic
import openai
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dcbench.providers.simulator.call import CachePlan, Call, Rejection, Turn
from dcbench.providers.simulator.openai_wire import duration
from dcbench.providers.simulator.prompt_cache import PromptCache
from dcbench.providers.simulator.quota import Quota
from dcbench.providers.simulator.settings import SimSettings

THROTTLED = (openai.RateLimitError, anthropic.RateLimitError)
MARKS = {
    "openai": {"prompt_cache_breakpoint": {"mode": "explicit"}},
    "anthropic": {"cache_control": {"type": "ephemeral"}},
}


def blocks(wire, tokens, marked):
    """One block of each size in `tokens`, with a cache mark on those whose index is in `marked`."""
    return [
        {"type": "text", "text": f"{index:04}" * size, **(MARKS[wire] if index in marked else {})}
        for index, size in enumerate(tokens)
    ]


def read_and_written(server, wire, tokens, marked, mode="explicit", **settings):
    content = blocks(wire, tokens, marked)
    if wire == "anthropic":
        usage = server.ask(wire, content, **settings).usage
        cached = usage.cache_read_input_tokens, usage.cache_creation_input_tokens
        assert usage.input_tokens + sum(cached) == sum(tokens)
        return cached
    usage = server.ask(wire, content, options={"prompt_cache_options": {"mode": mode}}, **settings).usage
    assert usage.prompt_tokens == sum(tokens)
    return usage.prompt_tokens_details.cached_tokens, usage.prompt_tokens_details.cache_write_tokens


@contextmanager
def in_flight(server, call):
    with ThreadPoolExecutor() as pool:
        pending = pool.submit(call)
        while not server.stats():
            time.sleep(0.005)
        yield
        pending.result()


def test_requests_are_limited_for_each_model(server, wire):
    for _ in range(2):
        server.ask(wire, rpm=2)
    with pytest.raises(THROTTLED) as error:
        server.ask(wire, rpm=2)
    assert 0 < int(error.value.response.headers["retry-after"]) <= 30
    server.ask(wire, model="large", rpm=2)
    assert {model: stats["throttled"] for model, stats in server.stats().items()} == {"small": 1, "large": 0}


def test_headers_can_be_withheld(server, wire):
    assert not any("ratelimit" in name for name in server.raw(wire, rpm=2, rate_limit_headers=False).headers)


def test_openai_counts_the_larger_of_cap_and_prompt_and_counts_failures(server):
    limits = {"rpm": 5, "tpm": 1000}
    assert server.raw("openai", cap=900, **limits).headers["x-ratelimit-remaining-tokens"] == "100"
    with pytest.raises(openai.RateLimitError) as error:
        server.ask("openai", "x" * 3600, cap=1, **limits)
    assert error.value.response.headers["x-ratelimit-remaining-requests"] == "3"
    with pytest.raises(openai.RateLimitError, match=r"Request too large .* \(TPM\)"):
        server.ask("openai", cap=1001, **limits)


def test_anthropic_counts_neither_the_cap_nor_cache_reads(server):
    content = blocks("anthropic", [2000, 1], {0})
    for _ in range(3):
        headers = server.raw("anthropic", content, cap=9000, input_tpm=3000, output_tpm=1000).headers
    assert headers["anthropic-ratelimit-input-tokens-remaining"] == "1000"
    assert datetime.fromisoformat(headers["anthropic-ratelimit-input-tokens-reset"]) > datetime.now(UTC)


def test_anthropic_counts_output_once_it_is_generated(server):
    server.ask("anthropic", output_tpm=100, reply_chars=2000)
    with pytest.raises(anthropic.RateLimitError, match="100 output tokens"):
        server.ask("anthropic", output_tpm=100)


def test_concurrency_is_limited(server, wire):
    with in_flight(server, lambda: server.ask(wire, latency=1, concurrency=1)), pytest.raises(THROTTLED):
        server.ask(wire, concurrency=1)
    server.ask(wire, concurrency=1)


@given(st.lists(st.tuples(st.floats(0, 2), st.integers(1, 600))), st.floats(0.1, 60))
def test_a_quota_never_admits_more_than_its_rate_and_one_burst(requests, burst_seconds):
    quota = Quota(SimSettings(tpm=600, burst_seconds=burst_seconds), now=0)
    now = admitted = 0
    for gap, cost in requests:
        now += gap
        with suppress(Rejection):
            quota.admit({"tokens": cost}, True, now)
            admitted += cost
            assert admitted <= 10 * now + max(10 * burst_seconds, cost) + 1e-6


def test_waiting_as_long_as_told_is_enough():
    quota = Quota(SimSettings(rpm=60, burst_seconds=1), now=0)
    quota.admit({"requests": 1}, True, now=0)
    with pytest.raises(Rejection) as error:
        quota.admit({"requests": 1}, True, now=0.25)
    assert error.value.retry_after_s == 0.75
    quota.admit({"requests": 1}, True, now=1)


def test_durations_are_written_as_openai_writes_them():
    assert [duration(seconds) for seconds in (0, 0.02, 1.5, 360)] == ["0s", "20ms", "1.5s", "6m0s"]


def test_a_marked_prefix_is_written_then_read(server, wire):
    assert read_and_written(server, wire, [2000, 10], {0}) == (0, 2000)
    assert read_and_written(server, wire, [2000, 20], {0}) == (2000, 0)
    assert read_and_written(server, wire, [2000, 300, 5], {0, 1}) == (2000, 300)
    assert read_and_written(server, wire, [2000, 10], set()) == (0, 0)
    assert read_and_written(server, wire, [2000, 10], {0}, model="large") == (0, 2000)


def test_a_short_prefix_is_not_cached(server, wire):
    minimum = {"openai": 1024, "anthropic": 512}[wire]
    assert read_and_written(server, wire, [minimum - 1, 900], {0}) == (0, 0)
    assert read_and_written(server, wire, [minimum, 900], {0}) == (0, minimum)


def test_an_entry_is_unreadable_until_its_writer_has_answered(server, wire):
    with in_flight(server, lambda: read_and_written(server, wire, [2000, 1], {0}, latency=1)):
        assert read_and_written(server, wire, [2000, 2], {0}) == (0, 2000)


@pytest.mark.parametrize(("added", "read"), [(19, 600), (20, 0)])
def test_anthropic_looks_back_twenty_blocks(server, added, read):
    read_and_written(server, "anthropic", [600], {0})
    assert read_and_written(server, "anthropic", [600] + [1] * added, {added}) == (read, 600 + added - read)


def test_openai_reads_only_at_a_breakpoint_and_by_default_writes_everything(server):
    read_and_written(server, "openai", [2000, 10], {0})
    assert read_and_written(server, "openai", [2000, 30, 1], {1}) == (0, 2030)
    assert read_and_written(server, "openai", [3000, 10], set(), mode="implicit") == (0, 3010)
    assert read_and_written(server, "openai", [3000, 10], set(), mode="implicit") == (3010, 0)


def test_an_entry_expires_unless_it_is_read():
    cache = PromptCache()
    call = Call("small", [Turn("user", ["x" * 400])], cache=CachePlan(1, [0], {0: 300}))
    read = []
    for now in (0, 299, 598, 899):
        use = cache.look_up("anthropic", call, now)
        cache.store(use, now)
        read.append(use.read_tokens)
    assert read == [0, 100, 100, 0]
