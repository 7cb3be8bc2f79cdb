"""What the one LED shows. Each character of a pattern lasts a tenth of a second; `#` is lit."""

SLOT_S = 0.1

# These repeat. The two that last all day are dark nearly all the time, to spare the battery.
STATES = {
    "listening": "#".ljust(50),
    "muted": "#  #".ljust(50),
    "fault": "#  #  #".ljust(20),
    "uncalibrated": ("#" * 10).ljust(20),
    "calibrating": ("#" * 9).ljust(10),
    "alert": "##  ",
    "pairing": "######  #".ljust(15),
}

# These play once, in answer to the wearer.
SIGNALS = {
    "success": "   " + "#" * 30 + "   ",
    "failure": "# " * 15,
    "marked": "   " + "#" * 10 + "   ",
}


class Lights:
    def __init__(self) -> None:
        self._state = ""
        self._signal = ""
        self._since_s = 0.0

    def play(self, signal: str, now_s: float) -> None:
        self._signal, self._since_s = SIGNALS[signal], now_s

    def lit(self, state: str, now_s: float) -> bool:
        """Whether the LED is on. A new state's pattern starts at once, from its beginning."""
        # Rounded, because calls come about one slot apart and must not skip a slot by jitter.
        slot = round((now_s - self._since_s) / SLOT_S)
        if slot < len(self._signal):
            return self._signal[slot] == "#"
        if self._signal or state != self._state:
            self._state, self._signal, self._since_s, slot = state, "", now_s, 0
        pattern = STATES[state]
        return pattern[slot % len(pattern)] == "#"
