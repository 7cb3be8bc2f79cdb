"""Two pseudo-terminals joined like a cable, to run a device and a receiver with no hardware."""

import os
import select
import threading
import tty
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress


@contextmanager
def null_modem(wire: Callable[[bytes], bytes] = bytes) -> Iterator[tuple[str, str]]:
    """Yield the paths of the two ends. `wire` is given the bytes in transit, and may spoil them."""
    (one, one_end), (other, other_end) = os.openpty(), os.openpty()
    stopped, stop = os.pipe()
    for near, far in ((one, one_end), (other, other_end)):
        tty.setraw(far)
        os.set_blocking(near, False)

    def relay() -> None:
        while stopped not in (ready := select.select([one, other, stopped], [], [])[0]):
            for source in ready:
                with suppress(BlockingIOError):  # Like a UART, it loses what nobody reads.
                    os.write(other if source == one else one, wire(os.read(source, 4096)))

    thread = threading.Thread(target=relay, name="null modem", daemon=True)
    thread.start()
    try:
        yield os.ttyname(one_end), os.ttyname(other_end)
    finally:
        os.write(stop, b"\0")
        thread.join()
        for descriptor in (one, one_end, other, other_end, stopped, stop):
            os.close(descriptor)
