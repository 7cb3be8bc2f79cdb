"""The device's links. Each has a thread of its own, so no receiver can hold up the audio loop."""

import math
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any, Self

from firmware_bridge.errors import BridgeError, RefusedError
from firmware_bridge.events import Clock, Event, Status
from firmware_bridge.journal import Journal
from firmware_bridge.journal.writer import BATCH_S
from firmware_bridge.link_thread import LinkThread
from firmware_bridge.port import Port
from firmware_bridge.protocol.device_end import Session
from firmware_bridge.protocol.messages import MAX_MODEL_BYTES, Message
from firmware_bridge.serial_port import BAUD, SerialPort

if TYPE_CHECKING:
    from firmware_bridge.ble.peripheral import Peripheral

RECEIVER_WAIT_S = 5.0
# The journal's batch while a receiver asks for stored events promptly.
PROMPT_BATCH_S = 5.0
# At full speed a batch's audio passes about as fast as its commit, so a batch also lasts this long.
RACING_BATCH_WALL_S = 0.2

_CLOSE_WAIT_S = 0.2


@dataclass(frozen=True)
class Handlers:
    """What the device does on a receiver's command, in the thread that calls `Links.exchange`.

    Each but `status` returns new events for the journal, or raises RefusedError. `calibrate` only
    starts listening. `erase` follows the journal's own. `push_model` gets the file's content.
    """

    calibrate: Callable[[], Iterable[Event]]
    erase: Callable[[], Iterable[Event]]
    push_model: Callable[[bytes], Iterable[Event]]
    status: Callable[[], Mapping[str, Any]]


class Links:
    """Everything that leaves the device passes through here: to the journal, then the links.

    `serial` lists ports, which may be absent for now. A `replay` waits for its receiver, and one
    that is not `realtime` lets a sync collect the whole file. `prompt` shortens the journal's
    batches, for a caller who prints events as they come. No wait outlasts `stopping`.
    """

    def __init__(
        self,
        journal: Journal,
        handlers: Handlers,
        *,
        serial: Iterable[str] = (),
        baud: int = BAUD,
        ble: bool = False,
        wearer: str | None = None,
        replay: bool = False,
        realtime: bool = True,
        prompt: bool = False,
        stopping: Callable[[], bool] = lambda: False,
    ) -> None:
        self._journal = journal
        self._handlers = handlers
        self._wearer = wearer
        self._replay = replay
        self._racing = replay and not realtime
        self._prompt = prompt
        self._stopping = stopping
        self._released_s = -math.inf
        ports: list[Port] = [SerialPort(url, baud) for url in serial]
        self._peripheral: Peripheral | None = None
        if ble:
            from firmware_bridge.ble import open_peripheral

            self._peripheral = open_peripheral()
            ports.append(self._peripheral)
        self._links = [LinkThread(port, journal, wearer, replay) for port in ports]

    def __enter__(self) -> Self:
        for link in self._links:
            link.start()
        return self

    def __exit__(self, *_: object) -> None:
        for link in self._links:
            link.stop()
        deadline_s = time.monotonic() + _CLOSE_WAIT_S
        for link in self._links:
            link.join(max(deadline_s - time.monotonic(), 0))

    @property
    def faults(self) -> dict[str, str]:
        """Why each link that is down is down."""
        return {link.port.name: why for link in self._links if (why := link.port.problem)}

    @property
    def pairing(self) -> bool:
        return bool(self._peripheral and self._peripheral.pairing)

    def open_pairing(self) -> None:
        """Let one receiver pair over BLE within the next minute."""
        if self._peripheral:
            self._peripheral.open_pairing()

    def wait_for_receiver(self) -> None:
        """Return once a receiver has spoken, or after 5 s."""
        deadline_s = time.monotonic() + RECEIVER_WAIT_S
        while self._links and time.monotonic() < deadline_s and not self._stopping():
            if any(session.attached for session in self._sessions()):
                return
            time.sleep(0.01)

    def exchange(self, events: Sequence[Event], status: Status) -> list[Event]:
        """Take a block's events, carry out waiting commands, and return what may be printed."""
        for link in self._links:
            changed, link.status = link.status.state != status.state, status
            if changed:
                link.port.wake()
        self._journal.batch_s = self._batch_s()
        released = self._publish(events, self._journal.append(events, status.time_s))
        for link in self._links:
            # A sync begins by giving the time. Answered last, it takes in the whole replay.
            while link.commands and not (self._racing and link.commands[0][1]["type"] == "clock"):
                released += self._answer(link, status)
        return released

    def finish(self, events: Sequence[Event], status: Status) -> list[Event]:
        """The last `exchange`. A replay goes on until its receiver has everything, or has gone."""
        released = self.exchange(events, status) + self._publish([], self._journal.flush())
        self._racing = False
        while self._replay and not self._stopping():
            if all(link.settled for link in self._links):
                break
            time.sleep(0.01)
            released += self.exchange([], status)
        return released

    def _batch_s(self) -> float:
        if self._racing:
            return (
                math.inf if time.monotonic() < self._released_s + RACING_BATCH_WALL_S else BATCH_S
            )
        prompt = self._prompt or any(session.prompt for session in self._sessions())
        return PROMPT_BATCH_S if prompt else BATCH_S

    def _sessions(self) -> list[Session]:
        return [session for link in self._links if (session := link.end.session)]

    def _publish(self, fresh: Sequence[Event], released: list[Event]) -> list[Event]:
        if released:
            self._released_s = time.monotonic()
        for link in self._links:
            if released or (fresh and link.end.session and not self._racing):
                link.call(partial(link.end.publish, tuple(fresh), tuple(released)))
        return released

    def _answer(self, link: LinkThread, status: Status) -> list[Event]:
        session, command, heard_s = link.commands.popleft()
        released: list[Event] = []
        reply: Message
        try:
            events = list(self._carry_out(command, status, time.monotonic() - heard_s))
            released = self._publish([], self._journal.append(events, status.time_s))
            result = self._describe(status) if command["type"] in ("status", "push_model") else {}
            reply = {"result": result | {"last_seq": self._journal.last_seq}}
        except (BridgeError, OSError) as error:
            reply = {"error": str(error)}
        link.call(partial(session.send, type="reply", id=command["id"], **reply))
        return released

    def _carry_out(self, command: Message, status: Status, waited_s: float) -> Iterable[Event]:
        match command:
            case {"type": "status"}:
                return []
            case {"type": "clock", "utc_s": float(utc_s) | int(utc_s)} if 0 < utc_s < 2**35:
                utc_s = round(utc_s + waited_s, 2)
                return [Clock(time_s=round(status.time_s, 2), utc_s=utc_s, source="receiver")]
            case {"type": "collected", "journal": self._journal.id, "seq": int(seq)}:
                self._journal.mark_collected(seq)
                return []
            case {"type": "calibrate"}:
                return self._handlers.calibrate()
            case {"type": "erase", "journal": self._journal.id}:
                self._journal.erase()
                return self._handlers.erase()
            case {"type": "erase" | "collected"}:
                raise RefusedError("the device holds another journal by now; run the command again")
            case {"type": "push_model", "file": bytes(file)}:
                if len(file) > MAX_MODEL_BYTES:
                    raise RefusedError(f"the model is over {MAX_MODEL_BYTES:,} bytes")
                return self._handlers.push_model(file)
        raise RefusedError("the device does not know this command; upgrade it")

    def _describe(self, status: Status) -> Message:
        own = dict(self._handlers.status())
        journal = self._journal
        faults = [*own.pop("faults", []), *self.faults.values(), journal.fault]
        return {
            "state": status.state,
            "wearer": self._wearer,
            "journal": journal.id,
            "run": journal.run,
            "time_s": round(status.time_s, 2),
            "collected_seq": journal.collected_seq,
            "ble_address": self._peripheral and self._peripheral.address,
            **own,
            "faults": list(dict.fromkeys(filter(None, faults))),
        }
