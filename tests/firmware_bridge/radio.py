"""A simulated radio, by bumble: controllers for the emulated machine, and centrals of our own."""

import asyncio
import threading
from contextlib import suppress

from bleak.exc import BleakError
from bumble.controller import Controller
from bumble.core import UUID, BaseBumbleError
from bumble.device import Device, Peer
from bumble.hci import Address
from bumble.host import Host
from bumble.keys import MemoryKeyStore
from bumble.link import LocalLink
from bumble.pairing import PairingConfig, PairingDelegate
from bumble.transport import open_transport
from bumble.transport.common import AsyncPipeSink

from firmware_bridge.ble import FROM_DEVICE_UUID, SERVICE_UUID, TO_DEVICE_UUID
from tests.firmware_bridge.bleak_backend import Backend

WEARABLE = "00:00:5E:00:53:01"
PATIENCE_S = 60


class PublicController(Controller):
    """bumble's link sends LE data from the random address, and BlueZ connects by the public one."""

    random_address = property(lambda self: self.public_address, lambda self, address: None)


class Radio:
    def __init__(self):
        self.loop = asyncio.new_event_loop()
        self.link = LocalLink()
        threading.Thread(target=self.loop.run_forever, daemon=True).start()

    def start(self, work):
        return asyncio.run_coroutine_threadsafe(asyncio.wait_for(work, PATIENCE_S), self.loop)

    def run(self, work):
        return self.start(work).result()

    async def add_uart_controller(self, address):
        """Returns the TCP port where it listens."""
        transport = await open_transport("tcp-server:127.0.0.1:0")
        PublicController(address, transport.source, transport.sink, self.link, address)
        return transport.server.sockets[0].getsockname()[1]

    async def add_central(
        self, address, io=PairingDelegate.DISPLAY_OUTPUT_AND_YES_NO_INPUT, **pairing
    ):
        controller = Controller(address, link=self.link)
        device = Device(address=Address(address), host=Host(controller, AsyncPipeSink(controller)))
        device.keystore = MemoryKeyStore()
        device.gatt_server.max_mtu = 23  # bluetoothd asks for more.
        device.pairing_config_factory = lambda _: PairingConfig(
            delegate=PairingDelegate(io),
            identity_address_type=PairingConfig.AddressType.RANDOM,
            **pairing,
        )
        await device.power_on()
        return Central(self, device)


class Central:
    """`packets` is every notification that it was sent, subscribed or not."""

    def __init__(self, radio, device):
        self.radio, self.device = radio, device
        self.connection = None
        self.packets = []
        self.in_range = True

    async def advertisement(self):
        seen = asyncio.Queue()
        self.device.on("advertisement", seen.put_nowait)
        await self.device.start_scanning()
        try:
            return await seen.get()
        finally:
            self.device.remove_listener("advertisement", seen.put_nowait)
            await self.device.stop_scanning()

    async def connect(self):
        address = Address(WEARABLE, Address.PUBLIC_DEVICE_ADDRESS)
        self.connection = connection = await self.device.connect(address)
        connection.on("disconnection", lambda _: setattr(self, "connection", None))
        self.peer = Peer(connection)
        notified = self.peer.gatt_client.on_att_handle_value_notification
        self.peer.gatt_client.on_att_handle_value_notification = lambda notification: (
            self.packets.append(notification.attribute_value),
            notified(notification),
        )

    async def discover(self):
        (service,) = await self.peer.discover_service(UUID(SERVICE_UUID))
        found = {item.uuid: item for item in await service.discover_characteristics()}
        self.from_device, self.to_device = (
            found[UUID(FROM_DEVICE_UUID)],
            found[UUID(TO_DEVICE_UUID)],
        )

    async def disconnect(self):
        if self.connection:
            with suppress(BaseBumbleError):
                await self.connection.disconnect()

    def backend(central):
        async def ask(work):
            future = central.radio.start(work)
            try:
                return await asyncio.wrap_future(future)
            except BaseBumbleError as error:
                raise BleakError(str(error)) from None
            except asyncio.CancelledError:  # bumble cancels what a lost connection was doing.
                if asyncio.current_task().cancelling():
                    raise
                raise BleakError("disconnected") from None

        async def join(client, pair):
            await central.disconnect()
            await central.connect()
            central.connection.on("disconnection", lambda _: client.dropped())
            await (central.connection.pair() if pair else central.connection.encrypt())
            await central.discover()

        class Client(Backend):
            @staticmethod
            async def scan():
                return [WEARABLE] if central.in_range and await ask(central.advertisement()) else []

            async def open(self, pair):
                await ask(join(self, pair))

            async def subscribe(self):
                await ask(central.from_device.subscribe(self.notified))

            async def write(self, packet):
                await ask(central.to_device.write_value(packet))

            async def shut(self):
                await ask(central.disconnect())

        return Client
