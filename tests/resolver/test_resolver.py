import asyncio
import socket
import subprocess

import pytest

from filterd import DnsError, DnsTimeoutError, Endpoint, Resolver
from filterd.config import DnsSettings
from tests.dns_server import REFUSED, SERVFAIL, SILENCE, DnsServer
from tests.running import eventually, free_port


@pytest.fixture
def server():
    with DnsServer() as running:
        running.add("example.com", "A", "192.0.2.1")
        yield running


def resolver_for(*ports, timeout=5):
    return Resolver(DnsSettings(servers=tuple(Endpoint("127.0.0.1", p) for p in ports), timeout=timeout))


@pytest.fixture
def dnsmasq(program):
    port = free_port()
    options = (
        f"--port={port} --listen-address=127.0.0.1 --bind-interfaces --no-daemon --no-resolv --no-hosts "
        "--conf-file=/dev/null --local=/example.com/ --host-record=a.example.com,192.0.2.1,2001:db8::1 "
        "--cname=alias.example.com,a.example.com --txt-record=example.com,one,two "
        "--mx-host=example.com,b.example.com,20 --mx-host=example.com,a.example.com,10"
    ).split()
    options += [f"--txt-record=large.example.com,{number:0200}" for number in range(20)]
    with subprocess.Popen([program("dnsmasq"), *options], stderr=subprocess.DEVNULL) as process:
        with socket.socket() as probe:
            eventually(lambda: probe.connect_ex(("127.0.0.1", port)) == 0)
        yield port
        process.terminate()


async def test_reads_each_type_from_dnsmasq(dnsmasq):
    lookup = resolver_for(dnsmasq).lookup
    assert await lookup("Alias.Example.com.") == ("192.0.2.1",)
    assert await lookup("a.example.com", "AAAA") == ("2001:db8::1",)
    assert await lookup("example.com", "TXT") == ("onetwo",)
    assert await lookup("example.com", "MX") == ("a.example.com", "b.example.com")
    assert await lookup("1.2.0.192.in-addr.arpa", "PTR") == ("a.example.com",)
    assert len(await lookup("large.example.com", "TXT")) == 20  # too large for UDP
    assert await lookup("absent.example.com") == await lookup("a.example.com", "TXT") == ()
    with pytest.raises(DnsError, match="REFUSED"):
        await lookup("example.net")


@pytest.mark.parametrize("name", ["example.com", "absent.example.com"])
@pytest.mark.parametrize(("ttl", "questions"), [(300, 1), (0, 2)])
async def test_answers_and_absences_are_kept_for_their_ttl(server, name, ttl, questions):
    server.ttl = ttl
    resolver = resolver_for(server.port)
    assert await resolver.lookup(name) == await resolver.lookup(name.upper())
    assert len(server.asked) == questions
    assert (resolver.cached(name) is None) == (ttl == 0)


async def test_a_question_is_shared_and_outlives_a_caller(server):
    server.delay = 0.05
    resolver = resolver_for(server.port)
    first, *others = [asyncio.create_task(resolver.lookup("example.com")) for _ in range(20)]
    await asyncio.sleep(0)
    first.cancel()
    assert set(await asyncio.gather(*others)) == {("192.0.2.1",)}
    assert len(server.asked) == 1


@pytest.mark.parametrize(
    ("how", "kind"), [(SERVFAIL, DnsError), (REFUSED, DnsError), (SILENCE, DnsTimeoutError)]
)
async def test_a_failure_is_no_absence(server, how, kind):
    server.fail("broken.example", how)
    with pytest.raises(DnsError, match=r"broken\.example") as raised:
        await resolver_for(server.port, timeout=5 if how else 0.1).lookup("broken.example")
    assert raised.type is kind


async def test_a_server_that_is_down_is_passed_over(server):
    with pytest.raises(DnsTimeoutError):
        await resolver_for(free_port()).lookup("example.com")
    with DnsServer() as silent:
        silent.dead = True
        resolver = resolver_for(free_port(), silent.port, server.port, timeout=1.5)
        assert await resolver.lookup("example.com") == ("192.0.2.1",)
        assert await resolver.lookup("example.com", "TXT") == ()
        assert len(silent.asked) == 1


@pytest.mark.parametrize(
    "name", ["", "a..example", "x" * 64 + ".example", "x." * 200 + "example", "\udcff.example"]
)
async def test_a_malformed_name_has_no_records(server, name):
    assert await resolver_for(server.port).lookup(name) == ()
    assert server.asked == []


async def test_the_cache_forgets_its_oldest_answers(server, monkeypatch):
    monkeypatch.setattr("filterd.resolver.CACHE_BYTES", 2000)
    resolver = resolver_for(server.port)
    for number in [*range(10), 9, 0]:
        await resolver.lookup(f"{number}.example")
    assert [name[0] for name, _ in server.asked] == list("01234567890")


async def test_an_answer_counts_though_it_comes_after_the_question_was_repeated(server):
    server.delay = 1.1
    assert await resolver_for(server.port, timeout=2).lookup("example.com") == ("192.0.2.1",)
    assert len(server.asked) == 2
