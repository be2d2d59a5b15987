"""`filterd check --pipe`, for procmail, maildrop and fetchmail."""

import os
import socket
import sys
from contextlib import closing
from http.client import HTTPConnection
from urllib.parse import urlencode

from filterd import log
from filterd.api import Filter
from filterd.config import Config, load_config
from filterd.envelope import Envelope
from filterd.errors import FilterdError
from filterd.plugins import describe
from filterd.scan import Outcome
from filterd.settings import Endpoint
from filterd.stamp import stamp
from filterd.state import prepare_state

SERVICE_SECONDS = 120


def filter_stream(envelope: Envelope) -> int:
    """The exit status. The message is written whatever fails, in case the caller ignores that status."""
    output, status = sys.stdin.buffer.read(), os.EX_OK
    try:
        output = _stamped(output, envelope, load_config())
    except Exception as error:
        log.event(describe(error), "error")
        status = os.EX_TEMPFAIL
    sys.stdout.buffer.write(output)
    sys.stdout.buffer.flush()
    return status


def _stamped(raw: bytes, envelope: Envelope, config: Config) -> bytes:
    try:
        prepare_state(config.state)
    except FilterdError as closed:  # a delivery agent runs as the mailbox's user
        if not config.http.listen:
            raise
        try:
            return _by_service(raw, envelope, config.http.listen)
        except OSError as error:
            raise FilterdError(
                f"filterd does not answer on {config.http.listen} ({error}); {closed}"
            ) from None
    from filterd.store import history

    with Filter(config) as spam_filter:
        scan = spam_filter.check(raw, envelope)
        history.write(spam_filter.site.store, [history.entry(scan, "pipe", Outcome.DELIVERED)])
    return stamp(scan, scan.verdict.mildest, config).apply(raw)


def _by_service(raw: bytes, envelope: Envelope, at: Endpoint) -> bytes:
    told = {name: getattr(envelope, name) for name in ("sender", "client_ip", "helo")}
    query = {name: value for name, value in told.items() if value is not None}
    path = f"/api/stamp?{urlencode({**query, 'recipient': envelope.recipients}, doseq=True)}"
    with closing(HTTPConnection(at.host or "localhost", at.port, SERVICE_SECONDS)) as connection:
        if at.path:
            connection.sock = socket.socket(socket.AF_UNIX)
            connection.sock.settimeout(SERVICE_SECONDS)
            connection.sock.connect(at.path)
        connection.request("POST", path, raw)
        response = connection.getresponse()
        answer = response.read()
    # Another program on that port might say 200 too, and its page must not replace the message.
    if response.status != 200 or response.getheader("Content-Type") != "message/rfc822":
        raise FilterdError(f"{at} answered {response.status}: {answer[:200].decode(errors='replace')}")
    return answer
