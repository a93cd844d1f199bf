"""A slow link to a loopback server of any protocol. It costs so little that many processes can share it."""

import asyncio
import threading
import time
from collections import deque
from dataclasses import dataclass
from typing import cast


@dataclass
class Exchange:
    """What a client sent in one go, until the end of the answer."""

    began: float
    line: str
    ended: float | None = None
    # The bytes of the answer, with its headers.
    received: int = 0


def longest_chain(exchanges: list[Exchange]) -> int:
    """The most exchanges of which no two overlap."""
    chain, free_from = 0, 0.0
    for ended, began in sorted((each.ended, each.began) for each in exchanges if each.ended):
        if began >= free_from:
            chain, free_from = chain + 1, ended
    return chain


class Link:
    """Adds `delay` seconds to all that a client sends."""

    def __init__(self, server: str, delay: float) -> None:
        self.host, _, port = server.removeprefix("http://").partition(":")
        self.server_port, self.delay = int(port), delay
        self.exchanges: deque[Exchange] = deque(maxlen=100_000)
        self.loop = asyncio.new_event_loop()
        listening = self.loop.create_server(lambda: _Client(self), "127.0.0.1", 0, backlog=4096)
        self.port = self.loop.run_until_complete(listening).sockets[0].getsockname()[1]
        self.endpoint = f"127.0.0.1:{self.port}"
        threading.Thread(target=self.loop.run_forever, daemon=True).start()

    def take(self) -> list[Exchange]:
        """The exchanges that began since the last call."""
        return [self.exchanges.popleft() for _ in range(len(self.exchanges))]


class _Client(asyncio.Protocol):
    def __init__(self, link: Link) -> None:
        self.link = link
        self.exchange: Exchange | None = None
        self.sent: asyncio.Queue[tuple[float, bytes]] = asyncio.Queue()

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self.transport = cast(asyncio.Transport, transport)
        self.task = self.link.loop.create_task(self.forward())

    def data_received(self, data: bytes) -> None:
        now = time.monotonic()
        if self.exchange is None or self.exchange.ended:
            self.exchange = Exchange(now, data[:200].partition(b" HTTP/")[0].decode("latin-1"))
            self.link.exchanges.append(self.exchange)
        self.sent.put_nowait((now + self.link.delay, data))

    def connection_lost(self, exc: Exception | None) -> None:
        self.sent.put_nowait((0, b""))

    async def forward(self) -> None:
        link = self.link
        server, _ = await link.loop.create_connection(lambda: _Server(self), link.host, link.server_port)
        while (item := await self.sent.get())[1]:
            await asyncio.sleep(item[0] - time.monotonic())
            server.write(item[1])
        server.close()


class _Server(asyncio.Protocol):
    def __init__(self, client: _Client) -> None:
        self.client = client

    def data_received(self, data: bytes) -> None:
        if self.client.exchange:
            self.client.exchange.ended = time.monotonic()
            self.client.exchange.received += len(data)
        if not self.client.transport.is_closing():
            self.client.transport.write(data)

    def connection_lost(self, exc: Exception | None) -> None:
        self.client.transport.close()
