"""`filterd check --pipe`, for procmail, maildrop and fetchmail."""

import os
import sys

from filterd import log
from filterd.api import Filter
from filterd.envelope import Envelope
from filterd.plugins import describe
from filterd.scan import Outcome
from filterd.stamp import stamp
from filterd.store import history


def filter_stream(envelope: Envelope) -> int:
    """The exit status. The message is written whatever fails, in case the caller ignores that status."""
    output = raw = sys.stdin.buffer.read()
    try:
        with Filter() as spam_filter:
            scan, site = spam_filter.check(raw, envelope), spam_filter.site
            stamped = stamp(scan, scan.verdict.mildest, site.config).apply(raw)
            history.write(site.store, [history.entry(scan, "pipe", Outcome.DELIVERED)])
        output = stamped
    except Exception as error:
        log.event(describe(error), "error")
    sys.stdout.buffer.write(output)
    sys.stdout.buffer.flush()
    return os.EX_TEMPFAIL if output is raw else os.EX_OK
