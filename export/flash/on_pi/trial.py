"""Run by a new release before it takes over.

It also leaves the bytecode that the service cannot write for itself. Compiling every dependency
would take minutes on a Pi Zero, so the large ones get only what is imported here.
"""

import compileall
import importlib

import numpy as np

import edge
from edge.model import BUILT_IN


def main() -> None:
    for name in ("edge", "firmware_bridge", "native", "dbus_fast", "gpiod", "serial", "soxr"):
        compileall.compile_dir(importlib.import_module(name).__path__[0], quiet=2)
    for name in ("edge.commands.run", "dbus_fast.aio", "platformdirs"):
        importlib.import_module(name)

    clip = edge.measure(np.sin(np.arange(16000, dtype=np.float32) / 20) / 10)
    for suffix in (".onnx", ".tflite"):
        edge.load_model(BUILT_IN / f"default{suffix}").compare(clip, clip)


if __name__ == "__main__":
    main()
