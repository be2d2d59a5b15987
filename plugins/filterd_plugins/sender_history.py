"""Learns from the labels who the site's correspondents and colleagues are.

A known correspondent counts toward ham if the message is authenticated. A first-time sender who goes by a
colleague's name counts against.
"""

import math
import re
from functools import lru_cache

from xxhash import xxh3_64_intdigest

from filterd import (
    Address,
    Array,
    Arrays,
    Facts,
    Label,
    Manifest,
    Message,
    Reason,
    Settings,
    Source,
    Vote,
    fold,
    hook,
    registered_domain,
)

ROWS, PLACES = 1 << 15, 8  # a key lives in one row; a full row forgets its least seen key
SPAM_OUTWEIGHS = 3  # a hijacked account must lose its standing after few reports
MAX_DOMAINS = 10
_WORD = re.compile(r"\([^()]*\)|<[^<>]*>|([^\W\d_]{2,})")
# "Customer Service" is no colleague: every company has one.
_ROLES = frozenset(
    "account accounts admin administrator alerts billing customer department desk help helpdesk info list "  # noqa: SIM905
    "mail marketing member news newsletter notifications office recipients reply sales security service "
    "services subscriber support system team user users".split()
)


class SenderHistorySettings(Settings):
    known_score: float = 3.0
    impostor_score: float = 3.0
    colleagues: tuple[str, ...] = ()  # "Name" or "Name <address>"


manifest = Manifest(
    settings=SenderHistorySettings,
    arrays={"keys": Array((ROWS, PLACES), "uint64"), "labels": Array((ROWS, PLACES, 2))},
)
Colleagues = dict[str, set[str]]


@hook
def setup(settings: SenderHistorySettings) -> Colleagues:
    """The state holds the addresses of each colleague that the settings name."""
    colleagues: Colleagues = {}
    for entry in settings.colleagues:
        name, _, address = entry.partition("<")
        colleagues.setdefault(_person(name), set()).add(address.strip("> ").lower())
    return colleagues


@hook
def classify(
    message: Message, facts: Facts, model: Arrays, settings: SenderHistorySettings, state: Colleagues
) -> Vote | None:
    sender, forged = message.from_, facts.get("sender_forged")
    ham, spam = _labels(model, _address_key(sender))
    if ham and not forged:
        standing = ham - SPAM_OUTWEIGHS * spam
        # While DNS is down, a correspondent must not lose what saved their mail.
        if standing <= 0 or not (facts.get("sender_authenticated") or facts.get("sender_unverified")):
            return None
        reason = Reason("Has sent good mail before", "known-sender", evidence=sender.address)
        return Vote.ham(settings.known_score * (1 - math.exp(-standing)), reason)
    if not ham and _poses_as_colleague(message, bool(forged), model, state):
        reason = Reason("A first-time sender uses a colleague's name", "colleague-name", evidence=sender.name)
        return Vote.spam(settings.impostor_score, reason)
    return None


@hook
def retrain(message: Message, facts: Facts, label: Label, model: Arrays) -> None:
    sender, forged = message.from_, facts.get("sender_forged")
    if label.spam:
        # A stranger has no standing to lose, and a forgery says nothing of the address's owner.
        if not forged and (place := _find(model, _address_key(sender))):
            model["labels"][*place, 1] += label.weight
        return
    if sender.domain:
        _count(model, _address_key(sender), label.weight)
    # Any sender can write any name in To, so it takes a person's word for the message.
    named = [*message.to, *message.cc] if label.source is not Source.CONFIDENT else []
    if not forged and (named or facts.get("sender_authenticated")):
        named.append(sender)
    ours = _recipient_domains(message)
    for mailbox in named:
        person = _person(mailbox.name) if mailbox.registered_domain in ours else ""
        if " " in person and _ROLES.isdisjoint(person.split()):
            _count(model, f"{mailbox.registered_domain} {person}", label.weight)


def _poses_as_colleague(message: Message, forged: bool, model: Arrays, listed: Colleagues) -> bool:
    sender = message.from_
    if not (person := _person(sender.name)):
        return False
    ours = _recipient_domains(message)
    if person not in listed and not any(_find(model, f"{domain} {person}") for domain in ours):
        return False
    return forged or not (
        sender.registered_domain in ours or sender.address.lower() in listed.get(person, ())
    )


@lru_cache(maxsize=1024)
def _person(name: str) -> str:
    """The same for "Doe, Jo", "Jo A. Doe (Sales)" and their look-alikes."""
    return " ".join(sorted(filter(None, _WORD.findall(fold(name[:200])))))


def _recipient_domains(message: Message) -> set[str]:
    """Names are kept by domain, so that one customer's staff are not another's colleagues."""
    if recipients := message.envelope.recipients:
        return {registered_domain(recipient.rpartition("@")[2]) for recipient in recipients[:MAX_DOMAINS]}
    if message.header("list-id"):  # To names the list, not a reader
        return set()
    return {mailbox.registered_domain for mailbox in message.to[:MAX_DOMAINS]}


def _address_key(sender: Address) -> str:
    return f"<{sender.address.lower()}>"


def _hashed(key: str) -> tuple[int, int]:
    """The key's row, and a hash that is never the zero of an empty place."""
    hashed = xxh3_64_intdigest(key.encode(errors="replace"))
    return hashed % ROWS, hashed | 1


def _find(model: Arrays, key: str) -> tuple[int, int] | None:
    row, hashed = _hashed(key)
    keys = model["keys"][row].tolist()
    return (row, keys.index(hashed)) if hashed in keys else None


def _labels(model: Arrays, key: str) -> list[float]:
    """The weight of its ham labels, and of its spam labels."""
    place = _find(model, key)
    return model["labels"][place].tolist() if place else [0.0, 0.0]


def _count(model: Arrays, key: str, weight: float) -> None:
    if not (place := _find(model, key)):
        row, hashed = _hashed(key)
        place = row, int(model["labels"][row, :, 0].argmin())
        model["labels"][place], model["keys"][place] = 0, hashed
    model["labels"][*place, 0] += weight
