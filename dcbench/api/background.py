"""An event loop in a thread of its own, so that blocking calls work in a notebook and keep connections."""

import asyncio
import threading
import weakref
from collections.abc import Callable, Coroutine
from concurrent.futures import Future
from contextlib import suppress
from typing import Any

import uvloop

from dcbench.errors import DcbenchError

type Work[T] = Callable[[], Coroutine[Any, Any, T]]


class Background:
    """It closes with `owner`, or when the program ends. `clean_up` must not refer to `owner`."""

    def __init__(self, owner: object, clean_up: Work[None]) -> None:
        self._name, self._clean_up = type(owner).__name__, clean_up
        self._loop = uvloop.new_event_loop()
        self._thread = threading.Thread(target=self._serve, name="dcbench", daemon=True)
        self._thread.start()
        self._closing: Future[None] | None = None
        self._finalizer = weakref.finalize(owner, self._close)

    def run[T](self, work: Work[T]) -> T:
        future = self._submit(work)
        try:
            return future.result()
        finally:
            future.cancel()  # after KeyboardInterrupt

    async def run_async[T](self, work: Work[T]) -> T:
        return await asyncio.wrap_future(self._submit(work))

    def close(self) -> None:
        self._finalizer()

    def _submit[T](self, work: Work[T]) -> Future[T]:
        if self._closing:
            raise DcbenchError(f"this {self._name} is closed.")
        return asyncio.run_coroutine_threadsafe(work(), self._loop)

    def _close(self) -> None:
        self._closing = self._submit(self._clean_up)
        self._closing.add_done_callback(lambda _: self._loop.call_soon_threadsafe(self._loop.stop))
        if threading.current_thread() is not self._thread:  # where the garbage collector may also call this
            self._closing.result()
            self._thread.join()

    def _serve(self) -> None:
        # Leaving the runner cancels what is left. At exit, it may fail to start a thread for that.
        with suppress(RuntimeError), asyncio.Runner(loop_factory=lambda: self._loop):
            self._loop.run_forever()
