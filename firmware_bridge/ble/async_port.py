"""A `Port` whose work is done by an asyncio loop in a thread of its own."""

import asyncio
import queue
import re
import threading
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import suppress

# What one notification or write carries at the smallest MTU, 23.
SMALLEST_PACKET = 20

_MOST_UNSENT_WRITES = 64
_MOST_UNREAD_PACKETS = 4096
_CLOSE_WAIT_S = 3.0


def packets(data: bytes, size: int) -> Iterator[bytes]:
    """Each frame starts a packet, so a heartbeat or an alert notice is always exactly one."""
    for frame in re.findall(rb"\0[^\0]+\0", data):
        for start in range(0, len(frame), size):
            yield frame[start : start + size]


class AsyncPort(ABC):
    name = "BLE"

    def __init__(self) -> None:
        self.problem: str | None = None
        self._connected = False
        self._unread: queue.SimpleQueue[bytes] = queue.SimpleQueue()
        self._unsent: asyncio.Queue[bytes] = asyncio.Queue()
        self._runner = asyncio.Runner(loop_factory=asyncio.new_event_loop)
        self._loop = self._runner.get_loop()
        self._task = self._loop.create_task(self._run())
        self._thread = threading.Thread(target=self._main, name="BLE loop", daemon=True)
        self._thread.start()

    def read(self, timeout_s: float) -> bytes:
        parts = []
        with suppress(queue.Empty):
            parts.append(self._unread.get(timeout=max(timeout_s, 0)))
            while True:
                parts.append(self._unread.get_nowait())
        return b"".join(parts)

    def write(self, data: bytes) -> None:
        if data and self._connected and self._unsent.qsize() < _MOST_UNSENT_WRITES:
            self._loop.call_soon_threadsafe(self._unsent.put_nowait, data)

    def wake(self) -> None:
        self._received(b"")

    def close(self) -> None:
        # The short delay lets the last write, a goodbye, go out.
        with suppress(RuntimeError):  # The loop has ended already.
            self._loop.call_soon_threadsafe(lambda: self._loop.call_later(0.1, self._task.cancel))
        self._thread.join(_CLOSE_WAIT_S)

    @abstractmethod
    async def _run(self) -> None:
        """Keep the link up until cancelled: send `_unsent`, and pass packets to `_received`."""

    def _received(self, packet: bytes) -> None:
        if self._unread.qsize() < _MOST_UNREAD_PACKETS:
            self._unread.put(packet)

    def _main(self) -> None:
        with suppress(asyncio.CancelledError), self._runner:
            self._loop.run_until_complete(self._task)
