"""The allow-list, against servers that each test starts. Names under .test stand for other hosts."""

import io
import json
import os
import shutil
import socket
import sys
import tarfile
import zipfile
from dataclasses import replace
from pathlib import Path

import anyio
import pytest

from earnest.errors import EarnestError
from earnest.system.launcher import Launcher
from tests.support import tools
from tests.support.http_servers import serving

pytestmark = [pytest.mark.anyio, pytest.mark.programs]

NODE = shutil.which("node")
PYTHON = os.path.realpath(sys.executable)
GET = """
import http.client, os, sys, urllib.parse
way, address = sys.argv[1:]
proxy = urllib.parse.urlsplit(os.environ["HTTP_PROXY"]).netloc
connection = http.client.HTTPConnection(address if way == "direct" else proxy, timeout=20)
if way == "tunnel":
    connection.set_tunnel(address)
try:
    connection.request("POST", f"http://{address}/{way}" if way == "proxy" else f"/{way}", "data")
    print(connection.getresponse().status)
except OSError:
    print("refused")
"""


@pytest.fixture
def closed(confined):
    return replace(confined, network="allowlist")


@pytest.fixture
def attempts(shell, tree):
    """What a request to each address gets, by each way."""
    (tree / "get.py").write_text(GET)

    async def attempt(launcher, addresses, ways=("direct", "proxy", "tunnel"), **more):
        script = "; ".join(f"{PYTHON} -S get.py {way} {address}" for address in addresses for way in ways)
        return (await launcher.run(shell(script, **more))).tail.split()

    return attempt


async def test_only_what_is_allowed_is_reached_and_the_log_names_the_rest(closed, attempts, tmp_path):
    with serving() as allowed, serving() as other:
        got = await attempts(replace(closed, allow=[allowed.address]), [allowed.address, other.address])
    assert got == ["200", "200", "200", "refused", "403", "refused"]
    assert (allowed.asked, other.asked) == (
        ["POST /direct data", "POST /proxy data", "POST /tunnel data"],
        [],
    )
    assert (tmp_path / "logs/log").read_text().count(f"refused {other.address}") == 1


async def test_one_commands_hosts_are_not_anothers(closed, attempts):
    with serving() as model:
        assert await attempts(closed, [model.address], ["direct"], hosts=[model.address]) == ["200"]
        assert await attempts(closed, [model.address], ["direct"]) == ["refused"]


async def test_the_users_proxy_carries_what_is_allowed_and_its_password_stays_outside(
    closed, attempts, shell, monkeypatch
):
    with serving() as theirs:
        for name in ("HTTP_PROXY", "https_proxy", "npm_config_proxy", "CARGO_HTTP_PROXY", "PIP_PROXY"):
            monkeypatch.setenv(name, f"http://ada:p%40ss@{theirs.address}")
        launcher = replace(closed, allow=["*.shop.test"])
        got = await attempts(launcher, ["api.shop.test:80", "other.test:80"], ["proxy", "tunnel"])
        assert "ada" not in (await launcher.run(shell("env | grep -i _proxy="))).tail
    assert got == ["200", "200", "403", "refused"]
    assert theirs.asked == [
        "POST http://api.shop.test:80/proxy data",
        "CONNECT api.shop.test:80",
        "POST /tunnel data",
    ]
    assert theirs.headers[0]["Proxy-Authorization"] == "Basic YWRhOnBAc3M="


async def test_a_services_variables_allow_no_host(closed, attempts):
    with serving() as other:
        launcher = replace(closed, variables={"PIP_INDEX_URL": other.url})
        assert await attempts(launcher, [other.address]) == ["refused", "403", "refused"]
    assert other.asked == []


async def test_the_machines_name_resolver_is_out_of_reach(confined, closed, shell, home, monkeypatch):
    monkeypatch.chdir(home)  # A socket's path must be short.
    monkeypatch.setattr("earnest.system.launcher._RESOLVER_SOCKETS", [str(home / "resolver")])
    with socket.socket(socket.AF_UNIX) as resolver:
        resolver.bind("resolver")
        is_there = shell(f"test -S {home}/resolver")
        assert [(await launcher.run(is_there)).exit_code for launcher in (confined, closed)] == [0, 1]


async def test_a_second_request_on_one_connection_is_not_passed_on(closed, shell, monkeypatch):
    two = "".join(
        f"GET http://{host}/ HTTP/1.1\\r\\nHost: {host}\\r\\n\\r\\n" for host in ("a.test", "b.test")
    )
    script = (
        "import os, socket; port = os.environ['HTTP_PROXY'].split(':')[2];"
        "s = socket.create_connection(('127.0.0.1', port));"
        f"s.sendall(b'{two}'); print(s.makefile().read().count('served'))"
    )
    with serving() as theirs:
        monkeypatch.setenv("HTTP_PROXY", theirs.url)
        done = await replace(closed, allow=["a.test"]).run(shell(f'{PYTHON} -S -c "{script}"'))
    assert (done.tail, theirs.asked) == ("1\n", ["GET http://a.test:80/"])


async def test_two_commands_can_listen_on_the_same_port(closed, shell, tree):
    listen = (
        "import socket, sys, time, os; s = socket.create_server(('127.0.0.1', 8000)); open(sys.argv[1], 'w')"
    )
    wait = "while not (os.path.exists('a') and os.path.exists('b')): time.sleep(0.01)"
    codes = []

    async def run(name):
        codes.append(
            (await closed.run(shell(f'{PYTHON} -S -c "{listen}\n{wait}" {name}', timeout=30))).exit_code
        )

    async with anyio.create_task_group() as tasks:
        tasks.start_soon(run, "a")
        tasks.start_soon(run, "b")
    assert codes == [0, 0]


async def test_a_closed_pipe_ends_a_writer_as_usual(closed, shell):
    assert (await closed.run(shell("yes | head -1"))).tail == "y\n"


def test_it_refuses_to_run_where_it_cannot_be_enforced(home):
    for mode, cause in (("off", "switched off"), ("auto", "not installed")):
        if mode == "off" or not shutil.which("bwrap"):
            with pytest.raises(EarnestError, match=cause):
                Launcher(sandbox=mode, network="allowlist").protection()


async def test_pip_installs_through_the_proxy(closed, shell, tree, monkeypatch):
    wheel = io.BytesIO()
    with zipfile.ZipFile(wheel, "w") as archive:
        archive.writestr("tiny.py", "")
        archive.writestr("tiny-1.dist-info/METADATA", "Metadata-Version: 2.1\nName: tiny\nVersion: 1\n")
        archive.writestr(
            "tiny-1.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n"
        )
        archive.writestr("tiny-1.dist-info/RECORD", "")
    name, index = "tiny-1-py3-none-any.whl", "http://index.test:80"
    pages = {
        f"{index}/simple/tiny/": ("text/html", f'<a href="/{name}">{name}</a>'.encode()),
        f"{index}/{name}": ("application/zip", wheel.getvalue()),
    }
    pip = (
        f"{tools.pypi('pip==25.2')}/bin/pip install -q --disable-pip-version-check --trusted-host index.test"
    )
    with serving(pages) as theirs:
        monkeypatch.setenv("HTTP_PROXY", theirs.url)
        monkeypatch.setenv("PIP_INDEX_URL", "http://index.test/simple")
        done = await closed.run(shell(f"{pip} --target out tiny", env={"PIP_CONFIG_FILE": os.devnull}))
    assert (tree / "out/tiny.py").exists(), done.tail


async def test_npm_installs_through_the_proxy(closed, shell, tree, on_path, monkeypatch):
    if not NODE:
        tools.unavailable("node is not installed")
    on_path(Path(NODE).parent)
    packed, manifest = io.BytesIO(), {"name": "tiny", "version": "1.0.0"}
    with tarfile.open(fileobj=packed, mode="w:gz") as archive:
        entry, content = tarfile.TarInfo("package/package.json"), json.dumps(manifest).encode()
        entry.size = len(content)
        archive.addfile(entry, io.BytesIO(content))
    version = {**manifest, "dist": {"tarball": "http://npm.test/tiny.tgz"}}
    listing = {"name": "tiny", "dist-tags": {"latest": "1.0.0"}, "versions": {"1.0.0": version}}
    files = {
        "/tiny": ("application/json", json.dumps(listing).encode()),
        "/tiny.tgz": ("x/y", packed.getvalue()),
    }
    (tree / "package.json").write_text("{}")
    with serving(
        {prefix + path: page for path, page in files.items() for prefix in ("", "http://npm.test:80")}
    ) as theirs:
        monkeypatch.setenv("ALL_PROXY", theirs.url)
        monkeypatch.setenv("NPM_CONFIG_REGISTRY", "http://npm.test")
        done = await closed.run(shell("npm install --no-audit --no-fund --no-update-notifier tiny"))
    assert (tree / "node_modules/tiny/package.json").exists(), done.tail
