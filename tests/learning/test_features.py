import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from filterd import Features, Message, features
from filterd.learning import hashing
from tests.running import mail

BORDER = b"Received: from mx.example.net (mx.example.net [198.51.100.7])\r\n\tby mail.example.org\r\n"
PLAIN = BORDER + mail("Quarterly figures", "Here are the figures.\nSee https://example.com/q3 for more!")


def slots(raw, tokens=()):
    return Features(Message(raw), tokens).indices.tolist()


@pytest.mark.parametrize(
    "added",
    [
        "X-Spam-Status: Yes, score=9.1 required=5.0\r\n\ttests=BAYES_99",
        "x-spam-flag: YES",
        "X-Filterd-Id: 0123456789abcdef012345678",
        "X-Miltered: at mx with ID 1",
        "X-Rspamd-Queue-Id: 4F2",
        "X-Spamd-Result: default: True [12.00 / 15.00]",
        "X-Bogosity: Spam, tests=bogofilter",
        "X-Virus-Scanned: ClamAV",
        "X-DSPAM-Result: Spam",
        "X-MS-Exchange-Organization-SCL: 9",
        "Authentication-Results: mail.example.org; spf=fail",
        "Return-Path: <a@example.net>\r\nDelivered-To: b@example.org\r\nX-Original-To: c@example.org",
        "Status: RO\r\nX-UID: 7\r\nX-Keywords: Junk\r\nContent-Length: 60\r\nLines: 2",
        "Received: from localhost (localhost [127.0.0.1])\r\n\tby mail.example.org (Postfix) with ESMTP id 1",
        "Received: from mail.example.org ([192.0.2.1])\r\n\tby store.example.org\r\n\twith LMTP id 2",
        "Received: from relay (relay [10.1.2.3]) by store.example.org; Mon, 5 Oct 2026 09:00:01 +0000",
        "Received: by mail.example.org (Postfix, from userid 1001) id 3",
    ],
)
def test_what_filters_and_delivery_add_is_no_feature(added):
    assert slots(f"{added}\r\n".encode() + PLAIN) == slots(PLAIN)


@pytest.mark.parametrize("tag", ["[SPAM]", "***SPAM***", "*** SPAM 7.1 ***", "{Spam?}", "[Junk]", "SPAM:"])
def test_a_subject_tag_is_no_feature(tag):
    assert slots(PLAIN.replace(b"Subject:", f"Subject: {tag}".encode())) == slots(PLAIN)


def test_how_a_message_was_saved_is_no_feature():
    saved = (
        b"\xef\xbb\xbfFrom sender@example.net Mon Oct  5 09:00:00 2026\n" + PLAIN.replace(b"\r", b"") + b"\n"
    )
    assert slots(saved) == slots(PLAIN)


def test_the_hop_from_outside_and_tokens_from_plugins_are_features():
    assert slots(PLAIN.replace(b"198.51.100.7", b"203.0.113.9")) != slots(PLAIN)
    assert set(slots(PLAIN, ["token"])) > set(slots(PLAIN))


def test_words_are_found_whatever_their_case_and_place():
    text = "Größe, word  WORD\n(word) 发票 $5".encode()
    hashes, starts = hashing.words(text)
    assert hashing.spell(text, starts) == ["größe", "word", "word", "word", "发", "票", "$5"]
    assert len(set(hashes[1:4])) == 1
    assert len(set(hashes)) == 5


@given(st.binary(max_size=300) | st.text(max_size=300).map(lambda text: f"Subject: a\n{text}".encode()))
def test_any_bytes_give_sorted_slots_that_can_be_explained(raw):
    found = Features(Message(raw))
    assert (np.diff(found.indices) > 0).all()
    assert 0 <= found.indices[0] <= found.indices[-1] < features.SIZE
    assert set(found.text_words) <= set(found.words) <= set(found.indices)
    assert np.concatenate(found.views).tolist() == found.indices.tolist()
    assert found.explain(found.indices, np.ones(len(found.indices)), True)


def test_a_huge_message_has_a_bounded_number_of_features():
    noise = " ".join(map(str, range(100_000)))
    assert len(slots(mail(noise, noise, X_Long=noise))) < 12_000


def test_the_end_of_a_long_text_is_read():
    filler = "word " * 2000
    assert slots(mail("News", f"{filler}Kind regards")) != slots(mail("News", f"{filler}Remove me now"))


def test_a_missing_sender_is_explained_in_words():
    found = Features(Message(b"Subject: Hello\n\nHello\n"))
    traits = found.explain(found.indices, np.ones(len(found.indices)), True)[-1]
    assert "no sender" in traits.evidence.split(", ")
