"""Runs servers beside the thread that conducts a run."""

import asyncio
import contextlib
import logging
import threading
from collections.abc import Callable, Coroutine, Iterator

# It warns of each client that hangs up right after a TLS handshake.
logging.getLogger("asyncio").setLevel(logging.ERROR)


@contextlib.contextmanager
def serving(listen: Callable[[], Coroutine[None, None, list[asyncio.Server]]]) -> Iterator[asyncio.AbstractEventLoop]:
    """The servers listen when the block begins, and their event loop has a thread of its own until it ends."""
    with asyncio.Runner() as runner:
        servers = runner.run(listen())
        loop = runner.get_loop()
        thread = threading.Thread(target=loop.run_forever)
        thread.start()
        try:
            yield loop
        finally:
            loop.call_soon_threadsafe(loop.stop)
            thread.join()
            for server in servers:
                server.close()
