"""The core as a plain C program, for this machine or an emulated one."""

import shutil
import subprocess
from pathlib import Path

import pytest

from native.build import FLAGS, FOLDER, SOURCES

DRIVER = Path(__file__).with_name("driver.c")
WARNINGS = ["-Wall", "-Wextra", "-Wshadow", "-Werror"]
# The compiler, then the emulator. qemu64 is an x86-64 without AVX.
TARGETS = {
    "aarch64": (
        "aarch64-linux-gnu-gcc -static -mcpu=cortex-a53",
        "qemu-aarch64-static -cpu cortex-a53",
    ),
    "armv7": ("arm-linux-gnueabihf-gcc -static -mfpu=neon-vfpv4", "qemu-arm-static -cpu cortex-a7"),
    "sse2": ("x86_64-linux-gnu-gcc -static", "qemu-x86_64-static -cpu qemu64"),
}


def command(words):
    if not shutil.which(program := words.split()[0]):
        pytest.skip(f"{program} is not installed")
    return words.split()


def build(compiler, folder, main=DRIVER):
    program = Path(folder) / "program"
    name, *options = command(compiler)
    compile_ = [name, *FLAGS, *options, *WARNINGS, f"-I{FOLDER}", main, *SOURCES]
    subprocess.run([*compile_, "-lm", "-o", program], check=True)
    return program


def run(arguments, samples):
    return subprocess.run(
        arguments, input=samples.tobytes(), stdout=subprocess.PIPE, check=True
    ).stdout
