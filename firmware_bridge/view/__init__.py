"""The terminal view that `edge run`, `edge demo` and `edge-link watch` share."""

from firmware_bridge.view.live import LiveView
from firmware_bridge.view.wording import describe

__all__ = ["LiveView", "describe"]
