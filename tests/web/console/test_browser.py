from urllib.parse import urlencode

import pytest
from playwright.sync_api import expect

from tests.running import eventually, mail
from tests.web.client import TOKEN, ask, taught
from tests.web.console.admin import MARKUP, send
from tests.web.console.browser import chromium

expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser(program):
    with chromium(program("chromium")) as started:
        yield started


@pytest.fixture
def page(browser, console):
    """Logged in by keyboard. A script error, a dialog or a request to elsewhere fails the test."""
    base, faults = f"http://127.0.0.1:{console.ports['http']}", []
    with browser.new_context(base_url=base) as context:
        page = context.new_page()
        page.goto("/history")
        page.get_by_label("Admin token").press_sequentially(f"{TOKEN}\n")
        expect(page.get_by_role("heading", name="History")).to_be_visible()
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda line: line.type == "error" and faults.append(line.text))
        page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.accept()))
        page.on("request", lambda request: request.url.startswith(base) or faults.append(request.url))
        yield page
    assert not faults


def test_find_a_message_and_report_it_by_keyboard(console, page):
    scan_id = send(console, mail("Walrus offer", "A rolex for you"))
    send(console, mail("Something else"))
    page.keyboard.type("/WALRUS\n")
    expect(page.locator("tbody tr")).to_have_count(1)
    page.get_by_role("link", name="Walrus offer").press("Enter")
    expect(page.locator(".votes").first).to_contain_text("+2.0 watch Offers a watch")
    page.get_by_role("button", name="Report spam").press("Enter")
    expect(page.get_by_role("status")).to_contain_text("Taught as spam")
    expect(page.locator("mark")).to_have_text("rolex")
    assert taught(console, f"id={scan_id}") == [("Walrus offer", "spam", None, "console")]
    page.get_by_role("button", name="Undo").press("Enter")
    expect(page.get_by_role("status")).to_contain_text("Took back 1 label")


def test_a_double_click_on_release_sends_once(console, page):
    send(console, raw := mail("Held contract", "holdme"))
    page.goto("/quarantine")
    expect(page.get_by_role("button", name="Release")).to_be_disabled()
    page.get_by_label("Choose Held contract").check()
    page.get_by_role("button", name="Release").dblclick()
    expect(page.locator(".note")).to_contain_text("Released")
    assert sum(sent.data.endswith(raw) for sent in console.sink.messages) == 1


def test_edit_backtest_and_save_a_rule(console, page, scratch):
    send(console, raw := mail("Narwhal sale"))
    page.goto("/rules")
    page.get_by_role("link", name="Edit scratch.yaml").click()
    text = "\n# Why\n- name: narwhal\n  when: {subject: {contains: narwhal}}\n  score: 9\n"
    page.get_by_role("textbox").fill(text.replace("contains", "contans"))
    expect(page.locator("#faults")).to_contain_text("Line 4")
    page.get_by_role("textbox").fill(text)
    expect(page.get_by_role("button", name="Save")).to_be_disabled()
    page.get_by_role("button", name="Backtest").click()
    expect(page.locator(".rows li")).to_contain_text(["Narwhal sale"])
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_role("status")).to_contain_text("Saved")
    assert scratch.read_bytes() == text.encode()
    eventually(lambda: ask(console, "POST", "/api/check", raw)["verdict"] == "SPAM")


def test_try_a_pasted_and_a_dropped_message(page):
    page.goto("/try")
    page.get_by_label("Message", exact=True).fill("Subject: Pasted\n\nA rolex")
    page.get_by_role("button", name="Scan").click()
    expect(page.locator("mark")).to_have_text("rolex")
    page.goto("/try")
    files = page.evaluate_handle(
        "text => { const d = new DataTransfer(); d.items.add(new File([text], 'a.eml')); return d }",
        mail("Dropped").decode(),
    )
    page.dispatch_event("textarea", "drop", {"dataTransfer": files})
    expect(page.get_by_role("heading", level=1)).to_have_text("Dropped")


def test_markup_stays_text_and_every_page_fits_a_phone(console, page, make_message):
    html = f"holdme {MARKUP} <img src='http://tracker.example/a'><script>alert(2)</script>"
    hostile = f'"></title></textarea>{MARKUP}'
    raw = make_message(hostile, html=html, sender=f'"{MARKUP}" <a@example.net>', attachments={MARKUP: b"x"})
    scan_id = send(console, raw)
    ask(console, "POST", "/api/labels?" + urlencode({"label": "spam", "id": scan_id, "user": f"x{MARKUP}"}))
    page.set_viewport_size({"width": 360, "height": 700})
    searched = "/history?" + urlencode({"q": hostile})
    for place in ("/", searched, "/quarantine", "/labels", "/rules", f"/messages/{scan_id}", "/rules/edit"):
        page.goto(place)
        assert MARKUP in page.text_content("main"), place
        assert page.locator("main img, main script, main [style], a[href^=http]").count() == 0, place
        assert page.evaluate("document.documentElement.scrollWidth") <= 360, place
