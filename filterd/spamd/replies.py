"""Writes spamd's replies. Clients match them to the letter, spaces included. Pure."""

import re

from filterd.config import Config
from filterd.scan import Scan
from filterd.spamd.request import Request
from filterd.stamp import Stamp, stamp
from filterd.text import printable
from filterd.verdict import JUNK_LINE, Result

PONG = b"SPAMD/1.5 0 PONG\r\n"
MAX_REPORT = 15_000  # spamc allows a reply 16 KB more than its size limit, and Exim reads 32 KB
MAX_LINE = 200
_OK = "SPAMD/1.1 0 EX_OK\r\n"
_SPAMC_BLANK_LINE = re.compile(rb"\r\n\r\n|\n\n")


def failure(status: int, cause: str) -> bytes:
    """`status` is from sysexits.h."""
    return f"SPAMD/1.0 {status} {_line(cause)}\r\n".encode()


def told(did: str | None) -> bytes:
    """With nothing done, spamc says that the message was already learned."""
    return (f"{_OK}{did}: local\r\n\r\n" if did else f"{_OK}\r\n").encode()


def verdict(request: Request, scan: Scan, config: Config) -> bytes:
    result = scan.verdict.mildest
    # Clients act on the answer, some on the number alone, and an observer must not make them.
    is_spam, score = (False, "0.0") if config.observe else (result.is_spam, result.shown_score)
    if request.verb == "RSPAMC":
        metric = f"Metric: default; {is_spam}; {score} / {JUNK_LINE} / 0.0"
        action = "add header" if is_spam else "no action"
        report = _report(result, stamp(scan, result, config))
        return f"RSPAMD/1.3 0 EX_OK\r\n{metric}\r\nAction: {action}\r\n".encode() + report
    head = f"Spam: {is_spam} ; {score} / {JUNK_LINE}\r\n\r\n"
    if request.verb == "CHECK":
        return f"{_OK}{head}".encode()
    body = b"" if request.verb == "REPORT_IFSPAM" and not is_spam else _body(request, scan, config)
    # Exim speaks 1.2, and cannot read a reply that has both headers.
    if request.version >= "1.3" or not request.verb.startswith("REPORT"):
        head = f"Content-length: {len(body)}\r\n{head}"
    return f"{_OK}{head}".encode() + body


def _body(request: Request, scan: Scan, config: Config) -> bytes:
    result = scan.verdict.mildest
    if request.verb == "SYMBOLS":
        return ",".join(map(_line, dict.fromkeys(result.tests))).encode()[:MAX_REPORT]
    marks = stamp(scan, result, config)
    if request.verb.startswith("REPORT"):
        return _report(result, marks)
    stamped = marks.apply(request.body)
    # After HEADERS, spamc appends what follows the first blank line of its own copy.
    if request.verb == "HEADERS" and (blank := _SPAMC_BLANK_LINE.search(request.body)):
        return stamped[: len(stamped) - len(request.body) + blank.end()]
    return stamped


def _report(result: Result, marks: Stamp) -> bytes:
    """The headers that filterd would add, for Exim to copy; a blank line; and each vote with its reasons."""
    lines = [*(f"{name}: {value}" for name, value in marks.headers), "", "Points  Plugin and reasons"]
    for counted in result.votes:
        lines.append(_line(f"{counted.points:+6.1f}  {counted.plugin}{' (shadow)' * counted.shadow}"))
        lines += [_line(f"          {reason}") for reason in counted.vote.reasons]
    report = "\n".join([*lines, ""]).encode()
    return report[: report.rfind(b"\n", 0, MAX_REPORT) + 1]


def _line(text: str) -> str:
    """One short line of ASCII, fit for a header."""
    return printable(text[:MAX_LINE]).encode("ascii", "backslashreplace").decode()[:MAX_LINE]
