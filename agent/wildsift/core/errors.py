"""Failures that a user can mend."""


class WildsiftError(Exception):
    """Its message is one line that names the cause and the cure."""


class UnreadableError(WildsiftError):
    """A picture or recording cannot be decoded, or is past a stated limit."""


class ModelFileError(WildsiftError):
    """A model cannot be loaded, which is no fault of the frame that needed it."""
