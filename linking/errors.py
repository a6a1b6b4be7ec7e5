"""The error that users are meant to read."""


class DelicateError(Exception):
    """Something the user can put right. Its message names the cause and is shown as it is."""


class OutdatedModel(DelicateError):
    """A model was trained on other features than this release computes."""
