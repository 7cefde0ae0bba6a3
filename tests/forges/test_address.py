import pytest

from earnest.config.schema import ForgeSettings
from earnest.errors import EarnestError
from earnest.forges.address import Address, locate, parse_reference

GITHUB = Address("github", "https://api.github.com", "acme/shop")


@pytest.mark.parametrize(
    "remote",
    [
        "https://github.com/acme/shop",
        "https://GitHub.com/acme/shop.git/",
        "https://ada:p@ss@github.com/acme/shop.git",
        "git@github.com:acme/shop.git",
        "github.com:/acme/shop",
        "ssh://git@ssh.github.com:443/acme/shop.git",
        "git://github.com/acme/shop.git",
    ],
)
def test_every_spelling_of_a_remote_gives_the_same_forge(remote):
    assert locate(remote, ForgeSettings()) == GITHUB


@pytest.mark.parametrize(
    ("remote", "settings", "expected"),
    [
        ("git@github.corp.test:a/b.git", {}, "github https://github.corp.test/api/v3 a/b"),
        ("corp@corp.ghe.com:a/b.git", {}, "github https://api.corp.ghe.com a/b"),
        ("git@work-alias:a/b.git", {"url": "https://github.com"}, "github https://api.github.com a/b"),
        ("git@work-alias:a/b.git", {"url": "https://api.github.com/"}, "github https://api.github.com a/b"),
        ("git@gitlab.com:a/sub/b.git", {}, "gitlab https://gitlab.com/api/v4 a/sub/b"),
        ("ssh://git@gitlab.corp.test:2222/a/b", {}, "gitlab https://gitlab.corp.test/api/v4 a/b"),
        (
            "https://x.test/lab/a/b",
            {"url": "https://x.test/lab/api/v4"},
            "gitlab https://x.test/lab/api/v4 a/b",
        ),
        (
            "git@x.test:lab/a/b",
            {"url": "https://x.test/lab/api/v4"},
            "gitlab https://x.test/lab/api/v4 lab/a/b",
        ),
        ("https://codeberg.org/a/b.git", {}, "gitea https://codeberg.org/api/v1 a/b"),
        ("http://x.test:3000/git/a/b.git", {"kind": "gitea"}, "gitea http://x.test:3000/git/api/v1 a/b"),
        ("http://[::1]:3000/a/b.git", {"kind": "gitea"}, "gitea http://[::1]:3000/api/v1 a/b"),
        (
            "/srv/b.git",
            {"url": "http://x.test/api/v1", "repository": "a/b"},
            "gitea http://x.test/api/v1 a/b",
        ),
    ],
)
def test_self_hosted_forges_are_located(remote, settings, expected):
    assert locate(remote, ForgeSettings(**settings)) == Address(*expected.split())


@pytest.mark.parametrize(
    ("remote", "settings", "fix"),
    [
        ("https://ada:hunter2@x.test/a/b.git", {}, "kind"),
        ("https://ada:hunter2@github.com/shop", {}, "repository"),
        ("../shop.git", {}, "url"),
        ("file:///srv/a/b.git", {"kind": "gitea"}, "url"),
        ("git@github.com:a/b", {"url": "github.com"}, "url"),
        ("git@github.com:a/b", {"url": "https://ada:hunter2@github.com"}, "url"),
        ("http://x.test:99999/a/b", {"kind": "gitea"}, "url"),
        ("http://[zz]/a/b", {"kind": "gitea"}, "url"),
        ("http://[:::]/a/b", {"kind": "gitea"}, "url"),
    ],
)
def test_an_address_that_does_not_tell_names_the_setting_and_never_a_password(remote, settings, fix):
    with pytest.raises(EarnestError) as caught:
        locate(remote, ForgeSettings(**settings))
    assert f"`{fix} = " in caught.value.fix and "hunter2" not in str(caught.value)


@pytest.mark.parametrize(
    "text", ["12", "#12", " 012 ", "https://www.github.com/Acme/Shop/issues/12/?a=b#note-3"]
)
def test_an_issue_is_named_by_number_or_url(text):
    assert GITHUB.number_of(parse_reference(text)) == 12


@pytest.mark.parametrize("kind", ["issues", "work_items"])
def test_a_gitlab_url_may_have_subgroups(kind):
    address = Address("gitlab", "https://x.test/lab/api/v4", "a/sub/b")
    assert address.number_of(parse_reference(f"https://x.test/lab/a/sub/b/-/{kind}/12")) == 12


@pytest.mark.parametrize("text", ["12.md", "issues/12", "#", "-1", "²"])
def test_anything_else_may_be_a_file(text):
    assert parse_reference(text) is None


@pytest.mark.parametrize(
    ("url", "cause"),
    [
        ("https://github.com/acme/shop/pull/12", "a pull request"),
        ("https://github.com/acme/shop", "not the address of an issue"),
        ("https://github.com/acme/other/issues/12", "not an issue of this repository"),
        ("https://x.test/acme/shop/issues/12", "not an issue of this repository"),
    ],
)
def test_a_url_of_something_else_is_refused(url, cause):
    with pytest.raises(EarnestError, match=cause):
        GITHUB.number_of(parse_reference(url))
