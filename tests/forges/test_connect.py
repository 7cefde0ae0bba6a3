import shutil
import subprocess
import sys

import pytest

from earnest.config.schema import ForgeSettings
from earnest.errors import EarnestError
from earnest.forges.connect import forge_address, open_forge
from earnest.forges.tokens import token_for
from earnest.git.repository import Repository
from earnest.system.redaction import redact

pytestmark = pytest.mark.anyio


async def account(project, settings):
    async with open_forge(Repository.containing(project.repo), settings) as forge:
        return (await forge.access()).account


async def test_the_forge_is_found_from_the_remote_and_its_token_kept_secret(gitlab, at_home):
    assert await account(at_home, ForgeSettings(kind="gitlab")) == "robot"
    assert gitlab.token("robot") not in redact(f"leaked {gitlab.token('robot')}")


async def test_a_shorthand_remote_is_expanded(gitlab, at_home):
    at_home.git("config", f"url.{gitlab.url}/.insteadOf", "lab:")
    at_home.git("remote", "add", "short", f"lab:{gitlab.name}")
    assert await account(at_home, ForgeSettings(kind="gitlab", remote="short")) == "robot"


@pytest.mark.programs
async def test_a_github_token_comes_from_either_variable_or_from_gh(github, at_home, monkeypatch):
    gh = at_home.root / "tools/gh"
    gh.parent.mkdir()
    host = github.url.removeprefix("http://")
    gh.write_text(f'#!/bin/sh\n[ "$*" = "auth token --hostname {host}" ] && echo {github.token("owner")}\n')
    gh.chmod(0o755)
    monkeypatch.setenv("PATH", f"{gh.parent}:{at_home.env['PATH']}")
    monkeypatch.setenv("GH_TOKEN", github.token("writer") + "\n")
    assert await account(at_home, github.settings) == "robot"
    monkeypatch.setenv("GITHUB_TOKEN", "")
    assert await account(at_home, github.settings) == "writer"
    monkeypatch.delenv("GH_TOKEN")
    assert await account(at_home, github.settings) == "owner"


@pytest.mark.parametrize(
    ("settings", "variables", "message"),
    [
        ({"remote": "upstream"}, {}, "no remote `upstream`"),
        ({}, {}, "does not tell what kind"),
        ({"kind": "gitea"}, {}, "Set GITEA_TOKEN"),
        ({"kind": "github"}, {}, "gh auth login"),
        ({"kind": "gitlab"}, {"GITLAB_TOKEN": "“pasted”"}, "stray characters"),
        ({"kind": "gitlab"}, {"SSL_CERT_FILE": "/no/such/file"}, "SSL_CERT_FILE"),
    ],
)
async def test_what_is_missing_is_said_before_any_request(
    gitlab, at_home, monkeypatch, settings, variables, message
):
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    with pytest.raises(EarnestError, match=message):
        await account(at_home, ForgeSettings(**settings))
    assert gitlab.requests == []


@pytest.mark.skipif(not shutil.which("ssh"), reason="needs ssh")
@pytest.mark.parametrize(
    ("remote", "real", "api"),
    [
        ("git@github.work:acme/shop.git", "github.com", "https://api.github.com"),
        ("work:acme/shop", "ssh.github.com", "https://api.github.com"),
        ("ssh://git@work.gitlab.com:22/acme/shop", "gitlab.com", "https://gitlab.com/api/v4"),
        ("git@github.work:acme/shop", "github.corp.test", "https://github.corp.test/api/v3"),
        ("git@gitlab.corp.test:acme/shop", "ssh.corp.test", "https://gitlab.corp.test/api/v4"),
        ("git@gitlab.corp.test.work:acme/shop", "gitlab.corp.test", "https://gitlab.corp.test/api/v4"),
        ("git@github.corp.test-work:acme/shop", "github.corp.test", "https://github.corp.test/api/v3"),
        ("git@gitlab.test:acme/shop", "ssh.gitlab.test", "https://gitlab.test/api/v4"),
        ("git@gitlab.test:acme/shop", "192.0.2.1", "https://gitlab.test/api/v4"),
        ("https://gitlab.test/acme/shop", "github.com", "https://gitlab.test/api/v4"),
    ],
)
def test_an_ssh_alias_stands_for_its_real_host(at_home, remote, real, api):
    at_home.ssh_config.write_text(f"Host *\n  HostName {real}\n")
    at_home.git("remote", "add", "origin", remote)
    address = forge_address(Repository.containing(at_home.repo), ForgeSettings())
    assert (address.api, address.project) == (api, "acme/shop")


@pytest.mark.parametrize(
    ("host", "variables", "expected"),
    [
        ("github.com", {"GH_ENTERPRISE_TOKEN": "server"}, "public"),
        ("acme.ghe.com", {"GH_ENTERPRISE_TOKEN": "server"}, "public"),
        ("github.corp.test", {"GH_ENTERPRISE_TOKEN": "server"}, "server"),
        ("code.corp.test", {"GITHUB_ENTERPRISE_TOKEN": "server"}, "server"),
        ("code.corp.test", {}, "public"),
        ("github.corp.test", {"GITHUB_SERVER_URL": "https://github.corp.test"}, "public"),
        ("github.corp.test", {"GH_HOST": "github.corp.test"}, "public"),
        ("github.corp.test", {"GITHUB_SERVER_URL": "https://github.com"}, None),
    ],
)
async def test_each_github_host_gets_its_own_token(at_home, monkeypatch, host, variables, expected):
    for name, value in {"GITHUB_TOKEN": "public", **variables}.items():
        monkeypatch.setenv(name, value)
    at_home.git("remote", "add", "origin", f"https://{host}/acme/shop")
    address = forge_address(Repository.containing(at_home.repo), ForgeSettings(kind="github"))
    if expected:
        assert await token_for(address) == expected
    else:
        with pytest.raises(EarnestError, match="Set GH_ENTERPRISE_TOKEN"):
            await token_for(address)


def test_heavy_libraries_wait_until_they_are_needed():
    light = "earnest.forges.connect, earnest.trackers.files, earnest.text.markdown_escaping"
    code = f"import sys, {light}; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert not {"httpx", "markdown_it"} & set(loaded.split())
