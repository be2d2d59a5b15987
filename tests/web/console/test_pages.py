import re
from contextlib import closing

import pytest

from filterd.config import load_config
from filterd.store import history, nodes, schema
from filterd.store.database import Store
from tests.postgres import postgres  # noqa: F401
from tests.running import GTUBE, eventually, mail
from tests.web.client import TOKEN, ask, labels
from tests.web.console.admin import Admin, send


def test_a_body_and_its_quotes_are_private_until_reported(console, admin):
    scan_id = send(console, mail("Private", "My RoLeX is at https://hidden.example/ now"))
    page = admin.get(f"/messages/{scan_id}").text
    assert "Offers a watch" in page and "RoLeX" not in page and "hidden.example" not in page
    admin.post("/messages", do="spam", id=scan_id)
    assert 'My <mark class="spam">RoLeX</mark> is' in admin.get(f"/messages/{scan_id}").text
    (label,) = labels(console, f"id={scan_id}")
    assert "RoLeX" in admin.get(f"/labels/{label['number']}").text
    admin.post("/labels", number=label["number"])
    assert "RoLeX" not in admin.get(f"/messages/{scan_id}").text


def test_one_failure_among_many_releases_stops_no_other(console, admin):
    ids = [send(console, mail(f"Batch {n}", "holdme")) for n in range(3)]
    assert "holdme</mark>" in admin.get(f"/messages/{ids[0]}").text
    assert admin.post("/messages", do="delete", id=ids[0]).status == 303
    answer = admin.post("/messages", do="release", id=ids)
    assert answer.status == 409 and "Released: 2 of 3" in answer.text and "is not held" in answer.text
    assert sum(b"Subject: Batch" in sent.data for sent in console.sink.messages) == 2
    assert "Batch" not in admin.get("/quarantine").text
    assert admin.get("/history?q=batch").text.count("<small>released") == 2


def test_a_copy_that_is_still_held_is_not_called_released(console, admin):
    released, held = (send(console, mail("Twin", "holdme"), f"{name}@example.org") for name in "ab")
    admin.post("/messages", do="release", id=released)
    assert "<small>released" in admin.get(f"/history?q={released}").text
    assert "<small>held, reported ham" in admin.get(f"/history?q={held}").text


def test_mail_that_a_door_could_only_call_junk_is_not_shown_as_held(console, admin):
    ask(console, "POST", "/checkv2", mail("Only asked", "holdme"), {"Queue-Id": "ASKED1"})
    assert "<small>not held" in eventually(lambda: "Only asked" in (t := admin.get("/history").text) and t)


def test_held_mail_is_found_by_id_and_released_after_history_has_dropped_it(console, admin):
    scan_id = send(console, b"Subject: No author\r\n\r\nholdme\r\n")
    with closing(Store(load_config(console.config_file))) as store, store.transaction() as connection:
        history.remove(connection, schema.history.c.id == scan_id)
    assert "sender@example.net" in admin.get(f"/quarantine?q={scan_id}").text
    back = re.findall('name="back" value="(.*?)"', admin.get(f"/messages/{scan_id}").text)[-1]
    answer = admin.post("/messages", do="release", id=scan_id, back=back)
    assert admin.get(answer.headers["Location"]).status == 200


def test_a_fact_that_quotes_the_text_is_as_private_as_the_text(console, admin):
    scan_id = send(console, mail("Linked", "See https://secret.example/"))
    assert "secret.example" not in admin.get(f"/messages/{scan_id}").text
    admin.post("/messages", do="ham", id=scan_id)
    assert "<dt>link</dt><dd>https://secret.example/" in admin.get(f"/messages/{scan_id}").text


def test_history_finds_an_id_and_pages_through_the_rest(console, admin):
    scan_id = send(console, mail("Findable"))
    assert "Findable" in admin.get(f"/history?q={scan_id}").text
    assert "Findable" not in admin.get(f"/history?before={scan_id}").text


@pytest.mark.parametrize(
    ("page", "status"),
    [
        ("/?days=3", 400),
        ("/history?hours=x", 400),
        ("/history?q=%00%ff&before=%00&rule=%27", 200),
        ("/quarantine?q=%00&before=%00", 200),
        ("/labels?before=99999999999999999999", 400),
        ("/labels?reporter=%00", 200),
        ("/labels/999999", 404),
        ("/messages/%00", 404),
    ],
)
def test_odd_queries_get_a_clear_answer(admin, page, status):
    assert admin.get(page).status == status


def test_the_overview_counts_mail_and_mistakes_and_names_what_is_broken(install):
    site = install(http={"token": TOKEN, "show_bodies": True}, rules=["own.yaml"], plugin_folders=["plugins"])
    (site.folder / "own.yaml").write_text("- {name: pills, when: {text: {contains: pills}}, score: 50}")
    (site.folder / "plugins").mkdir()
    plugin = "from filterd import hook\n@hook\ndef screen(message):\n    assert message.subject != 'Crash'\n"
    (site.folder / "plugins/shaky.py").write_text(plugin)
    site.configure(**{**site.config, "plugins": {"shaky": {}}})
    admin = Admin(site.start()).log_in()
    junked, *_ = [send(site, mail(str(n), "pills")) for n in range(4)]
    admin.post("/messages", do="ham", id=junked)
    assert "See you at noon" in admin.get(f"/messages/{send(site, mail('Crash'))}").text
    assert "The plugin shaky is failing" in admin.get("/").text
    (site.folder / "own.yaml").write_text("- nome: x")
    page = eventually(lambda: "own.yaml:1" in (text := admin.get("/").text) and text)
    assert re.findall(r"</dt><dd>(\d+)</dd>", page) == ["1", "4", "1", "0"]
    assert "1 ham junked, 0 spam missed" in page and "shaky</strong> failed on 1 message " in page
    assert "75.0%" in admin.get("/rules?q=pills").text


def test_nodes_share_the_console_and_show_their_versions(install, postgres):  # noqa: F811
    shared = {"database": postgres.new_database(), "http": {"token": TOKEN}, "actions": {"quarantine": 5}}
    one, two = (install(hostname=name, **shared).start() for name in ("mx1.example.org", "mx2.example.org"))
    scan_id, admin = send(one, mail("Shared", GTUBE)), Admin(one).log_in()
    admin.site = two
    assert "Shared" in admin.get("/quarantine?q=shared").text
    assert admin.post("/messages", do="release", id=scan_id).status == 303
    for page in ("/history?q=SHARED", "/labels", f"/messages/{scan_id}"):
        assert "Shared" in admin.get(page).text
    assert "0.0%" in admin.get("/rules?q=gtube").text
    with closing(Store(load_config(one.config_file))) as store:
        eventually(lambda: [node.applied for node in nodes.listing(store) if node.model] == [1, 1])
        page = admin.get("/").text
        assert all(
            text in page for node in nodes.listing(store) for text in (node.name, node.rules, node.model)
        )
