import numpy as np
import pytest

from filterd import Envelope, Label, Message, Source
from filterd_plugins import sender_history
from tests.running import mail

FRIEND, BOSS = "Jo Friend <jo@example.net>", "Chief Officer <chief@example.org>"
GENUINE, FORGED = {"sender_authenticated": True}, {"sender_forged": True}


class History:
    def __init__(self, **settings):
        self.settings = sender_history.SenderHistorySettings(**settings)
        self.model = {name: np.zeros(*array) for name, array in sender_history.manifest.arrays.items()}

    def learn(self, sender, facts=None, spam=False, source=Source.CLI, **headers):
        sender_history.retrain(
            Message(mail(sender=sender, **headers)), facts or {}, Label(spam, source), self.model
        )

    def score(self, sender, facts=None, recipient="reader@example.org"):
        message = Message(mail(sender=sender), Envelope(recipients=(recipient,)))
        state = sender_history.setup(self.settings)
        vote = sender_history.classify(message, facts or {}, self.model, self.settings, state)
        return vote and vote.score


@pytest.fixture
def history():
    return History()


@pytest.mark.parametrize("source", [Source.CLI, Source.ANSWERED, Source.CONFIDENT])
def test_a_correspondent_counts_only_when_known_and_authenticated(history, source):
    assert history.score(FRIEND, GENUINE) is None
    history.learn(FRIEND, source=source)
    assert history.score("JO@Example.net", GENUINE) == history.score(FRIEND, {"sender_unverified": True}) < 0
    assert history.score(FRIEND) is history.score(FRIEND, FORGED) is None


def test_spam_costs_a_sender_their_standing_unless_it_was_forged(history):
    history.learn(FRIEND)
    history.learn(FRIEND, FORGED, spam=True)
    assert history.score(FRIEND, GENUINE) < 0
    history.learn(FRIEND, GENUINE, spam=True)
    assert history.score(FRIEND, GENUINE) is None


@pytest.mark.parametrize(
    "name", ["Chief Officer", '"Officer, Chief A."', "CHIEF ОFFICER", '"Chief Officer (CEO)"']
)
def test_a_stranger_with_a_colleagues_name_counts_against(history, name):
    history.learn(BOSS, GENUINE)
    assert history.score(f"{name} <x@free.example>", GENUINE) == 3


def test_who_may_use_a_colleagues_name(history):
    history.learn(FRIEND, Cc=BOSS)
    assert history.score("Chief Officer <new@mail.example.org>") is None
    assert history.score("Chief Officer <new@example.org>", FORGED) == 3
    assert history.score("Chief Officer <x@free.example>", recipient="a@unrelated.example") is None
    history.learn("Chief Officer <x@free.example>")
    assert history.score("Chief Officer <x@free.example>") is None


def test_who_is_no_colleague(history):
    history.learn(FRIEND, Cc="Customer Service <help@example.org>, Chief <c@example.org>")
    history.learn(FRIEND, Cc="Planted Name <p@example.org>", source=Source.CONFIDENT)
    history.learn("Listed Name <l@example.org>", List_Id="<talk.example.org>")
    history.learn("Forged Name <f@example.org>", FORGED)
    history.learn("Spam Name <s@example.org>", spam=True)
    for name in (
        "Jo Friend",
        "Customer Service",
        "Chief",
        "Planted Name",
        "Listed Name",
        "Forged Name",
        "Spam Name",
    ):
        assert history.score(f"{name} <x@free.example>") is None


def test_colleagues_can_be_listed_with_their_private_addresses():
    history = History(colleagues=("Chief Officer <Chief@home.example>", "Head Clerk"))
    assert history.score("Chief Officer <chief@home.example>") is None
    assert (
        history.score("Chief Officer <x@free.example>") == history.score("Head Clerk <x@free.example>") == 3
    )


def test_a_full_table_keeps_its_frequent_senders(history, monkeypatch):
    monkeypatch.setattr(sender_history, "ROWS", 1)
    for sender in [FRIEND, FRIEND, *(f"once{number}@example.net" for number in range(30))]:
        history.learn(sender)
    assert history.score(FRIEND, GENUINE) < history.score("once29@example.net", GENUINE) < 0


def test_a_report_teaches_a_default_filter(make_filter):
    spam_filter = make_filter()
    spam_filter.learn(mail(sender=BOSS), spam=False)
    scan = spam_filter.check(mail("Are you in?", sender="Chief Officer <x@free.example>"))
    assert "colleague-name" in scan.verdict.mildest.tests
