"""Mistakes a user can fix. Each message is one line that names the cause and the fix."""


class BridgeError(Exception):
    """The base of every journal and link error."""


class JournalError(BridgeError):
    """A journal is missing, damaged, too new, or another device's."""


class LinkError(BridgeError):
    """The device cannot be reached, or does not speak this release's protocol."""


class RefusedError(BridgeError):
    """The device understood a command and would not, or could not, carry it out."""
