"""Lets a chore that is tried again and again fail without filling the log."""

from types import TracebackType

from filterd import log


class Outage:
    """Catches what one try raises, and logs it unless the try before failed alike."""

    def __init__(self, consequence: str, *caught: type[Exception]) -> None:
        self._consequence, self._caught = consequence, caught
        self.cause: str | None = None  # of the last try's failure

    def __enter__(self) -> None:
        pass

    def __exit__(self, _kind: object, error: BaseException | None, _trace: TracebackType | None) -> bool:
        cause = str(error) if isinstance(error, self._caught) else None
        if cause is not None and cause != self.cause:
            log.event(f"{self._consequence}: {cause}", "warning")
        self.cause = cause
        return cause is not None
