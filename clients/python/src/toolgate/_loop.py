"""The one background event loop on which all requests run.

Sync and async callers share the same coroutines this way. It also lets a withdrawal or a report finish
when its caller has been cancelled, and keeps a held call alive while the caller's own loop is blocked.
"""

import asyncio
import atexit
import concurrent.futures
import os
import socket
import sys
import threading
from collections.abc import Coroutine
from concurrent.futures import Future
from typing import Any, TypeVar

T = TypeVar("T")
Work = Coroutine[Any, Any, T]

_INTERRUPT_CHECK_SECONDS = 0.1


class _Loop(asyncio.SelectorEventLoop):
    async def getaddrinfo(self, host: Any, port: Any, **options: Any) -> Any:
        try:
            return await super().getaddrinfo(host, port, **options)
        except RuntimeError:
            # Thread pools take no more work once the program is exiting.
            return socket.getaddrinfo(host, port, **options)


class _Background:
    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        self.lock = threading.Lock()
        self.loop: _Loop | None = None
        self.awaited: set[Future[Any]] = set()

    def spawn(self, work: Work[T]) -> Future[T]:
        """Starts work that goes on whatever happens to its caller. It must end by itself: exit waits for it."""
        with self.lock:
            if self.loop is None:
                loop = _Loop()
                threading.Thread(target=loop.run_forever, name="toolgate", daemon=True).start()
                self.loop = loop
        return asyncio.run_coroutine_threadsafe(work, self.loop)

    def wait(self, work: Work[T]) -> T:
        """Blocks until the work is done, and cancels it if the caller is interrupted."""
        future = self._spawn_awaited(work)
        try:
            while True:
                done, _ = concurrent.futures.wait([future], _INTERRUPT_CHECK_SECONDS)
                _share_interrupt()
                if done:
                    return future.result()
        finally:
            future.cancel()

    async def wait_async(self, work: Work[T]) -> T:
        return await asyncio.wrap_future(self._spawn_awaited(work))

    def _spawn_awaited(self, work: Work[T]) -> Future[T]:
        future = self.spawn(work)
        self.awaited.add(future)
        future.add_done_callback(self.awaited.discard)
        return future

    def finish(self) -> None:
        if self.loop is not None:
            for future in self.awaited.copy():
                future.cancel()
            self.spawn(_other_tasks()).result()


async def _other_tasks() -> None:
    while tasks := asyncio.all_tasks() - {asyncio.current_task()}:
        await asyncio.wait(tasks)


def _share_interrupt() -> None:
    """Interrupts a worker thread if the main thread is being interrupted.

    Only the main thread gets Ctrl-C. LangGraph runs tools in workers and waits for them before it lets the
    exception through, so the program would hang, and then run the function if somebody approved it.
    """
    main = threading.main_thread()
    if threading.current_thread() is not main:
        handled: Any = sys._current_exceptions().get(main.ident or 0)
        # Before Python 3.12 it is a triple, as from sys.exc_info().
        if isinstance(handled[1] if isinstance(handled, tuple) else handled, KeyboardInterrupt | SystemExit):
            raise KeyboardInterrupt


background = _Background()
atexit.register(background.finish)
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=background.reset)
