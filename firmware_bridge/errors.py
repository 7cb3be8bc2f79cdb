"""Mistakes a user can fix. Each message is one line that names the cause and the fix."""


class BridgeError(Exception):
    """The base of every journal and link error."""
