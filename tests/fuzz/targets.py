"""Our own parsers, each as a function of arbitrary bytes that fails if the parser breaks its promise."""

import re
import tempfile
from contextlib import contextmanager, suppress
from pathlib import Path
from unittest.mock import patch

import yaml

from filterd import FilterdError, Message, Node, parse_yaml
from filterd.message import bounds
from filterd.message.urls import make_url, urls_in_text
from filterd.milter import changes, codec
from filterd.resolver import wire
from filterd.server.streams import ProtocolError
from filterd.smtp.data import DataReader, on_the_wire
from filterd.smtp.origin import ATTRIBUTES, parse_xforward, xforward_commands
from filterd.smtp.paths import MailPath
from filterd.smtp.replies import HopError, ReplyReader
from filterd.spamd.request import Request
from filterd.stamp import OUR_NAMES, Stamp
from filterd_plugins.rules import files
from filterd_plugins.rules.conditions import Reading
from filterd_plugins.rules.language import Parser
from filterd_plugins.rules.loader import NEVER, load
from filterd_plugins.rules.ruleset import RuleSet
from filterd_plugins.rules.spamassassin.importer import Importer
from filterd_plugins.rules.spamassassin.meta import convert_meta
from filterd_plugins.rules.spamassassin.patterns import convert_pattern_rule
from tests.running import mail

MARKS = Stamp((("X-Filterd-Id", "1"), ("X-Filterd-Tag", "Beware:")), OUR_NAMES, tag="Beware:")
QUESTIONS = [b"id" + wire.pack_question("example.org", kind)[2:] for kind in wire.TYPES]
_ONE_LINE = re.compile(rb"[^\r\n]*\r\n")


def _chunks(data):
    size = len(data) % 13 + 1
    return [data[at : at + size] for at in range(0, len(data), size)]


def _received(chunks):
    reader, text = DataReader(), b""
    for chunk in chunks:
        text += reader.feed(chunk) if reader.rest is None else b""
    return text, reader.rest is not None


def smtp_data(data):
    """However it is cut up, it is one message, and the next hop reads that same message."""
    data += b"\r\n.\r\n"
    text, ended = _received([data])
    assert ended
    assert _received(_chunks(data)) == (text, True)
    sent = b"".join(piece for piece, _ in on_the_wire(_chunks(text)))
    assert re.search(rb"(?:\A|[\r\n])\.(?:\r\n|[\r\n])", sent).end() == len(sent)
    assert _received([sent]) == (text, True)


def smtp_commands(data):
    """Whatever is accepted goes on as one line that means the same."""
    argument = data.decode(errors="surrogateescape")
    if path := MailPath.parse("TO", argument):
        assert _ONE_LINE.fullmatch(path.command("RCPT TO", {"DSN", "SIZE"}))
        assert path.size >= 0
        path.address.encode()
        if path.is_within({"example.org"}):
            assert path.written.count("@") <= 1
    try:
        origin = parse_xforward(argument)
    except ValueError:
        origin = {}
    assert all(
        _ONE_LINE.fullmatch(line) and len(line) <= 512 for line in xforward_commands(origin, ATTRIBUTES)
    )
    with suppress(HopError):
        for reply in ReplyReader().feed(data):
            assert [again.code for again in ReplyReader().feed(reply.encoded())] == [reply.code]


def milter(data):
    session, buffer = codec.Session(200), bytearray()
    with suppress(ProtocolError):
        for chunk in _chunks(data):
            buffer += chunk
            while whole := session.receive(buffer)[1]:
                Message(whole[0].finish(), whole[1]).as_dict()
                changes.header_changes(whole[0], MARKS)


def spamd(data):
    request, buffer = Request(1000), bytearray()
    with suppress(ProtocolError):
        for chunk in [*_chunks(data), b""]:
            buffer += chunk
            if request.receive(buffer, ended=not chunk):
                break
        else:
            raise AssertionError("it waits for a client that has gone")
        if request.header("compress"):
            request.inflate()
        assert len(request.body) <= 1000
        Message(*request.mail()).as_dict()


@contextmanager
def _saved(name, data):
    """A file, with no bundled rules beside it."""
    with tempfile.TemporaryDirectory() as folder, patch.object(files, "PACK", Path(folder, "pack")):
        files.PACK.mkdir()
        Path(folder, name).write_bytes(data)
        yield Path(folder, name)


def _try_rules(data):
    with _saved("local.yaml", data) as path:
        rule_set = RuleSet(load(files.Sources([path]), ("spf", "age"), path.parent).rules)
    reading = Reading(Message(mail("Café 42", "A Rolex at https://example.net/")), {"spf": "fail", "age": 3})
    for rule in rule_set.hits(reading):
        rule.reason(reading)


def rules(data):
    """A rule file is refused in words, or else it runs."""
    with suppress(FilterdError):
        _try_rules(data)


def spamassassin(data):
    """Whatever the import writes must load."""
    with _saved("local.cf", data) as path:
        entries = Importer([path], ()).entries()
    _try_rules(yaml.safe_dump(entries, encoding="utf-8"))


def patterns(data):
    """The readers of patterns and conditions alone, which run far faster with nothing to compile."""
    text, parser = data.decode(errors="replace"), Parser(("spf",), lambda _: NEVER, lambda _: [])
    for convert in convert_meta, lambda line: convert_pattern_rule("header", line, {}):
        with suppress(ValueError, FilterdError):
            parser.condition(Node.of(convert(text)))
    with suppress(FilterdError):
        parser.condition(Node.of({"text": {"matches": text}}))
    with suppress(FilterdError):
        parser.condition(parse_yaml(data, "local.yaml"))


def urls(data):
    text = data.decode(errors="replace")
    target, _, words = text.partition("\n\n")
    for url in filter(None, [make_url(target, "link", words), *urls_in_text(text)]):
        assert len(url.url) <= bounds.MAX_URL
        assert url.host.lower().endswith(url.registered_domain) or not url.host.isascii()


def message(data):
    """No bytes make the reader raise, and stamping changes nothing that follows the headers."""
    read = Message(data).read()
    read.as_dict()
    head, rest = MARKS.splice(data)
    assert data.endswith(rest)
    assert b"X-Filterd-Id: 1" in head


def dns(data):
    for question in QUESTIONS:
        with suppress(ValueError):
            records, seconds = wire.read_answer(question, data)
            assert seconds >= 0
            "".join(records).encode()


TARGETS = {
    target.__name__: target
    for target in (smtp_data, smtp_commands, milter, spamd, rules, spamassassin, patterns, urls, message, dns)
}
