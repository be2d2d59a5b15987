"""Padding must not push content out of view, nor any field past its bound."""

import hashlib
import random

import pytest

from filterd.message import Message, bounds
from tests.message.samples import file_part, multipart

PLAIN = b"Subject: hello\n\n"
HTML = b"Subject: hello\nContent-Type: text/html\n\n"
LURE = b" claim at https://lure.example/x "


def repeated(filler):
    return filler * (700_000 // len(filler))


def numbered(filler, count=30_000):
    return b"".join(filler.replace(b"#", b"%d" % number) for number in range(count))


def around(filler, middle=LURE):
    return filler + middle + filler


PADDED = {
    "blank lines": lambda: PLAIN + around(repeated(b" \n")),
    "one line": lambda: PLAIN + numbered(b"a word or two # ") + LURE,
    "repeated lines": lambda: PLAIN + around(repeated(b"lorem ipsum\n")),
    "zero width": lambda: HTML + around(repeated(b"&zwnj;&nbsp;")),
    "comments": lambda: HTML + around(b"<!--" + numbered(b"<p>some old text #") + b"-->"),
    "styles": lambda: HTML + around(b"<style>" + numbered(b"<p>some old text #") + b"</style>"),
    "hidden text": lambda: HTML + around(b"<div hidden>" + numbered(b"<p>some more text #</p>") + b"</div>"),
    "inline image": lambda: HTML + around(b'<img src="data:image/png;base64,' + repeated(b"AAAA") + b'">'),
    "nested tags": lambda: HTML + repeated(b"<div>") + LURE,
    "links": lambda: HTML + around(numbered(b'<a href="https://pad.example/#"></a>', 10_000)),
    "headers": lambda: around(numbered(b"X-Pad-#: y\n"), b"Subject: hello\n") + b"\n" + LURE,
    "subject": lambda: b"Subject:" + repeated(b" \n") + b" hello\n\n" + LURE,
    "empty parts": lambda: multipart(*[b""] * 50_000, b"\n" + LURE, *[b""] * 50_000),
    "parts": lambda: multipart(*(b"\npart number %d" % n for n in range(40_000)), b"\n" + LURE),
    "long parts": lambda: multipart(b"\n" + numbered(b"a #\n"), b"\n" + LURE, b"\n" + numbered(b"b #\n")),
    "nested parts": lambda: numbered(multipart(boundary=b"b#")[:-3] + b"\n", 5000) + b"\n" + LURE,
    "nested messages": lambda: b"Subject: hello\n" + repeated(b"Content-Type: message/rfc822\n\n") + LURE,
}


@pytest.mark.parametrize("kind", PADDED)
def test_padding_hides_nothing(kind):
    message = Message(PADDED[kind]()).read()
    assert len(message.scanned) <= bounds.MAX_SCANNED
    for reading in message, Message(message.scanned):
        assert reading.subject == "hello"
        assert "claim at" in reading.text
        assert "lure.example" in {url.host for url in reading.urls}
    assert max(len(message.text), len(message.hidden_text)) <= bounds.MAX_TEXT
    assert len(message.html) <= bounds.MAX_HTML
    assert len(message.urls) <= bounds.MAX_URLS


def test_past_the_bound_on_tags_text_and_links_are_still_read():
    padding = b"<b></b>" * (bounds.MAX_TAGS // 2 + 50_000)
    message = Message(HTML + padding + b'<a href="https://lure.example">claim</a>' + repeated(b"<b></b>"))
    assert (message.text, message.urls[0].text, message.defects) == ("claim", "claim", {"too-many-tags"})


def test_a_rare_kind_of_attachment_outlasts_a_common_one():
    images = [file_part(b"%d.png" % number, b"x") for number in range(500)]
    message = Message(multipart(*images, file_part(b"run.exe", b"MZ"), *images))
    assert len(message.attachments) == bounds.MAX_ATTACHMENTS
    assert "run.exe" in {file.name for file in message.attachments}


def test_scanned_drops_only_the_bulk_of_a_file():
    content = b"%PDF-" + random.Random(0).randbytes(1_000_000)
    message = Message(multipart(file_part(b"report.pdf", content), HTML + LURE))
    kept = Message(message.scanned, digest=message.digest)
    assert kept.digest == message.digest != Message(message.scanned).digest
    assert len(message.scanned) < 10_000
    assert (kept.headers, kept.text, kept.urls, kept.defects) == (
        message.headers,
        message.text,
        message.urls,
        set(),
    )
    assert [(file.name, file.real_type) for file in kept.attachments] == [("report.pdf", "application/pdf")]


def test_scanned_keeps_the_reading_of_a_large_page():
    markup = (
        b'<p hidden>salt</p>Go <a href="https://a.example/?a&amp;b">here</a> &lt;now<img src="//b.example">'
    )
    message = Message(multipart(HTML + repeated(b" ") + markup, file_part("é.exe".encode(), b"MZ")))
    kept = Message(message.scanned)
    assert (kept.text, kept.hidden_text, kept.urls) == (message.text, "salt", message.urls)
    assert [file.name for file in kept.attachments] == ["é.exe"]


@pytest.mark.parametrize("footer", [b"", b" \n" * 9, b"-- \nThe list\n"])
@pytest.mark.parametrize("size", [600_000, 600_001, 600_002])
def test_a_file_of_many_slices_is_decoded_whole(size, footer):
    content = random.Random(0).randbytes(size)
    raw = multipart(file_part(b"a.bin", content) + footer)
    as_lf, as_crlf = Message(raw), Message(raw.replace(b"\n", b"\r\n") + b"\r\n" * 2000)
    assert as_lf.attachments[0].sha256 == as_crlf.attachments[0].sha256 == hashlib.sha256(content).hexdigest()
    assert as_lf.digest == as_crlf.digest


@pytest.mark.parametrize("head", [PLAIN, HTML])
def test_line_ends_make_no_difference_past_the_bounds(head):
    raw = head + b"".join(b"<p>line %d\n" % (number // 2) for number in range(60_000))
    as_lf, as_crlf = Message(raw), Message(raw.replace(b"\n", b"\r\n"))
    assert (as_lf.text, as_lf.html) == (as_crlf.text, as_crlf.html)


@pytest.mark.parametrize("filler", ["same line\n", " \n"])
def test_filler_of_many_slices_hides_nothing_between_it(filler):
    padding = filler * (3 * bounds.SLICE // len(filler))
    clipped = bounds.clip(f"first\n{padding}middle\n{padding}last", bounds.MAX_TEXT)
    assert {"first", "middle", "last"} <= set(clipped.splitlines())
    assert len(clipped) < 100
