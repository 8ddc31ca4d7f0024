"""Usage: forwarder.py HOST PORT TARGET_PORT. Passes every connection on, until it is killed."""

import asyncio
import contextlib
import sys


async def copy(source: asyncio.StreamReader, sink: asyncio.StreamWriter) -> None:
    with contextlib.suppress(OSError), contextlib.closing(sink):
        while data := await source.read(1 << 16):
            sink.write(data)
            await sink.drain()


async def serve(host: str, port: int, target_port: int) -> None:
    async def link(from_client: asyncio.StreamReader, to_client: asyncio.StreamWriter) -> None:
        with contextlib.closing(to_client):
            from_server, to_server = await asyncio.open_connection(host, target_port)
            await asyncio.gather(copy(from_client, to_server), copy(from_server, to_client))

    await (await asyncio.start_server(link, host, port)).serve_forever()


if __name__ == "__main__":
    asyncio.run(serve(sys.argv[1], int(sys.argv[2]), int(sys.argv[3])))
