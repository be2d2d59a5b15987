"""Uses the console without a browser."""

import html
import re
import smtplib
from http.client import HTTPConnection
from http.cookies import SimpleCookie
from typing import NamedTuple
from urllib.parse import urlencode

from tests.running import eventually
from tests.web.client import ADMIN, TOKEN

MARKUP = "<img src=x onerror=alert(1)>"
RULES = f"""\
# A comment that must stay.
- name: hold
  description: Holds {MARKUP}
  when: {{text: {{contains: holdme}}}}
  action: quarantine
- name: watch
  description: Offers a watch
  when: {{text: {{contains: rolex}}}}
  score: 2
"""


class Answer(NamedTuple):
    status: int
    headers: object
    text: str

    def field(self, name):
        return html.unescape(re.search(f'name="{name}" value="([^"]*)"', self.text)[1])


class Admin:
    """Keeps cookies, and follows no redirect."""

    def __init__(self, site):
        self.site, self.cookies, self.csrf = site, SimpleCookie(), ""

    def log_in(self):
        assert self.post("/login", token=TOKEN).status == 303
        self.csrf = self.get("/try").field("csrf")
        return self

    def get(self, path, headers=()):
        return self._send("GET", path, None, dict(headers))

    def post(self, path, headers=(), **fields):
        form = {"Content-Type": "application/x-www-form-urlencoded", **dict(headers)}
        return self._send("POST", path, urlencode({"csrf": self.csrf, **fields}, doseq=True), form)

    def _send(self, method, path, body, headers):
        cookies = "; ".join(f"{name}={cookie.value}" for name, cookie in self.cookies.items())
        connection = HTTPConnection("127.0.0.1", self.site.ports["http"], timeout=60)
        connection.request(method, path, body, {"Cookie": cookies, **headers})
        with connection.getresponse() as response:
            answer = Answer(response.status, response.headers, response.read().decode())
        connection.close()
        for cookie in answer.headers.get_all("Set-Cookie", []):
            self.cookies.load(cookie)
        return answer


def send(site, raw, recipient="reader@example.org"):
    """The message's id, once history has it."""

    def ids():
        return set(re.findall(r'href="/messages/(\w+)', Admin(site).get("/history", ADMIN).text))

    before = ids()
    with smtplib.SMTP("127.0.0.1", site.ports["smtp"]) as client:
        client.sendmail("sender@example.net", [recipient], raw)
    return eventually(lambda: ids() - before).pop()
