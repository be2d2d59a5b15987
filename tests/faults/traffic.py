"""Numbered messages and reports, each sent again and again until it is acknowledged."""

import base64
import http.client
import random
import threading
import time
from collections import Counter
from contextlib import closing, suppress
from itertools import count

from tests.running import mail
from tests.smtp.proxy import Client
from tests.web.client import ADMIN, call

SENDERS = 6
ANN, BOB, SPAM_BOX = "ann@example.org", "bob@example.org", "spam@example.org"
# What a subject asks of the dictated plugin: two different copies, junk, quarantine, or some of each.
_WISHES = {3: "junk:ann", 11: "junk", 17: "hold", 31: "hold:ann"}
_AWKWARD = b".\r\n..two dots\r\nFrom here\r\n\xff\xfe eight bits\r\n" + b"long " * 400 + b"\r\n"


def message(number):
    """Made from its number, so that what arrives can be checked with nothing kept."""
    chance = random.Random(number)
    size = 1_600_000 if number % 500 == 7 else chance.randrange(600)  # the large ones are spooled to disk
    subject = f"{number} {_WISHES.get(number % 50, 'news')}"
    head = mail(subject, f"Number {number}", Message_ID=f"<{number}@example.net>")
    return head + _AWKWARD + base64.encodebytes(chance.randbytes(size)).replace(b"\n", b"\r\n")


def recipients(number):
    return (ANN, BOB) if number % 2 else (ANN,)


class Traffic:
    def __init__(self, site):
        self.site = site
        self.acknowledged, self.reported = [], []
        self.attempts = Counter()
        self.answers = []  # the code of every answer; "" if none came
        self.refusals = []  # SMTP's 5xx, and HTTP's errors but for 503
        self.numbers = count()
        self._stopped = threading.Event()
        jobs = [self._send] * SENDERS + [self._report]
        self._threads = [threading.Thread(target=job, daemon=True) for job in jobs]

    def __enter__(self):
        for thread in self._threads:
            thread.start()
        return self

    def __exit__(self, *_):
        self._stopped.set()
        for thread in self._threads:
            thread.join(90)
        assert not any(thread.is_alive() for thread in self._threads), "filterd did not recover"

    def connect(self, door="smtp"):
        return Client(("127.0.0.1", self.site.ports[door]))

    def _send(self):
        number = next(self.numbers)
        while True:
            with suppress(OSError), closing(self.connect()) as client:
                for _ in range(20):
                    self.attempts[number] += 1
                    if not self._is_taken(client.send(*recipients(number), raw=message(number))):
                        break
                    self.acknowledged.append(number)
                    if self._stopped.is_set():
                        return
                    number = next(self.numbers)
            time.sleep(0.02)

    def _is_taken(self, reply):
        self.answers.append(reply[:3])
        if reply.startswith("5"):
            self.refusals.append(reply)
        return reply.startswith("250")

    def _report(self):
        """Up to one message in fifty, by HTTP and by mail in turn."""
        while not self._stopped.wait(0.02):
            if (index := 50 * len(self.reported)) < len(self.acknowledged):
                number = self.acknowledged[index]
                with suppress(OSError, http.client.HTTPException):
                    if (self._post if len(self.reported) % 2 else self._forward)(message(number)):
                        self.reported.append(number)

    def _post(self, raw):
        status, answer = call(self.site, "POST", "/api/labels?label=ham", raw, ADMIN)
        if status not in (200, 503):
            self.refusals.append(f"HTTP {status} {answer}")
        return status == 200

    def _forward(self, raw):
        head = b"Subject: Fwd\r\nContent-Type: message/rfc822\r\nContent-Disposition: attachment\r\n\r\n"
        with closing(self.connect("submission")) as client:
            return self._is_taken(client.send(SPAM_BOX, raw=head + raw, sender=f"<{ANN}>"))
