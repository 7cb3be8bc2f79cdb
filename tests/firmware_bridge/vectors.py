"""The test vectors, read from the page that publishes them."""

import re
from pathlib import Path

PAGE = (Path(__file__).parents[2] / "docs/protocol.md").read_text(encoding="utf-8")
# Each is the bytes, whether they go to the device, and the frame in words, or "" for none.
VECTORS = [
    (bytes.fromhex(wire), sender == "receiver", words)
    for wire, sender, words in re.findall(
        r"^\| `([0-9a-f]+)` \| (device|receiver) \| (?:`(.*)`|nothing.*) \|$", PAGE, re.MULTILINE
    )
]


def in_words(frame):
    fields = vars(frame).items()
    values = (f"{key}={value.hex() if key == 'data' else int(value)}" for key, value in fields)
    return " ".join([type(frame).__name__, *values])
