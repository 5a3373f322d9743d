"""Which prefixes of earlier prompts a provider would still hold."""

from collections import OrderedDict
from dataclasses import dataclass, field

from dcbench.providers.simulator.call import CHARS_PER_TOKEN, Call

MAX_PREFIXES = 100_000


@dataclass(slots=True)
class CacheUse:
    read_tokens: int = 0
    written_tokens: dict[float, int] = field(default_factory=dict)  # by seconds to live
    to_store: list[tuple[int, float]] = field(default_factory=list)


class PromptCache:
    def __init__(self) -> None:
        self._held: OrderedDict[int, tuple[float, float]] = OrderedDict()  # expiry, seconds to live

    def look_up(self, provider: str, call: Call, now: float) -> CacheUse:
        """What the call would read and write. Changes nothing, since the call may yet be refused."""
        use = CacheUse()
        plan = call.cache
        if not plan.writes:
            return use
        prefixes = _prefixes(provider, call)
        for index in sorted(plan.reads, reverse=True):
            key, tokens = prefixes[index]
            if (held := self._held.get(key)) and held[0] > now:
                use.read_tokens = tokens
                use.to_store.append((key, held[1]))  # a read renews the entry
                break
        paid_for = use.read_tokens
        for index, ttl in sorted(plan.writes.items()):
            key, tokens = prefixes[index]
            if tokens >= plan.minimum_tokens:
                use.to_store.append((key, ttl))
                if tokens > paid_for:
                    use.written_tokens[ttl] = use.written_tokens.get(ttl, 0) + tokens - paid_for
                    paid_for = tokens
        return use

    def store(self, use: CacheUse, now: float) -> None:
        for key, ttl in use.to_store:
            expiry, _ = self._held.pop(key, (0.0, 0.0))
            self._held[key] = (max(expiry, now + ttl), ttl)
        while len(self._held) > MAX_PREFIXES:
            self._held.popitem(last=False)


def _prefixes(provider: str, call: Call) -> list[tuple[int, int]]:
    """The key and the token count of the prompt up to the end of each block."""
    prefixes = []
    key, chars = hash((provider, call.model, call.code_tool)), 0
    for number, turn in enumerate(call.turns):
        for block in turn.blocks:
            key = hash((key, number, turn.role, block))
            chars += len(block)
            prefixes.append((key, chars // CHARS_PER_TOKEN))
    return prefixes
