"""An emulated Cortex-A53 with 512 MB and no network, booted from a card image."""

import base64
import functools
import re
import shutil
import socket
import struct
import subprocess
import tempfile
import time
from pathlib import Path

from tests.rig.base import base_image

TIMEOUT_S = 900
GPIO_DATA = 0x09030000  # The PL061 of QEMU's virt board.
# Kernel arguments that skip the first boot's services, and those that are slow to start.
ALREADY_SET_UP = [
    "cloud-init=disabled",
    "systemd.condition_first_boot=0",
    "systemd.mask=userconfig.service",
    "systemd.mask=NetworkManager.service",
    "systemd.mask=NetworkManager-wait-online.service",
    "systemd.mask=wpa_supplicant.service",
    "systemd.mask=serial-getty@ttyAMA0.service",
]


def boot_partition(image):
    """The image's FAT partition, as mtools' -i option names it."""
    with Path(image).open("rb") as file:
        (start,) = struct.unpack_from("<I", file.read(512), 454)
    return f"{image}@@{start * 512}"


class Machine:
    """Boots on entering `with`, and loses its power on leaving.

    With no `image` it is a throw-away copy of the base, without the first-boot services.
    `share` appears read-only at /mnt. The UART, /dev/serial0, listens at `serial_url`.
    """

    def __init__(self, image=None, *, share=None, qemu_args=(), kernel_args=()):
        self.image = image or base_image()
        self.share = share
        self.qemu_args = list(qemu_args)
        self.kernel_args = list(kernel_args)
        if image is None:
            self.qemu_args += ["-snapshot"]
            self.kernel_args += ALREADY_SET_UP

    def __enter__(self):
        self.folder = Path(tempfile.mkdtemp(prefix="rig-"))
        self.qemu = subprocess.Popen(self._command(), stdin=subprocess.DEVNULL)
        try:
            self.shell = self._connect("shell")
            self._read_until(rb"# $", TIMEOUT_S)
            self.shell.sendall(b"stty -echo -icanon -opost; PS1= exec sh\n")
            if self.share:
                self.run("mount -t 9p -o trans=virtio,ro,cache=loose,msize=512000 share /mnt")
        except BaseException:
            self.__exit__(BaseException)
            raise
        return self

    def __exit__(self, failure, *_):
        self.qemu.kill()
        self.qemu.wait()
        if failure:
            print(*re.findall(r".*\w\w.*", self.console())[-40:], sep="\n")
        shutil.rmtree(self.folder)

    def run(self, command, *, check=True, timeout_s=TIMEOUT_S):
        """Runs a shell command as root and returns its stdout and stderr together."""
        encoded = base64.b64encode(command.encode()).decode()
        self.shell.sendall(
            f'echo "<<"rig; sh -c "$(echo {encoded} | base64 -d)" </dev/null 2>&1; '
            'echo "rig>>"$?\n'.encode()
        )
        found = self._read_until(rb"(?s)<<rig\r?\n(.*)rig>>(\d+)\r?\n", timeout_s)
        output = found[1].decode(errors="replace")
        assert not check or found[2] == b"0", f"{command} failed:\n{output}"
        return output

    def wait_until(self, command, *, timeout_s=TIMEOUT_S):
        """Repeats a command until it succeeds. The shell opens early, long before boot ends."""
        self.run(f"until {command}; do sleep 3; done", timeout_s=timeout_s)

    def wait_for_boot(self):
        self.wait_until("systemctl is-active --quiet multi-user.target")

    def wait_for_restart(self, timeout_s=2 * TIMEOUT_S):
        """QEMU ends when the machine restarts, so that the next boot reads the card afresh."""
        assert self.qemu.wait(timeout_s) == 0

    def set_pin(self, line, high):
        """Drives an input of /dev/gpiochip0. Lines start low, and line 3 is the power button."""
        self._qtest(f"set_irq_in {self._gpio_path} unnamed-gpio-in {line} {int(high)}")

    def read_pin(self, line):
        return int(self._qtest(f"readb {GPIO_DATA + (4 << line)}"), 16) != 0

    @functools.cached_property
    def _gpio_path(self):
        with self._connect("monitor") as monitor:
            monitor.sendall(b"info qom-tree\n")
            devices = (re.search(r"/device\[\d+\](?= \(pl061)", row) for row in monitor.makefile())
            return "/machine/unattached" + next(filter(None, devices))[0]

    def _qtest(self, command):
        with self._connect("qtest") as qtest:
            qtest.sendall(f"{command}\n".encode())
            status, _, value = qtest.makefile().readline().strip().partition(" ")
        assert status == "OK", value
        return value

    def console(self):
        return (self.folder / "console").read_text(errors="replace")

    def _command(self):
        # The Pi's firmware does this: it loads these three files and names the real UART.
        files = ["::kernel8.img", "::initramfs8", "::cmdline.txt"]
        subprocess.run(["mcopy", "-i", boot_partition(self.image), *files, self.folder], check=True)
        cmdline = (self.folder / "cmdline.txt").read_text().replace("serial0", "ttyAMA0").split()
        cmdline += ["console=hvc0", "systemd.debug_shell=hvc1", "systemd.getty_auto=no"]
        cmdline += ["systemd.default_device_timeout_sec=900", "systemd.show_status=error"]
        # Hardening that is slow to emulate.
        cmdline += ["mitigations=off", "nokaslr", "init_on_alloc=0", "cryptomgr.notests"]
        with socket.create_server(("127.0.0.1", 0)) as free:
            port = free.getsockname()[1]
        self.serial_url = f"socket://127.0.0.1:{port}"
        options = [
            ("-M", "virt,acpi=off"),
            ("-cpu", "cortex-a53"),
            ("-m", "512"),
            ("-nic", "none"),
            ("-display", "none"),
            ("-kernel", self.folder / "kernel8.img"),
            ("-initrd", self.folder / "initramfs8"),
            ("-append", " ".join(cmdline + self.kernel_args)),
            ("-drive", f"file={self.image},format=raw,if=virtio"),
            ("-serial", f"tcp:127.0.0.1:{port},server=on,wait=off,nodelay=on"),
            ("-monitor", f"unix:{self.folder}/monitor,server=on,wait=off"),
            ("-accel", "tcg"),
            ("-qtest", f"unix:{self.folder}/qtest,server=on,wait=off"),
            ("-qtest-log", "none"),
            ("-device", "virtio-rng-pci"),
            ("-device", "virtio-serial-pci"),
            ("-chardev", f"file,id=console,path={self.folder}/console"),
            ("-device", "virtconsole,chardev=console"),
            ("-chardev", f"socket,id=shell,path={self.folder}/shell,server=on,wait=off"),
            ("-device", "virtconsole,chardev=shell"),
        ]
        if self.share:
            share = f"local,path={self.share},mount_tag=share,security_model=none,readonly=on"
            options.append(("-virtfs", share))
        words = [word for option in options for word in option]
        return ["nice", "qemu-system-aarch64", "-no-reboot", *words, *self.qemu_args]

    def _connect(self, name):
        connection = socket.socket(socket.AF_UNIX)
        while connection.connect_ex(str(self.folder / name)):
            assert self.qemu.poll() is None, "QEMU has stopped"
            time.sleep(0.1)
        return connection

    def _read_until(self, pattern, timeout_s):
        deadline = time.monotonic() + timeout_s
        heard = b""
        while not (found := re.search(pattern, heard)):
            self.shell.settimeout(max(deadline - time.monotonic(), 0.01))
            more = self.shell.recv(65536)
            assert more, f"the machine stopped after {heard[-2000:]!r}"
            heard += more
        return found
