"""Vectors for every worker, computed on the driver so that each text is embedded and paid for once."""

import asyncio
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING

from dcbench.engine.caller import Caller, Delivery
from dcbench.engine.mailbox import Mailbox
from dcbench.engine.messages import Answer, Save, ToDriver, ToWorker, Want
from dcbench.planning.planner import Planner, Shard
from dcbench.providers.clients import Clients, embedding_batches
from dcbench.providers.contract import Reply
from dcbench.providers.models import Model

if TYPE_CHECKING:
    from dcbench.retrieval import EmbeddingCache, LocalEmbedder
    from dcbench.retrieval.vectors import Vectors

EMBEDDING = "embedding"  # the role of its calls, and the shard name under which they queue
_LOCAL_BATCH = 64  # an interrupt waits for one of these


class Embeddings:
    """To the limiter this is one more worker, so a provider's embeddings count towards quota and budget."""

    def __init__(self, planner: Planner, models: list[Model], shards: list[Shard]) -> None:
        self._planner, self._models, self._shards = planner, models, shards
        self._mailbox, self._clients = Mailbox(), Clients()
        self.caller = Caller(self._mailbox, models)
        self._computing = asyncio.Lock()
        self._closed = False
        self._pending: dict[str, asyncio.Task[None]] = {}

    def prepare(self) -> None:
        """Do what is free, slow or may fail before the sweep starts. A user's approach may never ask."""
        for shard in self._shards:
            if not shard.needs_embedder or shard.spec.approach.plugin:
                continue
            if self._planner.embedder is not None:
                self._clients.prepare(self._models[self._planner.embedder])
                self._cache.missing([])
            elif shard.method.searches:
                self._embed_locally(self._cache.missing(shard.spec.questions))
            else:
                self._local.embed(["Is the model there?"])

    async def for_shard(self, shard: Shard, texts: list[str] | None) -> Vectors:
        spec = shard.spec
        if texts is None and shard.questions.vectors is not None:
            return shard.questions.vectors[[*spec.order, *spec.held_out]]
        texts = spec.questions if texts is None else texts
        await self._compute_missing(spec.id, texts)
        return await _off_loop_if_many(self._cache.get, texts)

    def deliver(self, inbox: list[ToWorker]) -> None:
        for message in inbox:
            if isinstance(message, Answer):
                self._mailbox.deliver(message)

    async def exchange(self, inbox: list[ToWorker]) -> list[ToDriver]:
        self.deliver(inbox)
        return await self._mailbox.collect()

    def take_unsent(self) -> list[ToDriver]:
        return self._mailbox.take()

    async def close(self) -> None:
        self._closed = True
        for task in set(self._pending.values()):
            task.cancel()
        self.caller.abandon()
        await self._clients.close()

    @cached_property
    def _cache(self) -> EmbeddingCache:
        from dcbench.retrieval import EmbeddingCache

        return EmbeddingCache(self._planner.embedder_identity)

    @cached_property
    def _local(self) -> LocalEmbedder:
        from dcbench.retrieval import LocalEmbedder

        return LocalEmbedder()

    async def _compute_missing(self, shard: str, texts: list[str]) -> None:
        """Shards do not queue behind one another, except for a text that both need."""
        async with self._computing:
            missing = await _off_loop_if_many(self._cache.missing, texts)
            if own := [text for text in missing if text not in self._pending]:
                self._pending |= dict.fromkeys(own, asyncio.create_task(self._embed(shard, own)))
            awaited = {self._pending[text] for text in missing}
        await asyncio.gather(*map(asyncio.shield, awaited))

    async def _embed(self, shard: str, texts: list[str]) -> None:
        try:
            if self._planner.embedder is None:
                await asyncio.to_thread(self._embed_locally, texts)
            else:
                index = self._planner.embedder
                await asyncio.gather(
                    *(
                        self._buy(index, shard, batch)
                        for batch in embedding_batches(texts, self._models[index])
                    )
                )
        finally:
            async with self._computing:
                for text in texts:
                    del self._pending[text]

    def _embed_locally(self, texts: list[str]) -> None:
        for start in range(0, len(texts), _LOCAL_BATCH):
            if self._closed:
                return
            batch = texts[start : start + _LOCAL_BATCH]
            self._cache.add(batch, self._local.embed(batch))

    async def _buy(self, index: int, shard: str, texts: Sequence[str]) -> None:
        model = self._models[index]

        async def send() -> Reply:
            vectors, reply = await self._clients.embed(model, texts)
            await _off_loop_if_many(lambda texts: self._cache.add(texts, vectors), texts)
            return reply

        def save(delivery: Delivery) -> None:
            self._mailbox.send(
                Save({"calls": [{"shard": shard, "role": EMBEDDING, **delivery.as_row(model)}]})
            )

        size = sum(len(text.encode()) for text in texts)
        await self.caller.call(Want(0, EMBEDDING, index, size, 0, False, float("inf")), send, save)


async def _off_loop_if_many[T](work: Callable[[Sequence[str]], T], texts: Sequence[str]) -> T:
    """For a few texts, the hop to a thread and back takes longer than the cache does."""
    return work(texts) if len(texts) <= _LOCAL_BATCH else await asyncio.to_thread(work, texts)
