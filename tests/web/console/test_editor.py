from codecs import BOM_UTF8

from tests.running import mail
from tests.web.console.admin import send

RULE = "# Why\n- name: own\n  when: {subject: {contains: zebra}}\n  score: 9\n"


def opened(admin, file):
    """Gives a function that submits the editor's form, as it was at this moment."""
    version = admin.get(f"/rules/edit?file={file}").field("version")
    return lambda do, text: admin.post(
        "/rules/edit", file=file, version=version, do=do, text=text.replace("\n", "\r\n")
    )


def test_a_save_keeps_line_ends_mark_and_mode(admin, scratch):
    scratch.write_bytes(BOM_UTF8 + b"# Old\r\n")
    scratch.chmod(0o640)
    assert opened(admin, scratch)("save", RULE).status == 303
    assert scratch.read_bytes() == BOM_UTF8 + RULE.replace("\n", "\r\n").encode()
    assert scratch.stat().st_mode & 0o777 == 0o640
    assert not list(scratch.parent.glob(".*"))


def test_an_edit_on_disk_is_not_overwritten_and_neither_text_is_lost(admin, scratch):
    submit = opened(admin, scratch)
    scratch.write_text("# Edited on disk\n")
    answer = submit("save", RULE)
    assert answer.status == 409 and "Edited on disk" in answer.text and "zebra" in answer.text
    assert scratch.read_text() == "# Edited on disk\n"


def test_a_draft_is_checked_with_the_other_files_and_not_saved_with_a_fault(admin, scratch):
    answer = opened(admin, scratch)("save", RULE.replace("own", "watch"))
    assert answer.status == 400 and "Line 2</a>: the name &#39;watch&#39; is taken" in answer.text
    assert scratch.read_text() == ""


def test_a_backtest_reads_list_files_and_sees_a_change_for_one_recipient(console, admin, scratch):
    (console.folder / "animals.txt").write_text("okapi\n")
    admin.post("/messages", do="ham", id=send(console, mail("An okapi"), "keeper@example.org"))
    send(console, mail("Another okapi"))
    draft = RULE.replace("zebra", "{list: animals}") + "  for: keeper@example.org\n"
    page = opened(admin, scratch)("backtest", draft + "- {list: animals, file: ../animals.txt}\n").text
    assert "An okapi" in page and "Another okapi" not in page and "1 would go against" in page
    assert scratch.read_text() == ""


def test_only_the_files_of_the_config_can_be_read_or_written(console, admin):
    for file in (console.config_file, console.rules / "../config.yaml", console.rules / "new.yaml"):
        assert admin.get(f"/rules/edit?file={file}").status == 404
        assert admin.post("/rules/edit", file=file, do="save", text="").status == 404
