import socket

import anyio
import pytest

from earnest.errors import EarnestError
from earnest.git import cli
from earnest.git.cli import Git
from earnest.git.remote import Remote
from tests.support import tools

pytestmark = pytest.mark.anyio


@pytest.fixture
def silent_server(at_home):
    with socket.create_server(("127.0.0.1", 0)) as server:
        at_home.git("remote", "add", "origin", f"http://127.0.0.1:{server.getsockname()[1]}/shop.git")
        yield server


async def test_a_silent_remote_is_given_up_on(at_home, silent_server, monkeypatch):
    monkeypatch.setattr(cli, "NETWORK_TIMEOUT", 0.2)
    with pytest.raises(EarnestError, match="had not finished"):
        await Remote(Git(at_home.repo), "origin").fetch("main")


async def test_a_signal_ends_a_fetch_and_its_helper(at_home, silent_server):
    async with anyio.create_task_group() as tasks:
        tasks.start_soon(Remote(Git(at_home.repo), "origin").fetch, "main")
        connection, _ = await anyio.to_thread.run_sync(silent_server.accept)
        tasks.cancel_scope.cancel()
    with connection:
        connection.settimeout(60)
        assert connection.makefile("rb").read()[:3] in (b"GET", b"")  # Reading ends only if git hung up.


@pytest.mark.programs
async def test_a_push_uploads_large_files(at_home, monkeypatch):
    at_home.env["PATH"] += f":{tools.conda('git-lfs=3')}"
    monkeypatch.setenv("PATH", at_home.env["PATH"])
    remote = at_home.root / "remote.git"
    at_home.git("init", "-q", "--bare", remote)
    at_home.git("remote", "add", "origin", f"file://{remote}")
    at_home.git("lfs", "install")
    at_home.git("lfs", "track", "*.bin")
    await Remote(Git(at_home.repo), "origin").push(at_home.commit({"big.bin": "large"}), "work", None)
    assert [path.read_text() for path in remote.glob("lfs/objects/*/*/*")] == ["large"]
