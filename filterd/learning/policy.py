"""Which unreported mail becomes an automatic label. Pure."""

from filterd.decision import BASELINE
from filterd.learning.label import Label, Source
from filterd.verdict import Result, Verdict

# Ham is taken more readily than spam: junked ham is seldom rescued, so that mistake would feed on itself.
HAM_BELOW, HAM_WEIGHT = -1.0, 0.5
SPAM_ABOVE, SPAM_WEIGHT = 7.0, 0.3


def confident_label(verdict: Verdict, now: float) -> Label | None:
    """The label for delivered mail that nobody has reported within `learning.automatic_after`."""
    if verdict.failures:
        return None
    if all(result.is_spam and _shared(result, True) > SPAM_ABOVE for result in verdict.results):
        return Label(True, Source.CONFIDENT, weight=SPAM_WEIGHT, created=now)
    # The baseline is only caution. Spam that it let through must not be learned as ham.
    if all(not result.is_spam and _shared(result, False) < HAM_BELOW for result in verdict.results):
        return Label(False, Source.CONFIDENT, weight=HAM_WEIGHT, created=now)
    return None


def _shared(result: Result, with_baseline: bool) -> float:
    """Without the votes that count as written: one person's taste must not come back as everyone's label."""
    votes = (counted for counted in result.votes if with_baseline or counted.plugin != BASELINE)
    return sum(counted.points for counted in votes if not (counted.vote.as_written or counted.vote.action))
