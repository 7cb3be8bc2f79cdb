"""SSH and Wi-Fi, which a card has only when they are asked for."""

import hashlib
import re
from pathlib import Path

from export.flash.errors import FlashError
from export.flash.on_pi import BUNDLE, SSH_KEYS, WIFI


def ssh_files(key_file: Path) -> dict[str, bytes]:
    keys = key_file.read_text("utf-8-sig", errors="replace").strip()
    if "PRIVATE KEY" in keys or not re.search(r"^(ssh|ecdsa|sk)-\S+ AAAA", keys, re.MULTILINE):
        raise FlashError(f"{key_file} is not an OpenSSH public key: give the file ending in .pub")
    return {f"{BUNDLE}/{SSH_KEYS}": f"{keys}\n".encode()}


def wifi_files(name: str, password: str) -> dict[str, bytes]:
    """A NetworkManager connection. It holds the derived key and not the password."""
    ssid = name.encode()
    if not 1 <= len(ssid) <= 32:
        raise FlashError("a Wi-Fi network's name has 1 to 32 bytes: check --wifi")
    if not 8 <= len(password) <= 63:
        raise FlashError("a Wi-Fi password has 8 to 63 characters: try again")
    key = hashlib.pbkdf2_hmac("sha1", password.encode(), ssid, 4096, 32)
    # Written as a list of bytes, so that no character of the name needs escaping.
    connection = (
        "[connection]\nid=voice-stress-edge\ntype=wifi\n"
        f"[wifi]\nssid={''.join(f'{byte};' for byte in ssid)}\n"
        f"[wifi-security]\nkey-mgmt=wpa-psk\npsk={key.hex()}\n"
    )
    return {f"{BUNDLE}/{WIFI}": connection.encode()}
