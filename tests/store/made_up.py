"""Makes history without a server."""

import os
import time

from filterd.envelope import Envelope
from filterd.message import Message
from filterd.scan import Outcome, Scan, id_at
from filterd.store import history
from filterd.verdict import Action, CountedVote, Reason, Result, Verdict, Vote
from tests.running import mail


def scan_of(subject="Lunch", author="a@example.net", *, age=3600.0, action="accept", rules=(), **envelope):
    moment = time.time() - age
    envelope = Envelope(**{"recipients": ("reader@example.org",), "arrived": moment, **envelope})
    vote = CountedVote("rules", Vote(1.0, tuple(Reason("", name) for name in rules)), 1.0)
    verdict = Verdict((Result(envelope.recipients, 1.0, Action(action), (vote,)),))
    message = Message(mail(subject, sender=author), envelope)
    return Scan(id_at(moment) + os.urandom(7).hex(), message, {}, verdict, (), {"read": 0.002})


def write(store, *scans, outcome=Outcome.DELIVERED):
    history.write(store, [history.entry(scan, "smtp", outcome) for scan in scans])
    return scans
