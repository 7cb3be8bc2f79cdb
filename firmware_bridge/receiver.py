"""The receiver, for Python programs and for `edge-link`. docs/links.md has an example."""

import math
import time
from collections import deque
from collections.abc import Callable, Iterator
from itertools import count
from pathlib import Path
from typing import Any, Self

from firmware_bridge.errors import JournalError, LinkError, RefusedError
from firmware_bridge.events import Calibration
from firmware_bridge.journal import JournalCopy
from firmware_bridge.port import Port
from firmware_bridge.protocol.messages import MAX_MODEL_BYTES, Hello, Message
from firmware_bridge.protocol.receiver_end import Heard, Lost, Page, ReceiverEnd, Reply, Unreadable
from firmware_bridge.protocol.watcher import Item, Preview, Received, Watcher
from firmware_bridge.serial_port import BAUD, SerialPort

__all__ = ["Hello", "Item", "Lost", "Preview", "Received", "Receiver"]

Progress = Callable[[int, int], None]


class Receiver:
    """One device, over one link. Every call but `watch` gives up on an absent device after
    `timeout_s`, with LinkError. A command that the device turns down raises RefusedError."""

    def __init__(self, port: Port, timeout_s: float = 10.0) -> None:
        self._port = port
        self._timeout_s = timeout_s
        self._end = ReceiverEnd()
        self._heard: deque[Heard] = deque()
        self._command_ids = count(1)
        self._stopping = False

    @classmethod
    def serial(cls, url: str, baud: int = BAUD, timeout_s: float = 10.0) -> Self:
        return cls(SerialPort(url, baud), timeout_s)

    @classmethod
    def ble(cls, address: str | None = None, timeout_s: float = 30.0, pair: bool = False) -> Self:
        """With no `address`, the only wearable in range. `pair` needs the device's minute open."""
        from firmware_bridge.ble import open_central

        return cls(open_central(address, pair), timeout_s)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._hang_up()
        self._port.close()

    def stop(self) -> None:
        """End `watch`, from another thread."""
        self._stopping = True
        self._port.wake()

    def connect(self) -> Hello:
        """Wait for the device, and return who it is."""
        deadline_s = time.monotonic() + self._timeout_s
        self._pump(0.0)
        while not self._end.hello:
            if time.monotonic() >= deadline_s:
                raise LinkError(
                    self._port.problem
                    or f"no device answered on {self._port.name} in {self._timeout_s:g} s; "
                    "check that `edge run` is running there with this link"
                )
            self._pump(deadline_s)
        self._heard.clear()
        return self._end.hello

    def watch(self, after: int | None = None, *, prompt: bool = True) -> Iterator[Item]:
        """Follow the device for ever, through restarts and drop-outs. Each event comes once.

        It starts with the recent past, or after `seq` number `after`. With `prompt`, the device
        stores segments within 5 s, not 30 s, at the cost of more writes to its card.
        """
        watcher: Watcher | None = None
        problem = None
        self._hang_up()
        while not self._stopping:
            heard = self._next(watcher.deadline_s if watcher else math.inf)
            if isinstance(heard, Hello) and not watcher:
                watcher = Watcher(heard, after)
            if self._port.problem != problem and (problem := self._port.problem):
                yield Lost(problem)
            if not watcher:
                continue
            items = watcher.hear(heard, time.monotonic()) if heard else []
            if isinstance(heard, Hello):
                self._subscribe(heard, watcher.place, watch=True, prompt=prompt)
                self._give_time(heard)
            yield from items
            if isinstance(heard, Page) and heard.type == "events":
                self._end.send(type="have", seq=watcher.place)
            if not self._heard:
                yield from watcher.poll(time.monotonic())
        self._stopping = False

    def sync(self, folder: str | Path, progress: Progress | None = None) -> int:
        """Copy what the device holds into a state folder, and return how many events were new."""
        self._hang_up()
        hello = self.connect()
        with JournalCopy(folder, hello.journal) as copy:
            copy.check_behind(hello.last_seq)
            added, goal = 0, None
            while goal is None or copy.last_seq < goal:
                if self.connect().journal != hello.journal:
                    raise LinkError("the device was erased or swapped during the sync")
                try:
                    if goal is None:  # Giving the time also makes the device store its open batch.
                        goal = self._command("clock", utc_s=time.time())["last_seq"]
                    self._subscribe(hello, copy.last_seq - 1)  # One twice, to compare.
                    while copy.last_seq < goal:
                        added += copy.add(self._next_page().events)
                        if progress:
                            progress(added, added + max(goal - copy.last_seq, 0))
                except _Interrupted:
                    continue
            self._end.send(type="collected", id=0, journal=hello.journal, seq=copy.last_seq)
            self._drain()
        return added

    def status(self) -> dict[str, Any]:
        """The device's state, wearer, model, journal and faults."""
        self.connect()
        return self._command("status")

    def calibrate(self) -> Calibration:
        """Have the device listen to its wearer, and wait for the new baseline."""
        self._hang_up()
        hello = self.connect()
        self._subscribe(hello, self._command("calibrate")["last_seq"])
        self._give_time(hello)
        while True:
            for event in self._next_page().events:
                if isinstance(event, Calibration) and event.reason:
                    raise RefusedError(
                        f"calibration failed, and the baseline is as it was: {event.reason}"
                    )
                if isinstance(event, Calibration):
                    return event

    def push_model(self, path: str | Path, progress: Progress | None = None) -> str:
        """Replace the device's model once the new one passes a trial run, and return its name."""
        path = Path(path)
        if path.suffix.lower() not in (".onnx", ".tflite"):
            raise RefusedError(f"{path} is not a .onnx or .tflite file; make one with edge-export")
        if path.stat().st_size > MAX_MODEL_BYTES:
            raise RefusedError(
                f"{path} is over the limit of {MAX_MODEL_BYTES // 10**6} MB; train a smaller model"
            )
        file = path.read_bytes()
        self.connect()
        status = self._command("push_model", progress, file=file)
        return str(status.get("model"))

    def erase(self, journal: str) -> None:
        """Delete the baseline and the journal, if `journal` (see `connect`) is still the one."""
        self.connect()
        self._command("erase", journal=journal)

    def _hang_up(self) -> None:
        """End any session, so that nothing of an earlier subscription is still to come."""
        self._port.write(self._end.close())
        self._heard.clear()

    def _subscribe(self, hello: Hello, after: int, **options: bool) -> None:
        self._end.send(type="subscribe", journal=hello.journal, after=after, **options)

    def _give_time(self, hello: Hello) -> None:
        if not hello.replay:
            self._end.send(type="clock", id=0, utc_s=time.time())

    def _command(self, name: str, progress: Progress | None = None, **fields: object) -> Message:
        command_id = next(self._command_ids)
        self._end.send(type=name, id=command_id, **fields)
        channel = self._end.channel
        total = channel.unsent_bytes if channel else 0
        while channel:
            heard = self._next(math.inf)
            if progress:
                progress(total - channel.unsent_bytes, total)
            if isinstance(heard, Lost):
                break
            if isinstance(heard, Reply) and heard.id == command_id:
                if heard.error:
                    raise RefusedError(f"the device refused: {heard.error}")
                return heard.result
        raise _Interrupted

    def _next_page(self) -> Page:
        while True:
            match self._next(math.inf):
                case Page(type="events") as page:
                    return page
                case Unreadable(error):
                    raise JournalError(f"the device cannot read its journal: {error}")
                case Lost() | Hello():
                    raise _Interrupted

    def _drain(self) -> None:
        """Wait briefly until the device has what was sent."""
        deadline_s = time.monotonic() + 2
        while self._end.channel and not self._end.channel.drained and time.monotonic() < deadline_s:
            self._pump(deadline_s)

    def _next(self, deadline_s: float) -> Heard | None:
        if not self._heard:
            self._pump(deadline_s)
        return self._heard.popleft() if self._heard else None

    def _pump(self, deadline_s: float) -> None:
        self._port.write(self._end.poll(time.monotonic()))
        data = self._port.read(min(deadline_s, self._end.deadline_s) - time.monotonic())
        self._heard += self._end.feed(data, time.monotonic())
        self._port.write(self._end.poll(time.monotonic()))


class _Interrupted(LinkError):
    """The session ended. `sync` opens another; a command cannot know if it was carried out."""

    def __str__(self) -> str:
        return "lost the device before it answered; see `edge-link status`, and retry"
