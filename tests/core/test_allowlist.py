import pytest

from earnest.core.allowlist import Allowlist, hosts_in, is_this_machines_own, parse_entry, registries

ALLOWED = Allowlist(
    ["*.example.com", "Docs.Example.org.", "db.example.net:5432", "127.0.0.1:8080", "[::1]:9"]
)


@pytest.mark.parametrize(
    ("host", "port", "allowed"),
    [
        ("a.example.com", 443, True),
        ("a.b.EXAMPLE.com.", 80, True),
        ("example.com", 443, False),
        ("badexample.com", 443, False),
        ("a.example.com.example.net", 443, False),
        ("a.example.com", 22, False),
        ("docs.example.org", 443, True),
        ("db.example.net", 5432, True),
        ("db.example.net", 443, False),
        ("127.0.0.1", 8080, True),
        ("127.0.0.1", 80, False),
    ],
)
def test_an_entry_allows_its_host_on_its_port_or_on_the_webs(host, port, allowed):
    assert ALLOWED.allows(host, port) == allowed


def test_only_loopback_ports_are_forwarded():
    assert ALLOWED.loopback == {8080: "127.0.0.1", 9: "::1"}


@pytest.mark.parametrize(
    "text", ["", "*", "https://a.test", "a.test/x", "a.*.test", "localhost", "a.test:0", "a:99999"]
)
def test_what_is_not_a_host_is_not_an_entry(text):
    assert parse_entry(text) is None


def test_addresses_become_entries_without_their_logins():
    texts = [
        'base_url="http://127.0.0.1:81/v1",x=1',
        "https://me:pw@a.test/simple https://[::1]/",
        "http://a:b",
    ]
    assert hosts_in(texts) == ["127.0.0.1:81", "a.test:443", "[::1]:443"]


def test_the_users_mirrors_count_as_registries():
    env = {
        "PIP_INDEX_URL": "https://a.test/",
        "npm_config_registry": "http://b.test:4873",
        "X": "https://c.test",
    }
    assert registries(env) == [*registries({}), "a.test:443", "b.test:4873"]


def test_loopback_and_link_local_addresses_are_the_machines_own():
    assert all(map(is_this_machines_own, ["127.0.0.2", "::1", "::ffff:127.0.0.1", "169.254.0.1", "0.0.0.0"]))
    assert not any(map(is_this_machines_own, ["192.0.2.1", "2001:db8::1"]))
