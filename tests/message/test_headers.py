from email.header import Header

import pytest
from hypothesis import given
from hypothesis import strategies as st

from filterd.message import Address, Message


@pytest.mark.parametrize(
    ("value", "name", "address"),
    [
        ("Jo@Example.COM", "", "Jo@example.com"),
        ('"Doe, \\"Jo\\"" <jo@example.com>', 'Doe, "Jo"', "jo@example.com"),
        ("Doe, Jo <jo@example.com>", "Doe, Jo", "jo@example.com"),
        ("jo@example.com (Jo Doe)", "Jo Doe", "jo@example.com"),
        ('"boss@bank.example" <jo@example.com>', "boss@bank.example", "jo@example.com"),
        ("boss@bank.example <jo@example.com>", "boss@bank.example", "jo@example.com"),
        ("=?utf-8?q?=3Cboss=40bank.example=3E?= <jo@example.com>", "<boss@bank.example>", "jo@example.com"),
        ('"Jo <jo@example.com>', "Jo", "jo@example.com"),
        ("Alert: act now <jo@example.com>", "Alert: act now", "jo@example.com"),
        ("Jo,(<jo@example.com>)", "Jo", "jo@example.com"),
        ("Nobody", "Nobody", ""),
        ("<>", "", ""),
    ],
)
def test_address(value, name, address):
    parsed = Address.parse(value)
    assert (parsed.name, parsed.address) == (name, address)


def test_recipients_of_groups_and_repeated_headers():
    message = Message(b"To: team: a@x.example.org, B <b@example.org>;\nTo: c@example.org\nCc: nobody:;\n\n")
    assert [(to.name, to.address) for to in message.to] == [
        ("", "a@x.example.org"),
        ("B", "b@example.org"),
        ("", "c@example.org"),
    ]
    assert (message.to[0].registered_domain, message.cc, message.from_) == ("example.org", (), Address())


def test_values_decoded_and_raw():
    message = Message(b"X-A: =?utf-8?q?=C3=A9?=\r\n two\r\nnot a field\r\nx-a : \xe9\r\nX-Empty:\r\n\r\n")
    assert message.headers == (("x-a", "é two"), ("x-a", "é"), ("x-empty", ""))
    assert message.header_values("X-A") == ("é two", "é")
    assert message.raw_header_values("X-A")[0] == "=?utf-8?q?=C3=A9?= two"
    assert (message.header("x-empty"), message.header("x-absent")) == ("", None)


@pytest.mark.parametrize(
    ("value", "subject"),
    [
        (b"=?utf-8?q?caf=C3?=\n =?UTF-8?b?qQ?=", "café"),
        (b"=?iso-8859-1?q?caf\xe9?=", "café"),
        (b"=?unheard-of?q?caf=C3=A9?=", "café"),
        (b"=?zlib?q?a?= =?punycode?q?b?=", "ab"),
        (b"=?utf-8?q?a=0AX-Spam:_no?=", "a X-Spam: no"),
    ],
)
def test_encoded_words(value, subject):
    assert Message(b"Subject: " + value).subject == subject


@given(st.text(st.characters(categories=["L", "N", "P"]), min_size=1))
def test_any_encoded_subject_comes_back(subject):
    assert Message(f"Subject: {Header(subject, 'utf-8').encode()}\n\n".encode()).subject == subject


@pytest.mark.parametrize("raw", [b"Subject: s\nfirst line\n\nsecond", b"first line\nsecond"])
def test_text_is_read_without_a_blank_line_before_it(raw):
    assert Message(raw).text == "first line\nsecond"


@pytest.mark.parametrize("written_in", ["koi8-r", "utf-8"])
def test_a_raw_subject_is_utf8_or_else_in_the_charset_of_the_body(written_in):
    raw = "Subject: Привет\nContent-Type: text/plain; charset=KOI8-R\n\n".encode(written_in)
    assert Message(raw).subject == "Привет"
