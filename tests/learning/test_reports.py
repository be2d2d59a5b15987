"""What a report does, for its reporter and for everyone else."""

import pytest

from filterd import Source
from filterd.learning.policy import confident_label
from tests.learning.invented import Site, invent
from tests.running import mail

READER, OTHER = "reader@example.org", "other@example.org"
NEWSLETTER = {"sender": "news@example.com", "List_Unsubscribe": "<https://example.com/leave>"}


@pytest.fixture
def site(tmp_path):
    return Site(tmp_path).train(40)


@pytest.mark.parametrize("spam", [True, False])
@pytest.mark.parametrize("changed", [0, 3])
def test_one_report_turns_the_next_copy_or_variant(site, spam, changed):
    following = invent(not spam, 1000, copy=1, changed=changed)
    assert site.check(following).is_spam != spam
    site.teach(invent(not spam, 1000), spam)
    assert site.check(following, OTHER).is_spam == spam
    assert site.check(invent(not spam, 1001)).is_spam != spam


def test_a_report_stops_copies_on_an_untrained_site(tmp_path):
    site = Site(tmp_path)
    site.teach(invent(True, 0), True)
    assert site.check(invent(True, 0, copy=1)).tests == ["reported-spam"]
    assert not site.check(invent(True, 1)).is_spam


def test_the_later_of_two_labels_wins(site):
    for spam in True, False, True:
        site.teach(invent(False, 1000), spam)
        assert site.check(invent(False, 1000, copy=1)).is_spam == spam


def test_a_campaign_stops_for_its_reporter_and_for_everyone_once_three_agree(site):
    variant = invent(False, 1000, copy=9, changed=2)
    for copy in range(3):
        site.teach(invent(False, 1000, copy=copy), True, READER)
    assert site.check(variant, READER).is_spam
    site.teach(invent(False, 1000, copy=3), True, "second@example.org")
    assert not site.check(variant, OTHER).is_spam
    site.teach(invent(False, 1000, copy=4), True, "third@example.org")
    assert site.check(variant, OTHER).is_spam
    assert "@example.org" not in str(site.check(variant, OTHER).votes)


def test_a_users_rescue_outranks_an_admins_report_for_that_user_alone(site):
    site.teach(invent(True, 1000), False, READER)
    site.teach(invent(True, 1000, copy=1), True)
    assert not site.check(invent(True, 1000, copy=2), READER).is_spam
    assert site.check(invent(True, 1000, copy=2), OTHER).is_spam


def test_a_rescue_does_not_vouch_for_another_sender(site):
    site.teach(invent(True, 1000), False)
    assert "near_duplicate" not in site.votes(invent(True, 1000, sender="forger@example.net"))


def test_a_rescue_counts_only_as_far_as_it_is_needed(site):
    site.teach(invent(False, 1000), False)
    assert site.votes(invent(False, 1000, copy=1))["near_duplicate"].points == 0
    site.teach(invent(True, 1000), False, READER)
    junked, rescued = (site.votes(invent(True, 1000, copy=1), user) for user in (OTHER, READER))
    score = sum(counted.points for counted in junked.values())
    assert score > 5
    assert rescued["near_duplicate"].points == pytest.approx(-score / 2)


@pytest.mark.parametrize(
    ("headers", "is_variant"),
    [
        ({"In_Reply_To": "<1000.0@example.net>"}, False),
        ({"List_Post": "<mailto:list@example.com>"}, False),
        ({"List_Post": "NO"}, True),
    ],
)
def test_a_reply_or_a_list_post_is_not_junked_for_the_words_that_it_borrows(site, headers, is_variant):
    site.teach(invent(False, 1000), True)
    assert ("near_duplicate" in site.votes(invent(False, 1000, changed=6, **headers))) == is_variant


def test_a_few_words_match_only_from_the_same_sender(site):
    site.teach(mail("Invoice", "See attached."), True)
    assert "near_duplicate" in site.votes(mail("Invoice", "See attached.", Message_ID="<2@example.net>"))
    assert "near_duplicate" not in site.votes(mail("Invoice", "See attached.", "colleague@example.org"))


def test_one_wrong_report_does_not_junk_a_senders_routine_mail(site):
    for copy in range(5):
        site.teach(invent(False, 1000, copy=copy, changed=4), False, source=Source.CONFIDENT)
    site.teach(invent(False, 1000, copy=5, changed=4), True)
    assert "near_duplicate" not in site.votes(invent(False, 1000, copy=6, changed=4))


def test_a_disliked_newsletter_is_junked_for_that_user_alone(site):
    site.teach(invent(False, 1000, **NEWSLETTER), True, READER)
    assert site.check(invent(False, 1001, **NEWSLETTER), READER).is_spam
    for issue in range(1002, 1020):
        site.teach(invent(False, issue, **NEWSLETTER), True, READER)
    following = invent(False, 1020, **NEWSLETTER)
    assert not site.check(following, OTHER).is_spam
    assert not site.check(invent(False, 1021), READER).is_spam
    assert confident_label(site.verdict(following, READER), 0) is None
    site.teach(following, False, READER)
    assert not site.check(invent(False, 1022, **NEWSLETTER), READER).is_spam


def test_a_person_is_refused_only_after_two_reports_in_a_row(site):
    def letter(number):
        return invent(False, number, sender="neighbour@example.com")

    site.teach(letter(1000), True, READER)
    site.teach(letter(1001), False, source=Source.CONFIDENT, to=READER)
    site.teach(letter(1002), True, READER)
    assert not site.check(letter(1003), READER).is_spam
    site.teach(letter(1003), True, READER)
    assert site.check(letter(1004), READER).tests == ["refused-sender"]


def test_500_false_reports_by_one_user_junk_nothing_for_the_others(site):
    for number in range(1000, 1500):
        site.teach(invent(False, number), True, READER)
    assert max(site.check(invent(False, number), OTHER).score for number in range(1450, 1550)) < 0


def test_users_reports_alone_train_the_shared_model(tmp_path):
    site = Site(tmp_path)
    for number in range(60):
        for spam in False, True:
            site.teach(invent(spam, number), spam, READER)
    assert [site.check(invent(spam, 1000), OTHER).is_spam for spam in (False, True)] == [False, True]


def test_only_confident_verdicts_become_automatic_labels(site, tmp_path):
    for spam in False, True:
        label = confident_label(site.verdict(invent(spam, 1000)), 7.0)
        assert (label.spam, label.source, label.user, label.created) == (spam, Source.CONFIDENT, None, 7.0)
        assert label.weight < 1
        assert confident_label(Site(tmp_path).verdict(invent(spam, 1000)), 7.0) is None


def test_unreported_mail_teaches_only_where_people_report(site):
    def score_after(numbers):
        for number in numbers:
            site.teach(invent(True, number), False, source=Source.CONFIDENT)
        return site.check(invent(True, 999)).score

    assert score_after([]) == score_after(range(1000, 1010))
    site.teach(invent(True, 1010), True, READER)
    before, paid_for = score_after([]), score_after(range(1011, 1014))
    assert before > paid_for == score_after(range(1014, 1030))
