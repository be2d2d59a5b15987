from ipaddress import ip_network

import pytest
from hypothesis import given
from hypothesis import strategies as st

from filterd import Envelope, Message
from filterd.relays import parse_received, with_real_client

TRUSTED = (ip_network("127.0.0.0/8"), ip_network("10.0.0.0/8"))
INNER = "from gate.example.org (gate.example.org [10.0.0.2]) by mx.example.org (Postfix) with ESMTP id 1"
BORDER = "from hello (mail.example.net [192.0.2.7])\n\tby gate.example.org (Postfix) with ESMTPS id 2"
FORGED = "from bank.example (bank.example [198.51.100.1]) by gate.example.org with ESMTP"


def real(*lines, **envelope):
    raw = "".join(f"Received: {line}\n" for line in lines) + "Subject: x\n\ntext"
    return with_real_client(Message(raw.encode(), Envelope(**envelope)), TRUSTED).envelope


@pytest.mark.parametrize("client", ["127.0.0.1", "::ffff:10.0.0.3", None])
def test_the_first_untrusted_hop_is_the_client(client):
    found = real(INNER, BORDER, FORGED, client_ip=client, sender="a@example.net")
    assert (found.client_ip, found.client_name, found.helo) == ("192.0.2.7", "mail.example.net", "hello")
    assert found.sender == "a@example.net"
    assert not found.local


def test_an_untrusted_client_is_not_believed():
    assert real(FORGED, client_ip="203.0.113.5").client_ip == "203.0.113.5"


@pytest.mark.parametrize(
    "line",
    [
        "by mx.example.org (Postfix, from userid 1000) id 1",
        "from laptop (home.example [192.0.2.7]) (Authenticated sender: jo) by mx (Postfix) with ESMTPSA id 1",
        "from somewhere by gate.example.org",
    ],
)
def test_the_walk_ends_where_mail_began_or_a_line_is_unreadable(line):
    found = real(INNER, line, FORGED, client_ip="127.0.0.1")
    assert (found.client_ip, found.local) == ("127.0.0.1", False)


@pytest.mark.parametrize(
    ("line", "name", "helo"),
    [
        ("from h (unknown\t[192.0.2.7]) by mx", None, "h"),
        ("from h (jo@a.example [192.0.2.7] (may be forged)) by mx (8.17/8.17)", "a.example", "h"),
        ("from a.example ([192.0.2.7]:4711 helo=h) by mx with esmtps (Exim 4.96)", "a.example", "h"),
        ("from [192.0.2.7] (helo=[10.0.0.1]) by mx with esmtp", None, "[10.0.0.1]"),
        ("from h (IDENT:jo@[192.0.2.7]) by mx", None, "h"),
        ("from [192.0.2.7] (helo=a@[10.0.0.1]) by mx", None, "a@[10.0.0.1]"),
        ("from h (192.0.2.7) by mx (10.0.0.1) with Microsoft SMTP Server", None, "h"),
        ("from h (a.example. [IPv6:::ffff:192.0.2.7]) by mx", "a.example", "h"),
        ("from [10.0.0.1] (unknown [192.0.2.7]) by mx", None, "[10.0.0.1]"),
        ("from by (unknown [192.0.2.7]) by mx", None, "by"),
        ("from h (x [10.0.0.1]) by y with ESMTPSA (unknown [192.0.2.7]) by mx with SMTP", None, "h"),
        ('from h (unknown [192.0.2.7]) (Client CN "(x [10.0.0.1]) by y" (not verified)) by mx', None, "h"),
        ('from h (unknown [192.0.2.7]) by mx with SMTP for <"(x [10.0.0.1]) by y "@example.org>', None, "h"),
    ],
)
def test_each_dialect_is_read_whatever_the_client_said(line, name, helo):
    assert parse_received(line) == ("192.0.2.7", name, helo, False)


@given(st.lists(st.sampled_from([*'()[]<>"\\ ', "by", " by ", "(x [10.0.0.1])", "helo=", "with ESMTPA"])))
def test_no_helo_changes_the_address(pieces):
    hop = parse_received(f"from h{''.join(pieces)} (unknown [192.0.2.7]) by mx with SMTP for <a@example.org>")
    assert (hop.ip, hop.logged_in) == ("192.0.2.7", False)
