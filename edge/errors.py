"""Mistakes a user can fix. Each message is one line that names the cause and the fix."""


class EdgeError(Exception):
    """The base of every error that a command prints in place of a traceback."""


class AudioError(EdgeError, ValueError):
    """A file or an array cannot be read as audio."""


class BaselineError(EdgeError):
    """A baseline is missing, damaged, or lacks a feature that the model needs."""


class CalibrationError(EdgeError):
    """The audio cannot serve as a calm baseline."""


class ModelError(EdgeError):
    """A model file cannot run on this device."""
