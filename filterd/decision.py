"""Turns votes into a result for each recipient. Pure."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from filterd.config import Actions
from filterd.verdict import JUNK_LINE, Action, CountedVote, Reason, Result, Vote

# An allow-list entry beats all else, since junking good mail is worse than missing spam.
PRECEDENCE = (Action.ACCEPT, Action.REJECT, Action.QUARANTINE, Action.JUNK)
BASELINE = "baseline"
_BASELINE_REASON = (Reason("Where a message starts, as learned from the labels"),)
Weigh = Callable[[Mapping[str, float]], Mapping[str, float]]


class Ballot(NamedTuple):
    plugin: str
    vote: Vote
    weighed: bool = False
    shadow: bool = False


def decide(
    ballots: Sequence[Ballot], recipients: tuple[str, ...], weigh: Weigh, actions: Actions, soften: bool
) -> tuple[Result, ...]:
    """With `soften`, nothing is harsher than junk."""
    groups: dict[tuple[Ballot, ...], list[str]] = {}
    if recipients and any(ballot.vote.recipients is not None for ballot in ballots):
        for recipient in recipients:
            groups.setdefault(ballots_for(ballots, recipient), []).append(recipient)
        pairs = [(own, tuple(group)) for own, group in groups.items()]
    else:
        pairs = [(ballots_for(ballots, None), recipients)]
    return tuple(_result(_count(own, weigh), group, actions, soften) for own, group in pairs)


def ballots_for(ballots: Sequence[Ballot], recipient: str | None) -> tuple[Ballot, ...]:
    """The ballots that bear on one recipient, naming no other."""
    return tuple(
        ballot if scope is None else ballot._replace(vote=replace(ballot.vote, recipients=None))
        for ballot in ballots
        if (scope := ballot.vote.recipients) is None or recipient in scope
    )


def weighed_scores(ballots: Sequence[Ballot]) -> dict[str, float]:
    """What each plugin says whose weight is learned."""
    scores: dict[str, float] = {}
    for ballot in ballots:
        if ballot.weighed and not ballot.shadow:
            scores[ballot.plugin] = scores.get(ballot.plugin, 0.0) + ballot.vote.score
    return scores


def _count(ballots: Sequence[Ballot], weigh: Weigh) -> list[CountedVote]:
    shares = dict(weigh(weighed_scores(ballots)))
    # Weighed votes stay below twice the junk line, so half of them is always enough for a rescue.
    needed = min(0.0, -sum(shares.values()) / 2)
    counted = []
    for plugin, vote, weighed, shadow in ballots:
        written = max(vote.score, needed) if vote.rescues else vote.score
        points = 0.0 if shadow else shares.pop(plugin, 0.0) if weighed else written
        counted.append(CountedVote(plugin, vote, points, shadow))
    if rest := sum(shares.values()):
        counted.append(CountedVote(BASELINE, Vote(rest, _BASELINE_REASON), rest))
    return counted


def _result(votes: list[CountedVote], recipients: tuple[str, ...], actions: Actions, soften: bool) -> Result:
    score = float(sum(counted.points for counted in votes))
    outright = {c.vote.action: index for index, c in enumerate(votes) if c.vote.action and not c.shadow}
    ordered = next((action for action in PRECEDENCE if action in outright), None)
    if ordered:
        # Some clients judge by the score alone, so it has to agree with the action.
        agreed = min(score, 0.0) if ordered is Action.ACCEPT else max(score, JUNK_LINE)
        decider = votes[outright[ordered]]
        votes[outright[ordered]] = replace(decider, points=decider.points + agreed - score)
        score = agreed
    action = _action(score, ordered, actions, soften)
    tag = actions.tag is not None and score >= actions.tag
    return Result(recipients, score, action, tuple(votes), tag)


def _action(score: float, ordered: Action | None, actions: Actions, soften: bool) -> Action:
    if score < JUNK_LINE:
        return Action.ACCEPT
    if not soften:
        for action, line in ((Action.REJECT, actions.reject), (Action.QUARANTINE, actions.quarantine)):
            if ordered is action or (line is not None and score >= line):
                return action
    return Action.JUNK
