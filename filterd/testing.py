"""pytest fixtures for plugin authors. pytest finds them wherever filterd is installed."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack
from email.message import EmailMessage
from email.policy import SMTP
from email.utils import formatdate, make_msgid
from pathlib import Path
from typing import Any

import pytest

from filterd.api import Filter
from filterd.config import DnsSettings, config_from
from filterd.resolver import DnsError, RecordType, Resolver
from filterd.yamlfile import Node


def build_message(
    subject: str = "Hello",
    text: str = "Hello there.",
    *,
    html: str | None = None,
    sender: str = "sender@example.net",
    to: str = "reader@example.org",
    headers: Mapping[str, str] | None = None,
    attachments: Mapping[str, bytes] | None = None,
) -> bytes:
    """A well-formed message with a Message-ID of its own."""
    message = EmailMessage(policy=SMTP)
    usual = {"From": sender, "To": to, "Subject": subject, "Date": formatdate(usegmt=True)}
    for name, value in {**usual, "Message-ID": make_msgid(domain="example.net"), **(headers or {})}.items():
        message[name] = value
    message.set_content(text)
    if html:
        message.add_alternative(html, subtype="html")
    for name, content in (attachments or {}).items():
        message.add_attachment(content, "application", "octet-stream", filename=name)
    return message.as_bytes()


class FakeDns(Resolver):
    """Answers from a table, and never uses the network. A name that was not added does not exist."""

    def __init__(self) -> None:
        super().__init__(DnsSettings())
        self._records: dict[tuple[str, str], tuple[str, ...]] = {}
        self._failing: set[str] = set()

    def add(self, name: str, kind: RecordType, *records: str) -> None:
        self._records[name.lower().rstrip("."), kind] = records

    def fail(self, name: str) -> None:
        """Makes every look-up of this name a temporary failure."""
        self._failing.add(name.lower().rstrip("."))

    async def query(self, name: str, kind: RecordType) -> tuple[tuple[str, ...], int]:
        if name in self._failing:
            raise DnsError(f"the look-up of {name} failed")
        return self._records.get((name, kind), ()), 0


@pytest.fixture
def fake_dns() -> FakeDns:
    return FakeDns()


@pytest.fixture
def make_message() -> Callable[..., bytes]:
    return build_message


@pytest.fixture
def make_filter(tmp_path: Path, fake_dns: FakeDns) -> Iterator[Callable[..., Filter]]:
    """`make_filter({"name": module}, **config_keys)` gives a Filter with the test's state and fake DNS."""
    with ExitStack() as filters:

        def make(modules: Mapping[str, object] | None = None, **config: Any) -> Filter:
            tree = Node.of({"state": tmp_path / "state", **config})
            spam_filter = filters.enter_context(Filter(config_from(tree), modules))
            spam_filter.site.pipeline.resolver = fake_dns
            return spam_filter

        yield make
