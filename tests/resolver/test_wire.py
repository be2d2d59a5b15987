from contextlib import suppress

import dns.message
import dns.rrset
import pytest
from hypothesis import given
from hypothesis import strategies as st

from filterd.resolver.wire import pack_question, read_answer

SOA = ("example.com.", 900, "IN", "SOA", "ns.example.com. admin.example.com. 1 2 3 4 60")


def exchange(kind, answers=(), authorities=()):
    """Our question, and dnspython's answer to it, with compressed names."""
    question = pack_question("www.example.com", kind)
    response = dns.message.make_response(dns.message.from_wire(question))
    response.answer += [dns.rrset.from_text(*records) for records in answers]
    response.authority += [dns.rrset.from_text(*records) for records in authorities]
    return question, response.to_wire()


@pytest.mark.parametrize(
    ("kind", "written", "read"),
    [
        ("A", ["192.0.2.1"], ["192.0.2.1"]),
        ("AAAA", ["2001:db8:0::1"], ["2001:db8::1"]),
        ("TXT", ['"v=spf1" "" " -all"'], ["v=spf1 -all"]),
        ("MX", ["300 A.example.com.", "20 b.example.com.", "0 ."], ["", "b.example.com", "a.example.com"]),
        ("PTR", ["mail.example.com."], ["mail.example.com"]),
    ],
)
def test_records_behind_an_alias_hold_as_long_as_it(kind, written, read):
    alias = ("www.example.com.", 30, "IN", "CNAME", "example.com.")
    assert read_answer(*exchange(kind, [alias, ("example.com.", 300, "IN", kind, *written)])) == (read, 30)


def test_an_absence_holds_as_long_as_the_soa_record_says():
    assert read_answer(*exchange("A", authorities=[SOA])) == ([], 60)
    assert read_answer(*exchange("A")) == ([], 0)


def test_a_referral_or_another_questions_answer_is_no_absence():
    with pytest.raises(ValueError, match="no recursive resolver"):
        read_answer(*exchange("A", authorities=[("com.", 60, "IN", "NS", "ns.example.")]))
    question, answer = exchange("A")
    for wrong in (answer.replace(b"www", b"ftp"), bytes([answer[0] ^ 1]) + answer[1:], question):
        with pytest.raises(ValueError, match="another question"):
            read_answer(question, wrong)


def test_an_international_name_is_asked_in_its_ascii_form():
    assert b"\x0dxn--bcher-kva\x07example\0" in pack_question("bücher.example", "A")


@given(st.integers(2, 120), st.binary(max_size=3), st.integers(0, 200))
def test_a_damaged_answer_raises_nothing_but_value_error(place, damage, length):
    question, answer = exchange("MX", [("www.example.com.", 60, "IN", "MX", "1 mx.example.com.")], [SOA])
    with suppress(ValueError):
        records, _ = read_answer(question, (answer[:place] + damage + answer[place + len(damage) :])[:length])
        assert all(isinstance(record, str) for record in records)
