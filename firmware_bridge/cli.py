"""The `edge-link` command: a receiver for one wearable, over serial or BLE."""

import argparse
import signal
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from firmware_bridge.console import Parser, run_command
from firmware_bridge.errors import BridgeError
from firmware_bridge.events import Alert, Clear, compact_json
from firmware_bridge.receiver import Hello, Item, Lost, Progress, Received, Receiver
from firmware_bridge.serial_port import BAUD
from firmware_bridge.view import LiveView, describe
from firmware_bridge.view.wording import clock, printable


def watch(receiver: Receiver, args: argparse.Namespace) -> None:
    """show events as they happen"""
    items = _announced(receiver.watch(args.after, prompt=args.json))
    if not args.json:
        signal.signal(signal.SIGTERM, signal.default_int_handler)  # To give the cursor back.
        with LiveView(f"edge-link watch: {args.serial or 'BLE'}", "Ctrl-C ends") as view:
            for item in items:
                view.follow(item)
        return
    for item in items:
        if isinstance(item, Received):
            fields = item.event.to_dict()
            if item.wearer:
                fields["wearer"] = item.wearer
            if item.old and isinstance(item.event, Alert | Clear):
                fields["old"] = True
            print(compact_json(fields), flush=True)


def sync(receiver: Receiver, args: argparse.Namespace) -> None:
    """copy the device's journal into a state folder, and give the device the time"""
    with _progress("syncing") as progress:
        added = receiver.sync(args.state, progress)
    print(f"{added} new event{'s' * (added != 1)} in {args.state}")


def status(receiver: Receiver, args: argparse.Namespace) -> None:
    """print the device's state, model, journal and faults"""
    report = receiver.status()
    if args.json:
        print(compact_json(report))
        return
    report["running_for"] = clock(report.pop("time_s"))
    report["uncollected_events"] = report["last_seq"] - report.pop("collected_seq")
    faults = report.pop("faults")
    for key, value in [*report.items(), *(("fault", fault) for fault in faults)]:
        if value is not None:
            words = ("no", "yes")[value] if isinstance(value, bool) else value
            print(printable(f"{key.replace('_', ' '):<19}{words}"))


def pair(receiver: Receiver, args: argparse.Namespace) -> None:
    """pair over BLE, within the minute that the device's button opens"""
    wearer = printable(receiver.connect().wearer or "the device")
    print(f"{wearer} answers; a cable needs no pairing" if args.serial else f"paired with {wearer}")


def calibrate(receiver: Receiver, args: argparse.Namespace) -> None:
    """have the device record a new baseline, and wait for the outcome"""
    receiver.connect()
    _tell("the wearer should now talk calmly for about a minute")
    print(describe(receiver.calibrate()).split(maxsplit=1)[1])


def push_model(receiver: Receiver, args: argparse.Namespace) -> None:
    """replace the device's model"""
    with _progress("sending") as progress:
        name = receiver.push_model(args.file, progress)
    print(printable(f"the device now uses {args.file.name}, under the name {name}"))


def erase(receiver: Receiver, args: argparse.Namespace) -> None:
    """delete the device's baseline and journal"""
    hello = receiver.connect()
    if not args.yes:
        _tell(
            f"This deletes the baseline and the journal of {hello.wearer or 'the device'}, with "
            f"{hello.last_seq - hello.collected_seq} events never synced. Type yes to go on:"
        )
        if sys.stdin.readline().strip().lower() not in ("y", "yes"):
            raise BridgeError("nothing was erased; answer yes, or pass --yes")
    receiver.erase(hello.journal)
    print("erased")


def main(argv: Sequence[str] | None = None) -> int:
    args = _parser().parse_args(argv)

    def run() -> None:
        patience = {"timeout_s": args.timeout} if args.timeout else {}
        if args.ble:
            receiver = Receiver.ble(args.address, pair=args.command is pair, **patience)
        else:
            receiver = Receiver.serial(args.serial, args.baud, **patience)
        with receiver:
            args.command(receiver, args)

    return run_command("edge-link", run, BridgeError)


def _parser() -> argparse.ArgumentParser:
    parser = Parser(prog="edge-link", description="Receive from a wearable.")
    subparsers = parser.add_subparsers(metavar="COMMAND", required=True)
    for command in (watch, sync, status, pair, calibrate, push_model, erase):
        name, summary = command.__name__.replace("_", "-"), command.__doc__
        subparser = subparsers.add_parser(name, help=summary, description=summary)
        subparser.set_defaults(command=command, timeout=None)
        add = subparser.add_argument
        link = subparser.add_mutually_exclusive_group(required=True).add_argument
        link("--serial", metavar="PORT", help="/dev/ttyACM0, COM3, socket://HOST:PORT, ...")
        link("--ble", action="store_true", help="over Bluetooth Low Energy")
        add("--address", help="with --ble: which wearable, if several are in range")
        add("--baud", type=int, default=BAUD, help="with --serial (default: %(default)s)")
        if command is watch:
            add("--after", type=int, metavar="SEQ", help="start here, not at the last 1000 events")
        else:
            add(
                "--timeout",
                type=float,
                metavar="S",
                help="wait this long for a device (10; BLE 30)",
            )
        if command in (watch, status):
            add("--json", action="store_true", help="print one JSON object a line")
        if command is sync:
            add("--state", type=Path, required=True, metavar="DIR", help="one folder a device")
        if command is push_model:
            add("file", type=Path, metavar="FILE", help="a .onnx or .tflite from edge-export")
        if command is erase:
            add("--yes", action="store_true", help="do not ask first")
    return parser


def _announced(items: Iterator[Item]) -> Iterator[Item]:
    _tell("waiting for a device")
    for item in items:
        if isinstance(item, Hello):
            _tell(f"connected to {item.wearer or 'the device'}")
        elif isinstance(item, Lost):
            _tell(f"waiting: {item.reason}")
        yield item


def _tell(text: str) -> None:
    print(printable(text), file=sys.stderr, flush=True)


@contextmanager
def _progress(label: str) -> Iterator[Progress | None]:
    if not sys.stderr.isatty():
        yield None
        return
    from rich.console import Console
    from rich.progress import Progress as Bar

    with Bar(console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task(label, total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)
