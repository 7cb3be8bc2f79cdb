"""The live panel's picture: state, level, speech, and the score of each recent segment."""

from collections import deque
from dataclasses import dataclass, field

from rich.console import Console, ConsoleOptions, Group, RenderResult
from rich.panel import Panel
from rich.text import Text

from firmware_bridge.events import Segment, State, Status
from firmware_bridge.view.wording import clock, printable

_CHART_ROWS = 6
_EIGHTHS = " ▁▂▃▄▅▆▇█"
_METER_WIDTH = 24
_QUIETEST_DB = -80
_STATE_STYLES = {
    State.UNCALIBRATED: "black on yellow",
    State.CALIBRATING: "black on cyan",
    State.LISTENING: "black on green",
    State.ALERT: "bold white on red",
    State.MUTED: "white on blue",
    State.FAULT: "bold white on magenta",
}


@dataclass
class Dashboard:
    """A rich renderable. `segments` pairs each with whether it came during an alert."""

    title: str
    hint: str = ""
    status: Status | None = None
    segments: deque[tuple[Segment, bool]] = field(default_factory=lambda: deque(maxlen=300))

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        rows = [self._headline(), Text(), *self._chart(max(options.max_width - 9, 2))]
        yield Panel(Group(*rows), title=Text(printable(self.title)), title_align="left")
        # Even when empty: after a full line, a typed "^C" would wrap and spoil the next drawing.
        yield Text(f"  {printable(self.hint)}", style="dim")

    def _headline(self) -> Text:
        status = self.status
        if not status:
            return Text("waiting", style="dim")
        level_db = _QUIETEST_DB if status.level_db is None else max(_QUIETEST_DB, status.level_db)
        lit = round(min(1 - level_db / _QUIETEST_DB, 1) * _METER_WIDTH)
        return Text.assemble(
            (f" {status.state.upper():^12} ", _STATE_STYLES[status.state]),
            f" {clock(status.time_s):>8}   level ",
            ("█" * lit, "green" if status.speaking else ""),
            ("·" * (_METER_WIDTH - lit), "dim"),
            f" {level_db:3.0f} dB  " if level_db > _QUIETEST_DB else " " * 9,
            ("speech", "bold green") if status.speaking else ("quiet", "dim"),
            no_wrap=True,
            overflow="crop",
        )

    def _chart(self, width: int) -> list[Text]:
        shown = list(self.segments)[-(width // 2) :]
        rows = []
        for row in reversed(range(_CHART_ROWS)):
            label = {_CHART_ROWS - 1: "1.0", _CHART_ROWS // 2: "0.5", 0: "0.0"}.get(row, "")
            text = Text.assemble((f"{label:>3} │", "dim"))
            for segment, alerting in shown:
                if segment.score is None:
                    text.append("  " if row else "· ", "dim")
                else:
                    eighths = max(round(segment.score * _CHART_ROWS * 8), 1) - row * 8
                    text.append(
                        _EIGHTHS[min(max(eighths, 0), 8)] * 2, "red" if alerting else "cyan"
                    )
            rows.append(text)
        caption = "score of each segment: above 0.5 is more stressed than the baseline"
        if shown:
            first, last = shown[0][0], shown[-1][0]
            latest = f"not scored: {last.reason}" if last.score is None else f"{last.score:.2f}"
            caption = f"score, {clock(first.time_s)} to {clock(last.time_s)}; latest {latest}"
        return [*rows, Text(f"     {printable(caption)}", style="dim", no_wrap=True)]
