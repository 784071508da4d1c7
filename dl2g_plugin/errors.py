"""The error that the commands print as one line."""


class InputError(ValueError):
    """A file, folder, option or argument cannot be used. The message names it and the cause."""
