"""Base URLs, proxies and certificates, as people really set them."""

import sys

import pytest

from fixtures.scripted_api import Reply, word_overlap
from tests.repo import FILL

APIS = ("anthropic", "openai")
BASE_URLS = {"claude": "ANTHROPIC_BASE_URL", "anthropic": "ANTHROPIC_BASE_URL", "openai": "OPENAI_BASE_URL"}


@pytest.fixture(params=APIS)
def runner(request):
    return request.param


@pytest.fixture
def new(repo, api, runner):
    return repo.connect(api).configure(f'runner = "{runner}"\nmodel = "scripted"').skill(cases={FILL: True})


def reason(repo):
    done = repo.check()
    assert done.verdict == (3, "unmeasured")
    return done.skill["reason"]


@pytest.mark.parametrize(
    ("runner", "address"),
    [("claude", "http://127.0.0.1:80a/v1"), ("anthropic", "http://127.0.0.1:99999"), ("openai", "http://[::1")],
)
def test_a_bad_base_url(new, runner, address):
    assert f"{BASE_URLS[runner]} has no valid host and port" in reason(new.using(**{BASE_URLS[runner]: address}))


@pytest.mark.parametrize(
    ("name", "value", "words"),
    [
        ("https_proxy", "ftp://127.0.0.1:1", "https_proxy"),
        ("HTTP_PROXY", "http://me:hidden/word@127.0.0.1:1", "HTTP_PROXY has no valid host and port"),
        ("SSL_CERT_FILE", "/no/such/bundle.pem", "SSL_CERT_FILE names /no/such/bundle.pem: No such file"),
        ("SSL_CERT_FILE", __file__, f"SSL_CERT_FILE names {__file__}"),
    ],
)
def test_a_variable_that_cannot_be_used_is_named(new, name, value, words):
    broken = new.using(**{name: value})
    assert words in reason(broken)
    done = broken.run("doctor")
    assert (done.code, words in done.out, "hidden/" in done.out) == (3, True, False)


def test_a_socks_proxy(new, monkeypatch):
    behind = new.using(ALL_PROXY="socks5://127.0.0.1:1")
    assert behind.using(NO_PROXY="127.0.0.1").check().verdict == (0, "pass")
    monkeypatch.setitem(sys.modules, "socksio", None)
    done = behind.run("doctor")
    assert (done.code, "ALL_PROXY names a SOCKS proxy, which needs the package socksio" in done.out) == (3, True)


@pytest.mark.parametrize("hosts", ["[::1]", "localhost,127.0.0.1,[::1],fd00::/8"])
def test_hosts_that_need_no_proxy(new, hosts):
    assert new.using(NO_PROXY=hosts).check().verdict == (0, "pass")


@pytest.mark.parametrize(
    ("runner", "path", "words"),
    [
        ("claude", "/v1", "take /v1 off the end of ANTHROPIC_BASE_URL"),
        ("anthropic", "/v1/", "take /v1 off the end of ANTHROPIC_BASE_URL"),
        ("anthropic", "/v1/messages", "take /v1/messages off the end of ANTHROPIC_BASE_URL"),
        ("openai", "/v1/chat/completions", "take /chat/completions off the end of OPENAI_BASE_URL"),
        ("openai", "", "need /v1 at the end of OPENAI_BASE_URL"),
    ],
)
def test_a_base_url_with_the_wrong_end(new, api, runner, path, words):
    routes = ("/v1/messages", "/v1/chat/completions")
    api.model = lambda request: word_overlap(request) if request.path in routes else Reply("Not Found", status=404)
    assert words in reason(new.using(**{BASE_URLS[runner]: api.url + path}))


def test_a_server_that_names_the_model_has_the_right_address(new, api, runner):
    api.model = lambda request: Reply("model: scripted", status=404)
    assert "model_not_found" in reason(new.using(ANTHROPIC_BASE_URL=f"{api.url}/v1", OPENAI_BASE_URL=api.url))
