"""Which unreported mail becomes an automatic label. Pure."""

from filterd.decision import BASELINE
from filterd.learning.label import Label, Source
from filterd.verdict import Result, Verdict

# Ham is taken more readily than spam: junked ham is seldom rescued, so that mistake would feed on itself.
HAM_BELOW, HAM_VOTES_BELOW, HAM_WEIGHT = -1.0, 4.0, 0.5
SPAM_ABOVE, SPAM_WEIGHT = 7.0, 0.3


def confident_label(verdict: Verdict, now: float) -> Label | None:
    """The label for delivered mail that nobody has reported within `learning.automatic_after`."""
    if verdict.failures:
        return None
    if all(map(_is_clearly_spam, verdict.results)):
        return Label(True, Source.CONFIDENT, weight=SPAM_WEIGHT, created=now)
    if all(map(_is_clearly_ham, verdict.results)):
        return Label(False, Source.CONFIDENT, weight=HAM_WEIGHT, created=now)
    return None


def _is_clearly_spam(result: Result) -> bool:
    return result.is_spam and _shared_score(result) > SPAM_ABOVE


def _is_clearly_ham(result: Result) -> bool:
    """The baseline is only caution, so the votes must be low without it too."""
    score = _shared_score(result)
    baseline = sum(counted.points for counted in result.votes if counted.plugin == BASELINE)
    return not result.is_spam and score < HAM_BELOW and score - baseline < HAM_VOTES_BELOW


def _shared_score(result: Result) -> float:
    """Without the votes that count as written: one person's taste must not come back as everyone's label."""
    return sum(c.points for c in result.votes if not (c.vote.as_written or c.vote.action))
