"""Answering bluetoothd's questions about pairing.

Only Secure Connections has numeric comparison, and only that earns a key which opens a `secure-`
characteristic. So both ends ask for it, and confirm the number unseen. bluetoothd's own
`SecureConnections = only` is no alternative: Linux then drops every encrypted LE link.
"""

from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress

from dbus_fast import BusType, DBusError
from dbus_fast.aio import MessageBus
from dbus_fast.annotations import DBusObjectPath, DBusUInt32
from dbus_fast.service import ServiceInterface, dbus_method

from firmware_bridge.ble.bluez import ROOT, call

PATH = f"{ROOT}/agent"


class Agent(ServiceInterface):
    """`may_pair` is given the peer's path. Any other way to pair is unanswered, so refused."""

    def __init__(self, may_pair: Callable[[str], bool]) -> None:
        super().__init__("org.bluez.Agent1")
        self._may_pair = may_pair

    @dbus_method()
    def RequestConfirmation(self, device: DBusObjectPath, passkey: DBusUInt32) -> None:
        if not self._may_pair(device):
            raise DBusError("org.bluez.Error.Rejected", "pairing is closed")

    @dbus_method()
    def Cancel(self) -> None:
        pass

    @dbus_method()
    def Release(self) -> None:
        pass


async def register(bus: MessageBus, *, pairing: bool) -> None:
    """Claim a display only while `pairing`. Otherwise a peer could keep guessing at passkeys,
    which no agent is asked about."""

    async def ask(method: str, signature: str, *rest: str) -> None:
        await call(bus, "/org/bluez", f"org.bluez.AgentManager1.{method}", signature, PATH, *rest)

    with suppress(DBusError):  # It was not registered.
        await ask("UnregisterAgent", "o")
    await ask("RegisterAgent", "os", "DisplayYesNo" if pairing else "NoInputNoOutput")
    await ask("RequestDefaultAgent", "o")


@asynccontextmanager
async def confirming(may_pair: Callable[[str], bool]) -> AsyncIterator[None]:
    """Be a receiver's agent for a while: bleak brings none."""
    bus = await MessageBus(bus_type=BusType.SYSTEM).connect()
    try:
        bus.export(PATH, Agent(may_pair))
        await register(bus, pairing=True)
        yield
    finally:
        bus.disconnect()
