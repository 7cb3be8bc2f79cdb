"""Tells systemd that the loop is making progress, as sd_notify(3) describes."""

import os
import socket
import time
from contextlib import suppress


class Watchdog:
    """Does nothing outside systemd."""

    def __init__(self) -> None:
        address = os.environ.get("NOTIFY_SOCKET", "")
        self._address = f"\0{address[1:]}" if address.startswith("@") else address
        self._interval_s = int(os.environ.get("WATCHDOG_USEC", 60_000_000)) / 1e6 / 4
        self._fed_s: float | None = None

    def feed(self) -> None:
        """Call once for each turn of the loop, and from nowhere else. The first says "ready"."""
        now_s = time.monotonic()
        if self._address and (self._fed_s is None or now_s - self._fed_s >= self._interval_s):
            message = b"READY=1\nWATCHDOG=1" if self._fed_s is None else b"WATCHDOG=1"
            # A message that systemd is too busy for goes again at the next turn.
            with suppress(OSError), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
                systemd.sendto(message, socket.MSG_DONTWAIT, self._address)
                self._fed_s = now_s
