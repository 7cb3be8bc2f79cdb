"""What both ends need of a transport."""

from typing import Protocol


class Port(Protocol):
    """A byte stream that may lose bytes, and reconnects by itself.

    `problem` says why it is down, or is None. Only `wake` may be called from another thread.
    """

    name: str
    problem: str | None

    def read(self, timeout_s: float) -> bytes:
        """Wait for bytes, at most `timeout_s` or until `wake`."""

    def write(self, data: bytes) -> None:
        """Never waits. Bytes that cannot be sent are dropped, and the protocol resends them."""

    def wake(self) -> None: ...

    def close(self) -> None: ...
