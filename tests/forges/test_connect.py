import subprocess
import sys

import pytest

from earnest.config.schema import ForgeSettings
from earnest.errors import EarnestError
from earnest.forges.connect import open_forge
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


def test_heavy_libraries_wait_until_they_are_needed():
    light = "earnest.forges.connect, earnest.trackers.files, earnest.text.markdown_escaping"
    code = f"import sys, {light}; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert not {"httpx", "markdown_it"} & set(loaded.split())
