import pytest
from hypothesis import given
from hypothesis import strategies as st

from filterd.message import Url, registered_domain
from tests.message.samples import page, plain


@pytest.mark.parametrize(
    ("href", "host"),
    [
        ("HTTPS://WWW.Example.COM.:8443/a", "www.example.com"),
        ("https://bank.example@evil.example/", "evil.example"),
        ("https://evil.example\\@bank.example/", "evil.example"),
        (" ht\ntps:\\\\evil.example", "evil.example"),
        ("http://%65vil.example", "evil.example"),
        ("http://0xC0.0.2.1/", "192.0.2.1"),
        ("http://3221225985/", "192.0.2.1"),
        ("http://[2001:DB8::1]:80/", "2001:db8::1"),
        ("http://bücher。example", "xn--bcher-kva.example"),
        ("example.com/page", "example.com"),
        ("javascript:go()", ""),
    ],
)
def test_the_host_is_the_one_a_browser_would_contact(href, host):
    assert [url.host for url in page(f'<a href="{href}">go</a>').urls] == [host]


def test_links_images_and_forms():
    message = page(
        '<base href="https://a.example/"><a href="x">www.<b>bank</b>.co.uk</a> <a href="#top">up</a>'
        '<a href="mailto:a@b.example">us</a><img src="cid:1">'
        '<img src="//b.example/i"><form action="//c.example">'
    )
    assert message.urls[:3] == (
        Url("https://a.example/x", "a.example", "a.example", "www.bank.co.uk", "bank.co.uk", "link"),
        Url("http://b.example/i", "b.example", "b.example", kind="image"),
        Url("http://c.example", "c.example", "c.example", kind="form"),
    )


@pytest.mark.parametrize(
    "text", ["report.pdf", "photos.zip", "v1.2", "Visit example.com now", "a@example.com"]
)
def test_link_text_that_is_no_address_claims_no_domain(text):
    assert page(f'<a href="https://a.example">{text}</a>').urls[0].text_domain == ""


def test_addresses_in_prose():
    text = "(https://www.a.com/x), <http://b.com/f_(x)>. www.c.com! Or bit.ly/d, not a.path/e, me@www.f.com"
    assert [url.url for url in plain(text).urls] == [
        "https://www.a.com/x",
        "http://b.com/f_(x)",
        "http://www.c.com",
        "http://bit.ly/d",
    ]


@pytest.mark.parametrize(
    ("host", "domain"),
    [
        ("A.B.Example.co.uk.", "example.co.uk"),
        ("me.github.io", "me.github.io"),
        ("a.b.xn--55qx5d.cn", "b.xn--55qx5d.cn"),
        ("192.0.2.1", "192.0.2.1"),
        ("localhost", "localhost"),
        ("", ""),
    ],
)
def test_registered_domain(host, domain):
    assert registered_domain(host) == domain


@given(st.text() | st.text("a1.:/@[]%0x\\-é"))
def test_any_target_gives_a_host_under_its_registered_domain(target):
    for url in page(f'<a href="http://{target}">{target}</a> http://{target}').urls:
        assert url.registered_domain in url.host
