"""Works out what a rule file would have done to mail that has already arrived."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from msgspec.structs import replace

from filterd import Config, Envelope, Filter, Mail, Message, Result, read_index, read_mail
from filterd_plugins.rules.conditions import Reading
from filterd_plugins.rules.drafts import Draft
from filterd_plugins.rules.loader import load_rules
from filterd_plugins.rules.ruleset import RuleSet

_INDEX_START = re.compile(rb"(?:\xef\xbb\xbf)?(?:\s|#.*\n)*(?:spam|ham)[ \t]+[^\s:]", re.IGNORECASE)


class Sample(NamedTuple):
    mail: Mail
    spam: bool | None  # None leaves it to today's verdict


def samples(path: Path, spam: bool | None = None) -> Iterator[Sample]:
    """An index has its labels. A Maildir with a junk folder has spam there, and ham in its inbox."""
    if spam is None and (path / "index.tsv").is_file():
        path /= "index.tsv"
    if _is_index(path):
        labelled = read_index(path)
        yield from (Sample(Mail(str(file), file.read_bytes()), is_spam) for is_spam, file in labelled)
        return
    junk = [folder for name in (".Junk", ".Spam") if spam is None and (folder := path / name).is_dir()]
    yield from (Sample(mail, False if junk else spam) for mail in read_mail(path))
    yield from (Sample(mail, True) for folder in junk for mail in read_mail(folder))


def _is_index(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return bool(_INDEX_START.match(file.read(4096)))


def _envelope(raw: bytes) -> Envelope:
    """As far as delivery left it in the headers."""
    message = Message(raw)
    sender, delivered = message.header("return-path"), message.header("delivered-to")
    recipients = [delivered] if delivered else [mailbox.address for mailbox in message.to + message.cc]
    return Envelope(sender=sender and sender.strip("<>"), recipients=tuple(dict.fromkeys(recipients)))


def _outcome(result: Result) -> dict[str, Any]:
    return {"verdict": result.label, "action": result.action.value, "score": round(result.score, 2)}


def backtest(config: Config, path: Path, mail: Iterable[Sample]) -> dict[str, Any]:
    draft = Draft(config, [path])
    rules = [rule for rule in load_rules(config, draft.after) if draft.holds(rule.node.file)]
    tested = RuleSet(rules, lambda _: True)
    totals: Counter[bool] = Counter()
    hits = {rule: Counter[bool]() for rule in rules}
    changed = []
    with (
        Filter(replace(config, rules=draft.before)) as old,
        Filter(replace(config, rules=draft.after)) as new,
    ):
        for (source, raw), label in mail:
            scan = old.check(raw, _envelope(raw))
            spam = scan.verdict.mildest.is_spam if label is None else label
            totals[spam] += 1
            recipients = scan.message.envelope.recipients
            found = tested.hits(Reading(scan.message, scan.facts))
            for rule in (
                rule for rule in found if rule.scope(recipients, config.users.identify) != frozenset()
            ):
                hits[rule][spam] += 1
            rescan = new.run(new.site.rescan(scan.message, scan.facts))
            if pair := scan.first_change(rescan):
                change = {"before": _outcome(pair[0]), "after": _outcome(pair[1])}
                changed.append(
                    {"source": source, "subject": scan.message.subject, "label": _label(spam), **change}
                )
    return {
        "spam": totals[True],
        "ham": totals[False],
        "rules": [
            {"name": rule.name, "line": rule.node.line, "spam": count[True], "ham": count[False]}
            for rule, count in hits.items()
        ],
        "changed": changed,
    }


def _label(spam: bool) -> str:
    return "spam" if spam else "ham"
