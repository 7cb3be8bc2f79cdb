"""The receiver's side of BLE, through bleak."""

import asyncio
import sys
from contextlib import AsyncExitStack

from bleak import BleakClient, BleakScanner
from bleak.backends.device import BLEDevice
from bleak.exc import BleakError

from firmware_bridge.ble import FROM_DEVICE_UUID, SERVICE_UUID, TO_DEVICE_UUID
from firmware_bridge.ble.async_port import AsyncPort, packets
from firmware_bridge.errors import LinkError

SCAN_S = 4.0
RETRY_S = 1.0
SILENCE_S = 10.0

# bleak passes on whatever a dying connection to bluetoothd raises.
_FAILURES = (BleakError, OSError, EOFError)


class Central(AsyncPort):
    """Connects to `address`, or to the only wearable in range, and from then on only to that."""

    def __init__(self, address: str | None, pair: bool) -> None:
        self.address = address
        self._pair = pair
        self._fatal: Exception | None = None
        super().__init__()

    def read(self, timeout_s: float) -> bytes:
        if self._fatal:
            raise self._fatal
        return super().read(timeout_s)

    async def _run(self) -> None:
        try:
            device = await self._first_scan()
            while True:
                try:
                    if device := device or await self._scan():
                        await self._stay_connected(device)
                except _FAILURES as error:
                    self._suspect_pairing(str(error) or type(error).__name__)
                device = None
                await asyncio.sleep(RETRY_S)
        except Exception as error:  # For the receiver's own thread to raise.
            self._fatal = error
            self.wake()

    async def _first_scan(self) -> BLEDevice | None:
        """A computer with no Bluetooth is refused at once; later failures are waited out."""
        try:
            return await self._scan()
        except _FAILURES as error:
            raise LinkError(
                f"this computer has no working Bluetooth ({error}); turn it on, or use --serial"
            ) from None

    async def _scan(self) -> BLEDevice | None:
        if self.address:
            device = await BleakScanner.find_device_by_address(self.address, SCAN_S)
        else:
            found = await BleakScanner.discover(
                SCAN_S, return_adv=True, service_uuids=[SERVICE_UUID]
            )
            nearest = sorted(found.values(), key=lambda seen: -seen[1].rssi)
            if len(nearest) > 1:
                listed = ", ".join(f"{seen.address} ({data.rssi} dBm)" for seen, data in nearest)
                raise LinkError(f"several wearables are in range; give --address one of {listed}")
            device = nearest[0][0] if nearest else None
        if device:
            self.address = device.address
        else:
            self.problem = f"{self.address or 'the wearable'} is off, out of range or in use"
        return device

    async def _stay_connected(self, device: BLEDevice) -> None:
        # An empty write wakes the loop below, to see that the link is down.
        client = BleakClient(
            device, lambda _: self._unsent.put_nowait(b""), [SERVICE_UUID], pair=self._pair
        )
        # BlueZ reports no error when the wearable refuses a subscription.
        silence = self._loop.call_later(SILENCE_S, self._suspect_pairing, "it stays silent")

        def on_notification(_: object, packet: bytearray) -> None:
            silence.cancel()
            self.problem, self._pair = None, False
            self._received(bytes(packet))

        async with AsyncExitStack() as stack:
            stack.callback(silence.cancel)
            if self._pair and sys.platform == "linux":
                from firmware_bridge.ble.agent import confirming

                await stack.enter_async_context(confirming(device.details["path"].__eq__))
            await stack.enter_async_context(client)
            await client.start_notify(FROM_DEVICE_UUID, on_notification)
            await self._write_until_disconnected(client)
        self.problem = self.problem or f"{self.address} has disconnected"

    async def _write_until_disconnected(self, client: BleakClient) -> None:
        to_device = client.services.get_characteristic(TO_DEVICE_UUID)
        if not to_device:
            raise BleakError("it has no wearable's service")
        self._connected = True
        try:
            while client.is_connected:
                data = await self._unsent.get()
                for packet in packets(data, to_device.max_write_without_response_size):
                    await client.write_gatt_char(to_device, packet, response=False)
        finally:
            self._connected = False

    def _suspect_pairing(self, symptom: str) -> None:
        self.problem = (
            f"cannot use {self.address} ({symptom}); if it is not paired, open pairing with its "
            "button and run `edge-link pair --ble`"
        )
