import base64
import hashlib
import io
import json
import zipfile
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from filterd.message import Message
from tests.message.samples import file_part, multipart

LETTER = b"From: a@example.com\nMessage-ID: <1@example.com>\nSubject: Lunch\n\nHello\nFrom here on\n"
HTML = b"Content-Type: text/html\n\n"


def test_a_message_cannot_be_changed():
    with pytest.raises(AttributeError):
        Message(LETTER).subject = "other"


def test_a_plain_alternative_does_not_hide_the_html():
    assert (
        Message(multipart(b"\nminutes", HTML + b"<p>pills", subtype=b"alternative")).text == "pills\nminutes"
    )
    assert Message(multipart(b"\na\nb", HTML + b"<p>a b", subtype=b"alternative")).text == "a b"


@pytest.mark.parametrize(
    "body", [b"aGVsbG8gd29ybGQ", b"aGVs!bG8g*d29y bGQ=", b"aGVsbG8=\nIHdvcmxk\n", b"aGVsbG8gd29ybGQgA"]
)
def test_damaged_base64_is_read(body):
    message = Message(b"Content-Transfer-Encoding: base64\n\n" + body)
    assert (message.text, message.defects) == ("hello world", {"damaged-base64"})


def test_a_footer_after_base64_is_read_too():
    assert (
        Message(b"Content-Transfer-Encoding: base64\n\naGVsbG8h\n-- \nThe list\n").text
        == "hello!\n--\nThe list"
    )


def test_dashes_among_a_parts_headers_do_not_end_them():
    assert Message(multipart(b"X: y\n--junk\nContent-Transfer-Encoding: base64\n\naGVsbG8h")).text == "hello!"


def test_an_inner_multipart_that_never_closes_ends_with_the_outer_part():
    inner = multipart(b"\none", boundary=b"b2").removesuffix(b"--b2--\n")
    assert Message(multipart(inner, b"\ntwo")).text == "one\ntwo"


def test_attachments_are_known_by_their_content():
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as files:
        files.writestr("Prüfung.pdf.exe", b"MZ")
        files.writestr("notes.txt", b"")
    raw = multipart(
        file_part(b"a.pdf", b"MZ\0\0", b"application/pdf"), file_part(b"b.dat", archive.getvalue())
    )
    program, zipped = Message(raw).attachments
    assert (program.declared_type, program.real_type) == ("application/pdf", "application/x-msdownload")
    assert (program.size, program.sha256) == (4, hashlib.sha256(b"MZ\0\0").hexdigest())
    assert (zipped.real_type, zipped.zip_names) == ("application/zip", ("Prüfung.pdf.exe", "notes.txt"))


def test_attached_messages_keep_their_exact_bytes():
    exact = LETTER.replace(b"\n", b"\r\n")
    forwarded = b"Content-Type: message/rfc822\nContent-Disposition: attachment\n\n" + exact
    message = Message(multipart(b"\nsee these", forwarded, file_part(b"spam.eml", LETTER)))
    assert [attached.raw for attached in message.attached] == [exact, LETTER]
    assert message.text == "see these"


def test_an_inline_message_is_read_but_not_one_that_a_bounce_returns():
    parts = b"\nnote", b"Content-Type: message/rfc822\n\n" + LETTER
    assert Message(multipart(*parts)).text == "note\nHello\nFrom here on"
    assert Message(multipart(*parts, subtype=b"report")).text == "note"


@pytest.mark.parametrize(
    "delivered",
    [
        b"Return-Path: <a@example.com>\nReceived: by mx\nX-Spam-Flag: YES\n" + LETTER,
        LETTER.replace(b"\n\n", b"\nStatus: RO\nX-UID: 7\n\n") + b"\n",
        LETTER.replace(b"\n", b"\r\n"),
        LETTER.replace(b"\nFrom here", b"\n>From here"),
        LETTER.replace(b"Lunch", b"[SPAM] Lunch"),
        LETTER.replace(b"Lunch", b"*** Suspect *** Lunch"),
    ],
)
def test_delivery_keeps_the_digest(delivered):
    assert Message(delivered).digest == Message(LETTER).digest


@pytest.mark.parametrize("word", [b"Lunch", b"Hello", b"a@", b"<1"])
def test_any_other_change_alters_the_digest(word):
    assert Message(LETTER.replace(word, b"x" + word)).digest != Message(LETTER).digest


FRAGMENTS = (
    b"\n|\n\n|\r| |--b|--b--|--c|From: |To: |Subject: |=?utf-7?q?+2AA-?="
    b'|=?iso-2022-jp?b?GyQ|?=|\xff|\0|"|<|>|@|=|;'
    b"|Content-Type: |multipart/mixed; boundary=b\n|multipart/digest; boundary=c\n"
    b"|text/html\n|message/rfc822\n"
    b"|; name*0*=utf-16''%ff|; charset=utf-32|Content-Transfer-Encoding: base64\n"
    b"|UEsBAg|<a href=|http://|[|&#xd800;"
    b"|<style>|.1{display:none}|</style>|<p style=font-size:0>"
    b"|<svg>|<frameset>|<table>|<template>|<base href=x>"
).split(b"|")


@settings(max_examples=500)
@given(
    st.sampled_from([b"", HTML, multipart()[:-6]]),
    st.lists(st.sampled_from(FRAGMENTS) | st.binary(max_size=4), max_size=40),
)
def test_no_bytes_make_it_raise(start, fragments):
    message = Message(start + b"".join(fragments)).read()
    assert json.loads(json.dumps(message.as_dict(), ensure_ascii=False).encode())["text"] == message.text


def expected_name(part):
    types = [header["value"]["ContentType"] for header in part["headers"] if "ContentType" in header["value"]]
    found = {pair["name"]: pair["value"] for kind in types for pair in kind["attributes"] or ()}
    return found.get("filename") or found.get("name")


def agrees(expected, found):
    """The corpus has U+FFFD for unlabelled Latin-1, and drops the backslashes of Windows paths."""
    pieces = " ".join(expected.replace("\\", "").split()).split("\ufffd")
    return all(piece in " ".join(found.replace("\\", "").split()) for piece in pieces)


def test_the_mime_corpus_is_read_as_expected(corpus):
    paths = sorted(Path(corpus("mime")).glob("*/*.eml"))
    assert paths
    for path in paths:
        message, expected = Message(path.read_bytes()), json.loads(path.with_suffix(".json").read_bytes())
        parts = expected["parts"]
        for header in parts[0]["headers"]:
            if header["name"] == "subject" and "Text" in header["value"]:
                assert agrees(header["value"]["Text"], message.subject), path
        for body in (parts[index]["body"] for index in expected["text_body"]):
            assert agrees(body.get("Text", ""), message.text), path
            assert agrees(body.get("Html", ""), message.html), path
        for name in filter(None, (expected_name(parts[index]) for index in expected["attachments"])):
            assert any(agrees(name, file.name) for file in message.attachments), path


def test_nec_characters_are_read_in_iso_2022_jp():
    word = b"=?iso-2022-jp?B?%s?=" % base64.b64encode(b"\x1b$B-!\x1b(B")
    head = b"Subject: %s %s\nContent-Type: text/plain; charset=iso-2022-jp\n\n" % (word, word)
    message = Message(head + b'\x1b$B-j$"\x1b(I1\x1b(B ok\n\x1b$B-5\x1b(J!\n')
    assert (message.subject, message.text) == ("①①", "㈱あｱ ok\nⅠ!")


def test_html_under_an_unused_boundary_is_rendered():
    head = b"Content-Type: multipart/alternative; boundary=b\n\n"
    message = Message(head + b"<html><p>Only <a href=http://x.example/>this</a></p>")
    assert message.text == "Only this"
    assert [(url.host, url.kind) for url in message.urls] == [("x.example", "link")]
    assert Message(head + b"Write to <p@example.com>").text == "Write to <p@example.com>"


def test_links_of_an_encoded_part_under_the_wrong_boundary_are_found():
    head = b"Content-Type: multipart/alternative; boundary=b\n\n"
    part = b'--c\nContent-Transfer-Encoding: quoted-printable\n\n<a href=3D"http://x.example/">x</a>'
    assert [url.host for url in Message(head + part).urls] == ["x.example"]


def test_lines_may_end_in_cr_alone():
    raw = multipart(b"\none\ntwo", file_part(b"a.pdf", b"%PDF-1.7"))
    usual, old = Message(raw), Message(raw.replace(b"\n", b"\r"))
    assert (old.subject, old.text) == ("hello", "one\ntwo")
    assert (old.digest, old.attachments) == (usual.digest, usual.attachments)
    assert old.raw == old.scanned == raw.replace(b"\n", b"\r")
