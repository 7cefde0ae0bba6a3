"""What the sandbox hides by default, beyond the usual credential stores."""

import os
import subprocess
from dataclasses import replace

import pytest

from earnest.config.schema import Settings, WorkspaceSettings
from earnest.engine.context import launcher_for
from earnest.git.private_files import without_credentials
from earnest.git.repository import Repository
from earnest.system.launcher import Command

pytestmark = pytest.mark.anyio


def put(path, text="dummy-secret"):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


def test_gits_configuration_loses_its_credentials_and_nothing_else():
    kept = (
        '[remote "b"]\n\turl = ssh://git@host/b\n[credential]\n\thelper = store\n[user]\n\temail = a@b.test\n'
    )
    secrets = (
        '[remote "a"]\n\turl = https://ada:dummy-secret@host/a\n[url "https://dummy-secret@host/"]\n'
        "[http]\n\textraHeader = Authorization: basic \\\n dummy-secret\n[github] token = dummy-secret\n"
        '[sendemail]\n\tsmtpPass = dummy-secret\n[credential]\n\thelper = "!echo password=dummy-secret"\n'
    )
    cleaned = without_credentials(secrets + kept)
    assert "dummy-secret" not in cleaned
    assert cleaned.endswith(kept) and "url = https://host/a" in cleaned


@pytest.mark.programs
async def test_secrets_of_the_checkout_and_of_earnest_are_hidden(confined, shell, home, tmp_path):
    checkout = tmp_path / "checkout"
    subprocess.run(["git", "init", "-q", checkout], check=True)
    subprocess.run(
        ["git", "remote", "add", "origin", "https://a:dummy-secret@host/a"], cwd=checkout, check=True
    )
    put(home / ".gitconfig", "[include]\npath = ~/work.gitconfig\n")
    hidden = [put(home / "work.gitconfig", "[github]\ntoken = dummy-secret\n"), checkout / ".git/config"]
    hidden += map(
        put, [home / ".pgpass", home / ".config/earnest/env", checkout / ".env", checkout / "web/.env.local"]
    )
    hidden.append(put(home / ".config/chromium/Default/History"))
    copied = put(checkout / ".env.test", "shown")
    settings = Settings(workspace=WorkspaceSettings(copy=(".env.test",)))
    launcher = launcher_for(Repository.containing(checkout), settings)

    files = " ".join(map(str, hidden))
    done = await launcher.run(
        shell(f"grep -ls dummy-secret {files}; cat {copied}; echo; git -C {checkout} remote -v")
    )

    assert done.tail.splitlines()[:2] == ["shown", "origin\thttps://host/a (fetch)"]
    assert (
        len((await replace(launcher, sandbox="off").run(shell(f"grep -l dummy-secret {files}"))).tail.split())
        == 7
    )


@pytest.mark.programs
async def test_an_agents_script_beside_the_configuration_still_runs(confined, tree, home, tmp_path):
    script = put(home / ".config/earnest/agent.sh", 'ls "$(dirname "$0")"')
    put(script.with_name("env"))
    assert (await confined.run(Command(["sh", str(script)], tree, tmp_path / "log", 60))).tail == "agent.sh\n"


@pytest.mark.programs
async def test_programs_behind_a_link_in_the_runtime_folder_start(
    confined, shell, home, tmp_path, monkeypatch
):
    """As fnm sets PATH up: a link for each shell, to an installation whose programs are relative links."""
    installation, runtime = home / "fnm/v22/installation", tmp_path / "runtime"
    put(installation / "lib/cli.sh", "#!/bin/sh\necho started").chmod(0o755)
    (installation / "bin").mkdir()
    (installation / "bin/tool").symlink_to("../lib/cli.sh")
    secret = put(runtime / "bus")
    (runtime / "shell-1").symlink_to(installation)
    monkeypatch.setenv("XDG_RUNTIME_DIR", str(runtime))
    monkeypatch.setenv("PATH", f"{runtime}/shell-1/bin:{os.environ['PATH']}")

    assert (await confined.run(shell(f"tool; cat {secret} 2>/dev/null"))).tail == "started\n"
    assert (await confined.run(Command(["tool"], home, tmp_path / "log", 60))).tail == "started\n"
