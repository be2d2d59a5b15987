import pytest

from filterd import Envelope, FileError
from filterd_plugins import dns_lists
from tests.dns_server import REFUSED
from tests.running import mail

CLIENT = Envelope(client_ip="192.0.2.7")


@pytest.fixture
def with_list(online):
    def make(timeout=5, **settings):
        lists = {"mine": {"zone": "list.example", **settings}}
        return online({"dns_lists": {"lists": lists}}, timeout, plugin_deadline=2)

    return make


def points(scan):
    assert not scan.verdict.failures
    return sum(vote.points for vote in scan.verdict.mildest.votes if vote.plugin == "dns_lists")


@pytest.mark.parametrize(
    ("settings", "answers", "expected"),
    [
        ({}, ["127.0.0.2"], 3),
        ({}, [], 0),
        ({"codes": ["127.0.0.4/30"], "score": 4}, ["127.0.0.10", "127.0.0.5"], 4),
        ({"codes": ["127.0.0.4/30"]}, ["127.0.0.10"], 0),
        ({"mask": 8}, ["127.0.0.12"], 3),
        ({"mask": 8}, ["127.0.0.6"], 0),
        ({"score": -2}, ["127.0.5.2"], -2),
    ],
)
def test_return_codes(with_list, zone, settings, answers, expected):
    zone.add("7.2.0.192.list.example", "A", *answers)
    assert points(with_list(**settings).check(mail(), CLIENT)) == expected


@pytest.mark.parametrize("score", [3, -3])
@pytest.mark.parametrize(
    "code",
    ["127.255.255.254", "127.0.0.1", "127.0.0.255", "127.0.1.255", "198.51.100.1", "127.0.0.99", REFUSED],
)
def test_a_refusal_is_no_listing_and_is_logged_once(with_list, zone, caplog, score, code):
    name = "7.2.0.192.list.example"
    zone.fail(name, code) if code == REFUSED else zone.add(name, "A", "127.0.0.2", code)
    spam_filter = with_list(score=score, mask=255, refusals=["127.0.0.99"])
    assert [points(spam_filter.check(mail(), CLIENT)) for _ in range(2)] == [0, 0]
    assert caplog.text.count("DNS list mine") == 1


@pytest.mark.parametrize(
    ("ip", "asked"),
    [
        ("::ffff:192.0.2.7", ["7.2.0.192.list.example"]),
        ("2001:db8::1", ["1" + ".0" * 23 + ".8.b.d.0.1.0.0.2.list.example"]),
        ("192.168.1.1", []),
        ("127.0.0.1", []),
        (None, []),
    ],
)
def test_how_a_client_is_asked_for(with_list, zone, ip, asked):
    with_list().check(mail(), Envelope(client_ip=ip))
    assert [name for name, _ in zone.asked] == asked


def test_link_domains_are_asked_for_within_a_limit(with_list, zone):
    zone.add("bad.co.uk.list.example", "A", "127.0.1.2")
    links = ["http://192.0.2.1/", "https://www.bad.co.uk/x", *(f"http://site{n}.com/" for n in range(30))]
    scan = with_list(checks="urls").check(mail(body=" ".join(links)))
    assert (scan.facts["url_blocklists"], scan.facts["dns_listings"]) == (["mine"], {"mine": "bad.co.uk"})
    assert len(zone.asked) == 10


def test_one_reputable_link_does_not_allow_a_message(with_list, zone):
    zone.add("good.com.list.example", "A", "127.0.0.2")
    check = with_list(checks="urls", score=-2).check
    assert points(check(mail(body="http://good.com/"))) == -2
    assert points(check(mail(body="http://good.com/ http://bad.com/"))) == 0


@pytest.mark.parametrize(("score", "expected"), [(3, 0), (-2, -2)])
def test_dead_dns_worsens_no_verdict(with_list, zone, score, expected):
    zone.dead = True
    scan = with_list(timeout=60, score=score).check(mail(), CLIENT)
    assert (points(scan), scan.facts["allowlists"], scan.facts["silent_lists"]) == (expected, [], ["mine"])


@pytest.mark.parametrize("code", ["192.0.2.1", "::1", "127.255.255.254"])
def test_a_code_that_cannot_be_a_listing_is_refused(with_list, code):
    with pytest.raises(FileError, match="codes"):
        with_list(codes=[code])


@pytest.mark.parametrize(
    ("entries", "problem"),
    [
        ({"2": "127.0.0.2"}, None),
        ({}, "lacks its test entry"),
        ({"*": "127.0.0.2"}, "lists everything"),
        ({"*": "127.255.255.254"}, "refuses with 127.255.255.254"),
    ],
)
def test_diagnosis(with_list, zone, entries, problem):
    for label, code in entries.items():
        zone.add(f"{label}.0.0.127.list.example", "A", code)
    spam_filter = with_list()
    pipeline = spam_filter.site.pipeline
    settings = next(plugin.settings for plugin in pipeline.plugins if plugin.name == "dns_lists")
    found = spam_filter.run(dns_lists.diagnose(pipeline.resolver, settings, pipeline.config))
    assert [problem in text for text in found] == ([True] if problem else [])
