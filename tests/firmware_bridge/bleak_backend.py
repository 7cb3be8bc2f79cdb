"""Puts another radio under real bleak, so that the receiver's own BLE code is what is tested."""

import asyncio
from contextlib import suppress
from functools import partial

from bleak import BleakClient, BleakScanner
from bleak.backends.characteristic import BleakGATTCharacteristic
from bleak.backends.client import BaseBleakClient
from bleak.backends.scanner import AdvertisementData, BaseBleakScanner
from bleak.backends.service import BleakGATTService, BleakGATTServiceCollection

from firmware_bridge.ble import FROM_DEVICE_UUID, SERVICE_UUID, TO_DEVICE_UUID, central


class Backend(BaseBleakClient):
    """A subclass gives `scan`, `open`, `subscribe`, `write` and `shut`, and calls `notified` and
    `dropped` from any thread."""

    mtu_size = 23
    is_connected = False

    async def connect(self, pair, **_):
        self._loop = asyncio.get_running_loop()
        await self.open(pair)
        self.services = BleakGATTServiceCollection()
        self.services.add_service(service := BleakGATTService(None, 1, SERVICE_UUID))
        for handle, uuid in enumerate((FROM_DEVICE_UUID, TO_DEVICE_UUID), 2):
            self.services.add_characteristic(
                BleakGATTCharacteristic(None, handle, uuid, [], lambda: 20, service)
            )
        self.is_connected = True

    async def disconnect(self):
        await self.shut()

    async def start_notify(self, characteristic, callback, **_):
        self._callback = callback
        await self.subscribe()

    async def write_gatt_char(self, characteristic, data, response):
        await self.write(bytes(data))

    def notified(self, packet):
        self._loop.call_soon_threadsafe(self._callback, bytearray(packet))

    def dropped(self):
        self.is_connected = False
        with suppress(RuntimeError):  # The receiver has closed already.
            self._loop.call_soon_threadsafe(self._disconnected_callback)


def install(backend, monkeypatch):
    class Scanning(BaseBleakScanner):
        def __init__(self, callback, service_uuids, *_, **__):
            super().__init__(callback, service_uuids)

        async def start(self):
            self._task = asyncio.create_task(self._look())

        async def stop(self):
            self._task.cancel()

        async def _look(self):
            while True:
                await asyncio.sleep(0.02)
                for address in await backend.scan():
                    data = AdvertisementData(None, {}, {}, [SERVICE_UUID], None, -50, ())
                    details = {"path": f"/org/bluez/hci0/{address}".replace(":", "_")}
                    device = self.create_or_update_device(address, address, None, details, data)
                    self.call_detection_callbacks(device, data)

    class Scanner(BleakScanner):
        def __init__(self, *args, **options):
            super().__init__(*args, **options, backend=Scanning)

    backend.__abstractmethods__ = frozenset()  # The receiver reads nothing, and never unpairs.
    monkeypatch.setattr(central, "BleakScanner", Scanner)
    monkeypatch.setattr(central, "BleakClient", partial(BleakClient, backend=backend))
