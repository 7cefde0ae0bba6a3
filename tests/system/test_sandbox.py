import os
import shutil
import socket
import subprocess
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import pytest

from earnest.errors import EarnestError
from earnest.system.launcher import Launcher
from tests.support import tools

pytestmark = [pytest.mark.anyio, pytest.mark.programs]


def put(path, text="dummy-secret"):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


def program(path, script):
    put(path, f"#!/bin/sh\n{script}\n").chmod(0o755)
    return path


@pytest.fixture
def in_tmp():
    """Makes folders right in /tmp, wherever pytest keeps its own."""
    made = []

    def make(prefix=None):
        made.append(Path(tempfile.mkdtemp(prefix=prefix, dir="/tmp")))
        return made[-1]

    yield make
    for folder in made:
        shutil.rmtree(folder)


async def written(launcher, shell, paths, **more):
    """Those of the paths that the command can write."""
    script = "".join(f"(echo >> '{path}') 2>/dev/null && echo '{path}'\n" for path in paths)
    return [Path(line) for line in (await launcher.run(shell(script, **more))).tail.splitlines()]


async def test_only_the_tree_the_agents_state_and_caches_can_be_written(confined, shell, tree, home, on_path):
    on_path(program(home / ".cargo/bin/cargo", "").parent)
    python = put(home / ".local/share/uv/python/cpython-3/python")
    allowed = [tree / "a", home / ".agent/a", home / "declared/a", home / ".cache/uv/a"]
    allowed += [home / ".cargo/registry/a", python.parent.with_name("cpython-4")]
    refused = [home / ".bashrc", home / ".cache/a", home / ".cargo/bin/cargo", home / ".cargo/config.toml"]
    refused += [python, tree.with_name("sibling")]
    launcher = replace(confined, writable=["~/declared"])
    assert await written(launcher, shell, allowed + refused, writable=[tree, home / ".agent"]) == allowed
    assert all(path.exists() for path in allowed)


async def test_a_reading_phase_cannot_write_its_tree_even_inside_a_writable_folder(confined, shell, tree):
    launcher = replace(confined, writable=[str(tree.parent)])
    paths = [tree / "a", tree.with_name("b")]
    assert await written(launcher, shell, paths, writable=[]) == paths[1:]


async def test_a_relative_path_starts_at_the_trees_root_wherever_the_command_runs(confined, shell, tree):
    for name in (".git/HEAD", ".env", "web/index.html"):
        put(tree / name)
    command = replace(shell("cat ../.env; echo done", writable=[tree]), cwd=tree / "web")
    assert (await replace(confined, hidden=[".env"]).run(command)).tail == "done\n"


@pytest.mark.parametrize("name", ["~Documents", "$HOME/Documents", "*.pem"])
async def test_what_would_hide_nothing_is_refused(confined, shell, name):
    with pytest.raises(EarnestError, match="is not a path"):
        await replace(confined, hidden=[name]).run(shell("true"))


async def test_git_can_be_read_but_not_changed(confined, shell, tree, tmp_path):
    repo = tmp_path / "repo"
    commit = "git -c user.name=T -c user.email=t@example.com commit -q --allow-empty -m First"
    subprocess.run(f"git init -q {repo} && cd {repo} && {commit} && git worktree add -q {tree}", shell=True)
    pointer = (tree / ".git").read_text()
    launcher = replace(confined, writable=[str(repo)])
    guarded = [
        tree / ".git",
        *(repo / ".git" / name for name in ("config", "hooks/a", "worktrees/tree/HEAD")),
    ]
    assert await written(launcher, shell, [*guarded, repo / "a"]) == [repo / "a"]
    script = (
        f"(rm .git || mv .git x || {commit}) 2>/dev/null || (touch new; git status -s; git log --format=%s)"
    )
    assert (await launcher.run(shell(script))).tail == "?? new\nFirst\n"
    assert (tree / ".git").read_text() == pointer


async def test_credentials_are_hidden(confined, shell, home, tree, tmp_path, monkeypatch):
    names = [".ssh/id_ed25519", ".config/gh/hosts.yml", ".git-credentials", ".netrc", ".aws/credentials"]
    names += [".config/gcloud/a", ".docker/config.json", ".cargo/credentials.toml", "private/notes"]
    secrets = [put(home / name) for name in names] + [put(tree / ".env"), put(tmp_path / "cluster.yml")]
    monkeypatch.setenv("KUBECONFIG", str(secrets[-1]))
    visible = put(home / ".gitconfig", "visible")
    # The second look goes through every other view of /tmp.
    views = [f"{path} /tmp/.earnest-*/{os.path.relpath(path, '/tmp')}" for path in secrets]
    command = shell(f"cat {' '.join(views)} {visible} 2>/dev/null")
    assert (await Launcher().run(command)).tail.count("dummy-secret") == len(secrets)
    assert (await replace(confined, hidden=["~/private", ".env"]).run(command)).tail == "visible"


async def test_credentials_that_the_user_hands_over_are_visible(confined, shell, home, monkeypatch):
    monkeypatch.setenv("GOOGLE_APPLICATION_CREDENTIALS", str(put(home / "google.json", "google ")))
    put(home / ".aws/config", "aws")
    launcher = replace(confined, pass_env=["GOOGLE_*"], writable=["~/.aws"])
    assert (await launcher.run(shell("cat ~/google.json ~/.aws/config"))).tail == "google aws"


async def test_links_planted_by_one_command_gain_the_next_nothing(confined, shell, tree, home):
    key = put(home / ".ssh/id_ed25519")
    (home / ".local/share/uv/python").mkdir(parents=True)
    launcher = replace(confined, writable=["build"])
    (tree / "build").symlink_to(home)
    (tree / ".git").symlink_to(key)
    (tree / "bin").symlink_to(key)
    (home / ".local/share/uv/python/cpython").symlink_to(key)
    command = shell(f"cat {key}; touch ~/planted", env={"PATH": f"{os.environ['PATH']}:{tree}/bin"})
    assert "dummy-secret" not in (await launcher.run(command)).tail
    assert not (home / "planted").exists()


async def test_sockets_are_out_of_reach_but_the_network_is_not(confined, shell, in_tmp, monkeypatch):
    folder = in_tmp()
    tool = program(folder / "run/fnm/bin/tool", "echo tool")
    monkeypatch.setenv("PATH", f"{tool.parent}:{os.environ['PATH']}")
    monkeypatch.setenv("SSH_AUTH_SOCK", f"{folder}/agent")
    monkeypatch.setenv("DOCKER_HOST", f"unix://{folder}/docker")
    monkeypatch.setenv("XDG_RUNTIME_DIR", f"{folder}/run")
    names = ["agent", "docker", "run/bus", "ordinary"]
    servers = [socket.create_server(str(folder / name), family=socket.AF_UNIX) for name in names]
    servers.append(socket.create_server(("127.0.0.1", 0)))
    addresses = [(int(server.family), server.getsockname()) for server in servers]
    script = f"import socket; print([socket.socket(f).connect_ex(a) == 0 for f, a in {addresses}])"
    finished = await confined.run(shell(f"tool; {sys.executable} -S", stdin=script.encode()))
    for server in servers:
        server.close()
    assert finished.tail == "tool\n[False, False, False, True, True]\n"


async def test_the_ssh_agents_usual_folder_is_hidden_in_every_view(confined, shell, in_tmp, monkeypatch):
    agent = put(in_tmp("ssh-") / "agent.1")
    command = shell(f"cat {agent} /tmp/.earnest-*/{agent.parent.name}/* 2>/dev/null; echo end")
    assert (await confined.run(command)).tail == "end\n"
    monkeypatch.setenv("SSH_AUTH_SOCK", str(agent))
    assert (await confined.run(command)).tail == "end\n"


async def test_other_processes_cannot_be_seen(confined, shell):
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE, env={"A": "dummy-secret"}) as other:
        command = shell(f"cat /proc/{other.pid}/environ")
        assert "dummy-secret" in (await Launcher().run(command)).tail
        assert "dummy-secret" not in (await confined.run(command)).tail


async def test_even_root_lacks_the_capability_to_change_mounts(confined, shell):
    finished = await confined.run(shell("grep CapEff /proc/self/status"))
    sys_admin, dac_read_search = 1 << 21, 1 << 2
    assert not int(finished.tail.split()[1], 16) & (sys_admin | dac_read_search)


async def test_temporary_files_are_private_and_removed(confined, shell):
    name = f"/tmp/hard-coded-{os.getpid()}"
    finished = await confined.run(shell(f'mkdir {name} && touch {name}/a "$TMPDIR/b" && echo "$TMPDIR"'))
    assert finished.exit_code == 0
    assert not Path(name).exists() and not Path(finished.tail.strip()).exists()


async def test_programs_in_tmp_run_even_if_nothing_names_them(confined, shell, in_tmp, on_path):
    toolchain = program(in_tmp() / "toolchain", 'echo ran; touch "$0.new" 2>/dev/null || echo read-only')
    hidden = put(toolchain.with_name("hidden"))
    on_path(program(in_tmp() / "agent", f"{toolchain}; cat {hidden}").parent)
    assert (await confined.run(shell("agent"))).tail == "ran\nread-only\ndummy-secret"
    assert (await replace(confined, hidden=[str(hidden)]).run(shell("agent"))).tail == "ran\nread-only\n"


AS_NOBODY = """
import anyio, os, sys
from pathlib import Path
from earnest.system.launcher import Command, Launcher
home = Path.home()
script = "id -u; touch a && echo wrote; touch ~/b 2>/dev/null || echo refused; cat ~/.netrc"
command = Command(["sh", "-c", script], home / "tree", home / "log", 60, writable=[home / "tree"])
async def main():
    # Everything is imported first, since the interpreter may lie where only root can read.
    await Launcher().run(Command(["true"], home, Path("/dev/null"), 60))
    os.setgid(65534), os.setuid(65534)
    print((await Launcher(sandbox="required").run(command)).tail, end="")
anyio.run(main)
"""


@pytest.mark.skipif(os.geteuid() != 0, reason="the other tests already run as an ordinary user")
def test_an_ordinary_user_is_confined_too(confined, in_tmp):
    home = in_tmp()
    (home / "tree").mkdir()
    for path in (home, home / "tree", put(home / ".netrc")):
        os.chown(path, 65534, 65534)
    env = {"HOME": str(home), "PATH": f"{tools.bubblewrap()}:/usr/bin:/bin"}
    done = subprocess.run([sys.executable, "-c", AS_NOBODY], env=env, capture_output=True, text=True)
    assert done.stdout == "65534\nwrote\nrefused\n", done.stderr


@pytest.mark.skipif(sys.platform != "linux", reason="bubblewrap runs only on Linux")
@pytest.mark.parametrize("cause", ["is not installed", "No permissions"])
async def test_without_bubblewrap_auto_warns_and_required_refuses(shell, home, tree, monkeypatch, cause):
    folder = home / "bin"
    folder.mkdir()
    (folder / "sh").symlink_to("/bin/sh")
    if cause == "No permissions":
        program(folder / "bwrap", f"echo >> {home}/probes; echo 'bwrap: No permissions' >&2; exit 1")
    monkeypatch.setenv("PATH", str(folder))
    assert Launcher(sandbox="off").protection() is None
    warning = Launcher(sandbox="auto").protection()
    assert cause in warning and "SSH keys" in warning
    assert (await Launcher(sandbox="auto").run(shell("echo ran"))).tail == "ran\n"
    with pytest.raises(EarnestError, match=cause) as raised:
        await Launcher(sandbox="required").run(shell(": > ran"))
    assert raised.value.fix and not (tree / "ran").exists()
    if cause == "No permissions":
        assert (home / "probes").read_text() == "\n"
