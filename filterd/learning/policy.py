"""Which unreported mail becomes an automatic label. Pure."""

from filterd.learning.label import Label, Source
from filterd.verdict import Result, Verdict

# Ham is taken more readily than spam: junked ham is seldom rescued, so that mistake would feed on itself.
HAM_BELOW, HAM_WEIGHT = -1.0, 0.5
SPAM_ABOVE, SPAM_WEIGHT = 6.7, 0.3


def confident_label(verdict: Verdict, now: float) -> Label | None:
    """The label for delivered mail that nobody has reported within `learning.automatic_after`."""
    if verdict.failures:
        return None
    if all(result.is_spam and _shared_score(result) > SPAM_ABOVE for result in verdict.results):
        return Label(True, Source.CONFIDENT, weight=SPAM_WEIGHT, created=now)
    if all(not result.is_spam and _shared_score(result) < HAM_BELOW for result in verdict.results):
        return Label(False, Source.CONFIDENT, weight=HAM_WEIGHT, created=now)
    return None


def _shared_score(result: Result) -> float:
    """Without the votes that count as written: one person's taste must not come back as everyone's label."""
    return sum(c.points for c in result.votes if not (c.vote.as_written or c.vote.action))
