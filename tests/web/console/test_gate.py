import pytest

from filterd.web.access import MAX_GUESSES
from tests.running import mail
from tests.web.client import ADMIN, TOKEN
from tests.web.console.admin import Admin, send

PAGES = ["/", "/history", "/quarantine", "/rules", "/rules/edit", "/labels", "/try"]
FORMS = ["/messages", "/labels", "/try", "/rules/edit", "/rules/check", "/logout"]


def test_nothing_opens_without_a_login_or_with_the_teach_token(console):
    scan_id, stranger = send(console, mail("A secret", "holdme")), Admin(console)
    teach = (console.folder / "var/state/teach-token").read_text().strip()
    for headers, status in [({}, 401), ({"Password": teach}, 403), ({"Cookie": "filterd_session=x"}, 401)]:
        answers = [stranger.get(page, headers) for page in [*PAGES, f"/messages/{scan_id}", "/labels/1"]]
        answers += [stranger.post(form, headers, do="delete", id=scan_id) for form in FORMS]
        assert {(answer.status, "A secret" in answer.text) for answer in answers} == {(status, False)}
    assert stranger.post("/login", token=teach).status == 403


@pytest.mark.parametrize("headers", [ADMIN, {"Authorization": f"Bearer {TOKEN}"}])
def test_the_admin_token_opens_every_page_under_a_strict_policy(console, headers):
    for page in PAGES:
        answer = Admin(console).get(page, headers)
        policy = answer.headers["Content-Security-Policy"]
        assert (answer.status, answer.headers["Cache-Control"]) == (200, "no-store")
        assert "default-src 'none'" in policy and "unsafe" not in policy


def test_a_link_logs_in_once_for_every_worker(console):
    link = "/login" + console.run("console").stdout.split("/login")[1].strip()
    first = Admin(console)
    cookie = first.get(link, {"X-Forwarded-Proto": "https"}).headers["Set-Cookie"]
    assert all(flag in cookie for flag in ("HttpOnly", "SameSite=Lax", "Secure"))
    assert {first.get("/try").status for _ in range(20)} == {200}
    assert Admin(console).get(link).status == 403


def test_logging_out_ends_the_session_on_the_server(admin):
    copy = {"Cookie": f"filterd_session={admin.cookies['filterd_session'].value}"}
    admin.post("/logout")
    assert admin.get("/", copy).status == 401


def test_forged_forms_are_refused(console, admin):
    for csrf in ("", "é", Admin(console).log_in().csrf):
        assert {admin.post(form, csrf=csrf).status for form in FORMS} == {403}
    assert admin.post("/try", {"Sec-Fetch-Site": "same-site"}, message="x").status == 403
    assert admin.post("/try", message="x").status == 200


@pytest.mark.parametrize(
    "back", ["//evil.example", "/\\evil.example", "/\t/evil.example", "https://evil.example"]
)
def test_a_login_leads_to_no_other_site(console, back):
    assert Admin(console).post("/login", token=TOKEN, back=back).headers["Location"] == "/"


def test_attempts_are_limited_across_workers_but_a_link_still_works(install):
    site = install(workers=2, http={"token": TOKEN}).start()
    guesser = Admin(site)
    assert guesser.post("/login", token="x" * 10_000).status == 413
    assert {guesser.post("/login", token="wrong").status for _ in range(MAX_GUESSES)} == {403}
    assert guesser.post("/login", token=TOKEN).status == 429
    assert guesser.get("/login" + site.run("console").stdout.split("/login")[1].strip()).status == 303
