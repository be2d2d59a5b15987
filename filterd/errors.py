"""Errors whose text is meant for the person who runs filterd."""


class FilterdError(Exception):
    """Something a user can mend. The text names the cause; no traceback is shown."""


class TemporaryError(FilterdError):
    """The work cannot be done now. A door answers with its protocol's "try again later"."""
