"""Where to mark a prompt for a provider's cache. A write costs extra, so it needs a later reader."""

import time
from collections import OrderedDict
from collections.abc import Hashable, Iterator, Sequence
from contextlib import contextmanager

from dcbench.providers.contract import Message

_LIFETIME_S = 280.0  # a little under the shortest that a provider keeps an entry
_CHARS_PER_TOKEN = 3  # low on purpose: a provider ignores a mark that comes too early, for free
_REMEMBERED = 8192


class CachePlan:
    """What one worker knows of one model's cache."""

    def __init__(self, minimum_tokens: int | None) -> None:
        self._minimum_tokens = minimum_tokens
        self._used_at: OrderedDict[Hashable, float] = OrderedDict()
        self._being_written: set[Hashable] = set()

    @contextmanager
    def marks(
        self, message: Message, part_ids: Sequence[int], series: Hashable, has_later_readers: bool
    ) -> Iterator[tuple[int, ...]]:
        """The breaks to mark, held while the request is out. `series` names a run of like calls."""
        prefixes = self._cacheable(message, part_ids)
        if not prefixes:
            yield ()
            return
        now = time.monotonic()
        marked = [end for end, prefix in prefixes.items() if self._is_fresh(prefix, now)][-1:]
        end, longest = next(reversed(prefixes.items()))
        comes_back_in_time = series not in self._used_at or self._is_fresh(series, now)
        # Requests that overlap with the writer cannot read its entry, and would each pay to write it.
        writes = (
            has_later_readers
            and comes_back_in_time
            and end not in marked
            and longest not in self._being_written
        )
        if writes:
            marked.append(end)
            self._being_written.add(longest)
        self._touch(series, now)
        try:
            yield tuple(marked)
            for end in marked:
                self._touch(prefixes[end], now)
        finally:
            if writes:
                self._being_written.discard(longest)

    def _cacheable(self, message: Message, part_ids: Sequence[int]) -> dict[int, Hashable]:
        """Of the fixed text, the last prompt's history and this one's, those that are long enough."""
        if self._minimum_tokens is None:
            return {}
        ends = sorted({*message.breaks[:1], *message.breaks[-2:]})
        shortest = self._minimum_tokens * _CHARS_PER_TOKEN
        return {
            end: hash(tuple(part_ids[:end])) for end in ends if sum(map(len, message.parts[:end])) >= shortest
        }

    def _is_fresh(self, key: Hashable, now: float) -> bool:
        return key in self._used_at and now - self._used_at[key] < _LIFETIME_S

    def _touch(self, key: Hashable, now: float) -> None:
        self._used_at[key] = now
        self._used_at.move_to_end(key)
        if len(self._used_at) > _REMEMBERED:
            self._used_at.popitem(last=False)
