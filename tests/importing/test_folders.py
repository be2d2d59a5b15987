import pytest
from hypothesis import given
from hypothesis import strategies as st

from filterd.importing.bulk import interleave
from filterd.importing.folders import readable, role_of


@pytest.mark.parametrize(
    ("role", "names"),
    [
        ("spam", ["Junk", "INBOX/SPAM", "[Gmail]/Spam", "Junk/2026", "Courrier inde\u0301sirable", "Спам"]),
        ("ham", ["INBOX", "Archive/2026", "Lists/spamassassin", "Junkers", "Presentations"]),
        ("skipped", ["Trash", "Trash/Junk", "Entwürfe", "Sent Items", "Not spam", "Junk/ham", "learn_spam"]),
    ],
)
def test_roles_by_name(role, names):
    assert {name: role_of(name.split("/")) for name in names} == dict.fromkeys(names, role)


def test_special_use_flags_need_no_known_name():
    assert [role_of(["X"], {use}) for use in ("\\junk", "\\trash", "\\archive")] == ["spam", "skipped", "ham"]


def test_folder_names_are_decoded():
    assert readable("R&-D/&U,BTFw-/Entw&APw-rfe+1") == "R&D/台北/Entwürfe+1"


@given(st.integers(0, 200), st.integers(0, 200))
def test_every_prefix_of_an_interleaving_is_in_proportion(spam, ham):
    mixed = list(interleave(("s" * spam, spam), ("h" * ham, ham)))
    assert (mixed.count("s"), mixed.count("h")) == (spam, ham)
    assert all(abs(mixed[:end].count("s") - end * spam / len(mixed)) <= 1 for end in range(1, len(mixed)))
