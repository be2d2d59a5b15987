"""Turns a verdict into what a mail server is asked to do to its own copy of the message. Pure."""

from collections.abc import Collection

from msgspec.structs import replace

from filterd.milter import codec
from filterd.milter.codec import Mail
from filterd.scan import Scan
from filterd.server.told import bare
from filterd.stamp import Stamp
from filterd.verdict import Action

_HARSH = (Action.QUARANTINE, Action.REJECT)


def enforceable(scan: Scan, mail: Mail) -> Scan:
    """The scan with the actions that can be carried out."""
    if mail.is_cut:  # the quarantine would hold only a part, and a part is no ground to refuse the whole
        harshest = Action.JUNK
    elif scan.verdict.mildest.action is Action.QUARANTINE:  # one reply cannot refuse only some recipients
        harshest = Action.QUARANTINE
    else:
        return scan
    results = tuple(replace(r, action=harshest) if r.action in _HARSH else r for r in scan.verdict.results)
    return scan._replace(verdict=replace(scan.verdict, results=results))


def recipient_changes(mail: Mail, kept: Collection[str]) -> list[bytes]:
    return [codec.delete_recipient(each) for each in mail.recipients if bare(codec.text(each)) in kept]


def header_changes(mail: Mail, marks: Stamp) -> list[bytes]:
    """Deletions go from the bottom up and insertions come last, so that no change moves another's index."""
    space = b" " if mail.leading_space else b""
    watched = {*marks.removes, *(name for name, _ in marks.replaces), *(["subject"] if marks.tag else [])}
    counts = dict.fromkeys(map(str.encode, watched), 0)
    changes = []
    for name, value in zip(mail.names, mail.values, strict=True):
        if (key := name.rstrip().lower()) not in counts:
            continue
        counts[key] += 1
        old = value.decode(errors="surrogateescape")
        if marks.drops(key.decode(), old):
            changes.append(codec.change_header(name, counts[key], b""))
        elif key == b"subject" and (tagged := marks.subject(old)):
            changes.append(
                codec.change_header(name, counts[key], space + tagged.encode(errors="surrogateescape"))
            )
    added = (
        [*marks.headers, ("Subject", marks.tag)] if marks.tag and not counts[b"subject"] else marks.headers
    )
    insertions = [codec.insert_header(name.encode(), space + value.encode()) for name, value in added]
    return changes[::-1] + insertions[::-1]
