"""The fields that rules test, and how each is read from a message.

A field has items, such as the URLs of a message. A set of items is a mask: an integer with a bit for each.
"""

import re
import unicodedata
from collections.abc import Callable, Collection, Iterable, Mapping
from itertools import islice
from operator import attrgetter
from typing import Any, NamedTuple

from filterd import Address, Facts, Message, registered_domain, suggest

Values = Collection[tuple[str, int]]  # each distinct value, with the mask of the items that have it
Read = Callable[[Message, Facts], Iterable[Any]]  # an item gives one value, a list of them, or None
GROUPS = ("url", "attachment")
_BEFORE_PATH = re.compile(r"[^/\\]*[/\\]*[^/\\?#]*")


class Field(NamedTuple):
    name: str
    read: Read

    @property
    def group(self) -> str | None:
        """Fields of one group have the same items."""
        group = self.name.partition(".")[0]
        return group if group in GROUPS and not self.name.endswith((".count", ".first")) else None

    @property
    def needs(self) -> Read | None:
        """Reads something that most mail lacks, and without which this field has no value."""
        return None if ".count" in self.name else _OFTEN_ABSENT.get(self.name.partition(".")[0])

    @property
    def is_header(self) -> bool:
        return self.name.startswith(("header.", "raw_header."))

    def show(self, value: str) -> str:
        """With the field's name, if the value means little without it."""
        bare = self.name.endswith((".count", ".length", "size")) or self.name.startswith("fact.")
        return f"{self.name} {value}" if bare or not value else value

    def values(self, message: Message, facts: Facts) -> Values:
        items = [*self.read(message, facts)]
        if len(items) == 1:  # it may be megabytes, which a dict would hash
            if type(item := items[0]) is str:
                return [(item if item.isascii() else _normal(item), 1)]
            if type(item) is int:
                return [(str(item), 1)]
        values: dict[str, int] = {}
        bit = 1
        for item in items:
            for text in (item,) if type(item) is str and item.isascii() else _texts(item):
                values[text] = values.get(text, 0) | bit
            bit <<= 1
        return values.items()


def _normal(text: str) -> str:
    """NFC, unless that would turn the Kelvin sign into the K that it imitates."""
    return text if "\u212a" in text else unicodedata.normalize("NFC", text)


def _texts(item: Any) -> Iterable[str]:
    if isinstance(item, bool):
        return ("true", "yes") if item else ("false", "no")
    if isinstance(item, (list, tuple)):
        return [text for part in item for text in _texts(part)]
    if isinstance(item, float) and item.is_integer():
        item = int(item)
    return () if item is None else (_normal(str(item)),)


def _one(path: str) -> Read:
    get = attrgetter(path)
    return lambda message, _: (get(message),)


def _with_parts(
    name: str, items: Callable[[Message], Iterable[Any]], parts: Mapping[str, Callable[[Any], Any]]
) -> dict[str, Read]:
    """The bare name stands for the first part."""

    def reader(get: Callable[[Any], Any]) -> Read:
        return lambda message, _: map(get, items(message))

    readers = {f"{name}.{part}": reader(get) for part, get in parts.items()}
    return {name: next(iter(readers.values())), **readers}


def _getters(names: str) -> dict[str, Callable[[Any], Any]]:
    return {name: attrgetter(name) for name in names.split()}


def _mailbox(address: str) -> Address:
    domain = address.rpartition("@")[2].lower() if "@" in address else ""
    return Address("", address, domain, registered_domain(domain))


def _sender(message: Message) -> list[Address]:
    return [] if (sender := message.envelope.sender) is None else [_mailbox(sender)]


_ADDRESS = _getters("address name domain registered_domain") | {
    "local_part": lambda mailbox: mailbox.address.rpartition("@")[0]
}
_URL = _getters("url host registered_domain text text_domain kind") | {
    "path": lambda url: _BEFORE_PATH.split(url.url, maxsplit=1)[1]
}
_ATTACHMENT: dict[str, Callable[[Any], Any]] = _getters(
    "name declared_type real_type size sha256 encrypted"
) | {
    # Windows drops the dots and spaces that end a name.
    "extension": lambda file: "".join(file.name.rstrip(". ").rsplit(".", 1)[1:]).lower(),
    "zip_name": attrgetter("zip_names"),
}
FIELDS: dict[str, Read] = {
    **{name: _one(name) for name in ("subject", "text", "hidden_text", "html")},
    "body": lambda message, _: (message.subject + "\n" + message.text.replace("\n", " "),),
    "raw_body": lambda message, _: (message.body.decode(errors="replace"),),
    "headers": lambda message, _: (message.head.decode(errors="replace"),),
    "size": lambda message, _: (len(message.raw),),
    "defect": lambda message, _: sorted(message.defects),
    "obfuscated_word": lambda message, _: message.obfuscated_words,
    "client.ip": _one("envelope.client_ip"),
    "client.name": _one("envelope.client_name"),
    "client.helo": _one("envelope.helo"),
    **_with_parts("from", lambda message: (message.from_,), _ADDRESS),
    **_with_parts("reply_to", attrgetter("reply_to"), _ADDRESS),
    **_with_parts("to", attrgetter("to"), _ADDRESS),
    **_with_parts("cc", attrgetter("cc"), _ADDRESS),
    **_with_parts("envelope.sender", _sender, _ADDRESS),
    **_with_parts("envelope.recipient", lambda message: map(_mailbox, message.envelope.recipients), _ADDRESS),
    **_with_parts("url", attrgetter("urls"), _URL),
    **_with_parts("attachment", attrgetter("attachments"), _ATTACHMENT),
}
_OFTEN_ABSENT: dict[str, Read] = {
    "url": lambda message, _: message.urls,
    "attachment": lambda message, _: message.attachments,
    "reply_to": lambda message, _: message.reply_to,
    "fact": lambda _, facts: facts,
}
_FIELD_NAME = re.compile(r"[!-9;-~]+")  # RFC 5322, 2.2


def _fact(facts: Facts, name: str) -> Iterable[Any]:
    value = facts.get(name)
    return value if isinstance(value, (list, tuple, dict)) else (value,)


def find_field(name: str, known_facts: Collection[str] | None) -> Field:
    """With no `known_facts`, any fact will do. Raises ValueError with a suggestion."""
    stem, _, measure = name.rpartition(".")
    prefix, _, rest = name.partition(".")
    prefix = prefix.lower()
    if (
        measure in ("count", "length", "first")
        and stem not in ("", "header", "fact")
        and rest not in (known_facts or ())
    ):
        return _measured(find_field(stem, known_facts), measure)
    if prefix == "attached" and rest:
        inner = find_field(rest, ())
        return Field(
            f"attached.{inner.name}",
            lambda message, _: [item for each in message.attached for item in inner.read(each, {})],
        )
    if prefix in ("header", "raw_header") and _FIELD_NAME.fullmatch(rest):
        get = Message.header_values if prefix == "header" else Message.raw_header_values
        return Field(name.lower(), lambda message, _: get(message, rest))
    if prefix == "fact":
        if known_facts is not None and rest not in known_facts:
            raise ValueError(f"no enabled plugin gathers the fact '{rest}'; {suggest(rest, known_facts)}")
        return Field(f"fact.{rest}", lambda _, facts: _fact(facts, rest))
    if (plain := name.lower().replace("-", "_")) not in FIELDS:
        raise ValueError(f"there is no field '{name}'; {_nearest_field(name)}")
    return Field(plain, FIELDS[plain])


def _nearest_field(name: str) -> str:
    if name.lower() in ("header", "raw_header") or ("-" in name and "." not in name):
        return f"write header.{name if '-' in name else 'NAME'} for a header"
    stem, dot, _ = name.lower().partition(".")
    if dot and (parts := [field for field in FIELDS if field.startswith(stem + dot)]):
        return f"choose from: {', '.join(parts)}"
    others = [
        "all",
        "any",
        "not",
        "at_least",
        "rule",
        "same_url",
        "same_attachment",
        "header.NAME",
        "fact.NAME",
    ]
    return suggest(
        name, [*(field for field in FIELDS if dot or field.startswith("client") or "." not in field), *others]
    )


def _measured(field: Field, measure: str) -> Field:
    present = field.is_header  # an empty header counts

    def count(message: Message, facts: Facts) -> Iterable[int]:
        return (len([item for item in field.read(message, facts) if present or item not in (None, "", ())]),)

    def length(message: Message, facts: Facts) -> Iterable[Any]:
        items = field.read(message, facts)
        return [len(item) if type(item) is str else [*map(len, _texts(item))] for item in items]

    def first(message: Message, facts: Facts) -> Iterable[Any]:
        return islice(field.read(message, facts), 1)

    return Field(f"{field.name}.{measure}", {"count": count, "length": length, "first": first}[measure])
