import json
from pathlib import Path

from filterd.cli import check
from filterd.mailboxes import batches
from tests.running import mail


def test_what_can_be_read_is_checked_and_the_rest_is_named(install, tmp_path):
    (tmp_path / "one").write_bytes(mail())
    done = install().run("check", "--json", "absent", tmp_path / "one", "gone", check=False)
    assert (done.returncode, json.loads(done.stdout)["verdict"]) == (1, "HAM")
    assert [line.split(": ")[1] for line in done.stderr.splitlines()] == [
        "cannot read absent",
        "cannot read gone",
    ]


def test_one_unreadable_file_does_not_end_a_folder(tmp_path, monkeypatch):
    plain_open = Path.open

    def guarded(path, *arguments):  # root may read anything
        if path.name == "2":
            raise PermissionError(13, "Permission denied", str(path))
        return plain_open(path, *arguments)

    for name in "123":
        (tmp_path / name).write_bytes(mail())
    monkeypatch.setattr(Path, "open", guarded)
    faults = []
    assert [Path(each.source).name for each in check._readable([tmp_path], faults)] == ["1", "3"]
    assert faults == [f"cannot read {tmp_path}/2: Permission denied"]


def test_a_batch_is_bounded_in_bytes_and_in_messages():
    assert [len(batch) for batch in batches([bytes(5 << 20)] * 4 + [b""] * 101, len)] == [2, 2, 100, 1]


def test_an_envelope_may_have_brackets_but_no_false_address(install):
    site = install()
    done = site.run("check", "--json", "--to", "<a@example.org>", "-", stdin=mail())
    assert list(json.loads(done.stdout)["recipients"]) == ["a@example.org"]
    done = site.run("check", "--ip", "192.0.2", "-", check=False)
    assert done.returncode == 2 and "'192.0.2'" in done.stderr
