"""The objects that bluetoothd reads and calls: service, advertisement and pairing agent."""

from collections.abc import Callable
from typing import Annotated

from dbus_fast import DBusError, PropertyAccess
from dbus_fast.annotations import (
    DBusBool,
    DBusBytes,
    DBusDict,
    DBusObjectPath,
    DBusSignature,
    DBusStr,
)
from dbus_fast.service import ServiceInterface, dbus_method, dbus_property

from firmware_bridge.ble import FROM_DEVICE_UUID, SERVICE_UUID, TO_DEVICE_UUID

ROOT = "/org/voice_stress_edge"
APPLICATION = f"{ROOT}/gatt"
SERVICE = f"{APPLICATION}/service"

Strings = Annotated[list[str], DBusSignature("as")]
read_only = dbus_property(PropertyAccess.READ)


class Service(ServiceInterface):
    def __init__(self) -> None:
        super().__init__("org.bluez.GattService1")

    @read_only
    def UUID(self) -> DBusStr:
        return SERVICE_UUID

    @read_only
    def Primary(self) -> DBusBool:
        return True


class _Characteristic(ServiceInterface):
    def __init__(self, uuid: str, flags: list[str]) -> None:
        super().__init__("org.bluez.GattCharacteristic1")
        self._uuid, self._flags = uuid, flags

    @read_only
    def UUID(self) -> DBusStr:
        return self._uuid

    @read_only
    def Service(self) -> DBusObjectPath:
        return SERVICE

    @read_only
    def Flags(self) -> Strings:
        return self._flags


class FromDevice(_Characteristic):
    """Without `encrypt-notify`, bluetoothd lets an unpaired central subscribe."""

    def __init__(self) -> None:
        super().__init__(FROM_DEVICE_UUID, ["notify", "encrypt-notify"])

    def notify(self, packet: bytes) -> None:
        self.emit_properties_changed({"Value": packet})

    @read_only
    def Value(self) -> DBusBytes:
        return b""

    @dbus_method()
    def StartNotify(self) -> None:
        pass

    @dbus_method()
    def StopNotify(self) -> None:
        pass


class ToDevice(_Characteristic):
    """`on_write` is given the bytes, the central's path and its MTU."""

    def __init__(self, on_write: Callable[[bytes, str, int], None]) -> None:
        super().__init__(TO_DEVICE_UUID, ["write-without-response", "encrypt-write"])
        self._on_write = on_write

    @dbus_method()
    def WriteValue(self, value: DBusBytes, options: DBusDict) -> None:
        mtu = options["mtu"].value if "mtu" in options else 23
        self._on_write(bytes(value), options["device"].value, mtu)


class Advertisement(ServiceInterface):
    """The same on every wearable and at every moment: the service's UUID, and nothing else."""

    def __init__(self, on_release: Callable[[], None]) -> None:
        super().__init__("org.bluez.LEAdvertisement1")
        self._on_release = on_release

    @read_only
    def Type(self) -> DBusStr:
        return "peripheral"

    @read_only
    def ServiceUUIDs(self) -> Strings:
        return [SERVICE_UUID]

    @read_only
    def Discoverable(self) -> DBusBool:
        return True

    @dbus_method()
    def Release(self) -> None:
        self._on_release()


class Agent(ServiceInterface):
    """Asked about every pairing. What it does not implement, bluetoothd takes as refused."""

    def __init__(self, may_pair: Callable[[], bool]) -> None:
        super().__init__("org.bluez.Agent1")
        self._may_pair = may_pair

    @dbus_method()
    def RequestAuthorization(self, device: DBusObjectPath) -> None:
        if not self._may_pair():
            raise DBusError("org.bluez.Error.Rejected", "pairing is closed")

    @dbus_method()
    def Cancel(self) -> None:
        pass

    @dbus_method()
    def Release(self) -> None:
        pass
