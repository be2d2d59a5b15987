"""Which unreported mail becomes an automatic label. Pure."""

from filterd.learning.label import Label
from filterd.verdict import Verdict


def confident_label(verdict: Verdict, now: float) -> Label | None:
    """The label for delivered mail that nobody has reported within `learning.automatic_after`."""
    return None
