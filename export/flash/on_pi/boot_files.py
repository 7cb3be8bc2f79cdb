"""Edits to config.txt and cmdline.txt. Making one twice changes nothing more."""

import re

_BEGIN, _END = "# voice-stress-edge: begin", "# voice-stress-edge: end"

# Both microphones are always provided for, so that the settings file alone chooses between them.
_HARDWARE = """\
# The I2S microphone. This claims GPIO 16 and 18 to 21.
dtoverlay=googlevoicehat-soundcard
# The USB port is a serial port on a plain cable, and a host for a microphone on an OTG adapter.
dtoverlay=dwc2,dr_mode=otg
# An empty name ends the overlay, so that dtparam means the board again.
dtoverlay=
dtparam=watchdog=on
enable_uart=1
"""

_POWER_SAVINGS = """\
# A wearable has no speaker, camera or screen.
dtparam=audio=off
camera_auto_detect=0
display_auto_detect=0
arm_boost=0
"""

_SERIAL_CONSOLE = re.compile(r"console=(serial0|ttyS0|ttyAMA0|ttyGS0)\b")


def config(text: str, extra: str = "") -> str:
    theirs = re.sub(rf"(?s){_BEGIN}.*?{_END}\n?", "", text).rstrip()
    return f"{theirs}\n\n{_BEGIN}\n[all]\n{_HARDWARE}{extra}{_END}\n"


def card_config(text: str, wifi: bool) -> str:
    return config(text, _POWER_SAVINGS + ("" if wifi else "dtoverlay=disable-wifi\n"))


def cmdline(text: str) -> str:
    """Takes the console off the ports that carry events."""
    return " ".join(word for word in text.split() if not _SERIAL_CONSOLE.match(word)) + "\n"


def card_cmdline(text: str, wifi_country: str | None) -> str:
    # `resize` would stretch the root over the data partition.
    words = [word for word in cmdline(text).split() if word != "resize"]
    # Before the installer starts, this would fill the root's free space with a swap file.
    words.append("systemd.mask=rpi-resize-swap-file.service")
    if wifi_country:
        words.append(f"cfg80211.ieee80211_regdom={wifi_country}")
    return " ".join(words) + "\n"
