import pytest

from filterd.errors import FilterdError
from filterd.mailboxes import read_index, read_mail

SEPARATOR = b"From a@example.com Sat Jan  2 10:00:00 2027\n"
ONE, TWO = b"Subject: one\n\nFrom here on\n", b"Subject: two\n\nbye\n"


def write(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)


@pytest.mark.parametrize(("bom", "newline"), [(b"", b"\n"), (b"\xef\xbb\xbf", b"\r\n")])
def test_an_mbox_is_split_and_unquoted(tmp_path, bom, newline):
    mbox = SEPARATOR + ONE.replace(b"From", b">From") + b"\n" + SEPARATOR + TWO + b"\n"
    write(tmp_path, {"mbox": bom + mbox.replace(b"\n", newline)})
    assert list(read_mail(tmp_path / "mbox")) == [
        (f"{tmp_path}/mbox:{number}", raw.replace(b"\n", newline)) for number, raw in [(1, ONE), (2, TWO)]
    ]


@pytest.mark.parametrize(
    "body",
    [
        b"From now on\nNote: this\n",
        b"From 9:00 to 10:00\nwe meet\n",
        b"From 1a2b Mon Sep 17 00:00:00 2001\nFrom: me\n",
    ],
)
def test_a_from_line_in_the_body_splits_nothing(tmp_path, body):
    write(tmp_path, {"mail": SEPARATOR + TWO + b"\n" + body})
    assert list(read_mail(tmp_path / "mail")) == [(f"{tmp_path}/mail", TWO + b"\n" + body)]


def test_a_maildir_gives_only_its_own_delivered_mail(tmp_path):
    others = dict.fromkeys(["tmp/3", "dovecot.index.log", "dovecot-uidlist", ".Junk/cur/4"], b"x")
    write(tmp_path, {"new/2": TWO, "cur/1:2,S": ONE, **others})
    assert [mail.raw for mail in read_mail(tmp_path)] == [ONE, TWO]


def test_a_folder_is_read_in_order_and_in_depth(tmp_path):
    write(tmp_path, {"b.eml": TWO, "a/z.eml": ONE, ".DS_Store": b"x", "empty": b""})
    (tmp_path / "a/loop").symlink_to(tmp_path)
    assert [mail.raw for mail in read_mail(tmp_path)] == [ONE, TWO]


def test_a_missing_path_is_named(tmp_path):
    with pytest.raises(FilterdError, match=r"cannot read .*gone: No such file"):
        list(read_mail(tmp_path / "gone"))


def test_an_index_as_users_save_it(tmp_path):
    write(tmp_path, {"a b": ONE, "c": TWO, "full/index": b"\xef\xbb\xbfSpam\t../a b\r\n\r\nham ../c \r\n"})
    rows = read_index(tmp_path / "full/index")
    assert [(is_spam, path.read_bytes()) for is_spam, path in rows] == [(True, ONE), (False, TWO)]


@pytest.mark.parametrize(
    ("row", "cause"), [(b"junk\ta", "expected"), (b"ham", "expected"), (b"ham\tb", "no file")]
)
def test_a_bad_row_is_named(tmp_path, row, cause):
    write(tmp_path, {"a": ONE, "index.tsv": b"ham\ta\n" + row})
    with pytest.raises(FilterdError, match=rf"index\.tsv:2: .*{cause}"):
        read_index(tmp_path / "index.tsv")


def test_a_file_that_moves_meanwhile_or_a_link_loop_hides_no_other(tmp_path):
    for name in "134":
        (tmp_path / name).write_bytes(b"Subject: %s\n\n" % name.encode())
    (tmp_path / "2").symlink_to("2")
    found = read_mail(tmp_path)
    next(found)
    (tmp_path / "3").unlink()
    assert [each.raw for each in found] == [b"Subject: 4\n\n"]
