import os
import socket
import sys
from dataclasses import replace
from pathlib import Path

import pytest

from earnest.core.services import Service
from earnest.errors import EarnestError
from earnest.system.launcher import Launcher
from earnest.system.services import running_services
from tests.support import tools

pytestmark = pytest.mark.anyio

PYTHON = os.path.realpath(sys.executable)
FILES = Service(
    "files",
    f"cd {{dir}} && exec {PYTHON} -S -m http.server -b 127.0.0.1 {{port}}",
    env={"FILES_PORT": "{port}", "FILES_DIR": "{dir}"},
)
# PostgreSQL refuses to run as root.
POSTGRES = """
[ "$(id -u)" = 0 ] && chown nobody "$1" && as="setpriv --reuid nobody --regid 65534 --clear-groups"
cd "$1" && $as initdb -A trust -U shop --no-sync -D data >/dev/null || exit
exec $as postgres -D data -p "$2" -k "$1"
"""


def accepts(port):
    with socket.socket() as trial:
        return trial.connect_ex(("127.0.0.1", int(port))) == 0


async def test_each_user_gets_an_instance_that_is_gone_afterwards(tree, tmp_path):
    async with (
        running_services([FILES], Launcher(), tree, tmp_path) as one,
        running_services([FILES], Launcher(), tree, tmp_path) as other,
    ):
        ports = [launcher.variables["FILES_PORT"] for launcher in (one, other)]
        assert len(set(ports)) == 2 and all(map(accepts, ports))
    assert not any(map(accepts, ports))
    assert not Path(one.variables["FILES_DIR"]).exists()


async def test_an_error_of_its_user_stops_it_and_comes_out_as_it_is(tree, tmp_path):
    with pytest.raises(KeyError):
        async with running_services([FILES], Launcher(), tree, tmp_path) as launcher:
            raise KeyError
    assert not accepts(launcher.variables["FILES_PORT"])


@pytest.mark.parametrize(
    ("service", "cause"),
    [
        (Service("db", "echo no room; exit 3"), "db exited with 3 before it was ready"),
        (Service("db", "echo no room; sleep 60", "false", timeout=1), "db was not ready after 1 s"),
    ],
)
async def test_one_that_does_not_come_up_is_a_setup_failure_with_its_output(tree, tmp_path, service, cause):
    with pytest.raises(EarnestError, match=f"(?s){cause}.*no room") as raised:
        async with running_services([service], Launcher(), tree, tmp_path):
            pytest.fail("It is not up.")
    assert raised.value.kind == "setup"


@pytest.mark.programs
@pytest.mark.parametrize(
    ("sandbox", "network"), [("off", "open"), ("required", "open"), ("required", "allowlist")]
)
async def test_a_check_uses_postgresql(confined, shell, tree, tmp_path, on_path, sandbox, network):
    on_path(tools.conda("postgresql=17"))
    (tree / "postgres.sh").write_text(POSTGRES)
    url = {"DATABASE_URL": "postgresql://shop@127.0.0.1:{port}/postgres"}
    service = Service("db", "sh postgres.sh {dir} {port}", "pg_isready -h 127.0.0.1 -p {port}", url)
    launcher = replace(confined, sandbox=sandbox, network=network)
    async with running_services([service], launcher, tree, tmp_path) as served:
        done = await served.run(shell('psql "$DATABASE_URL" -Atqc "create table t (n int); select 6 * 7"'))
    assert done.tail == "42\n"


@pytest.mark.programs
async def test_a_probe_that_only_connects_waits_for_the_service_under_an_allowlist(confined, tree, tmp_path):
    connect = f"{PYTHON} -S -c \"import socket; socket.create_connection(('127.0.0.1', {{port}}))\""
    # It listens only once the probe has failed.
    after_a_probe = f"until [ -e {{dir}}/probed ]; do sleep 0.05; done; {FILES.run}"
    service = Service("files", after_a_probe, f"{connect} || ! touch {{dir}}/probed", FILES.env)
    async with running_services([service], replace(confined, network="allowlist"), tree, tmp_path) as served:
        assert accepts(served.variables["FILES_PORT"])


@pytest.mark.programs
async def test_its_variables_neither_show_nor_open_the_users_files(confined, shell, home):
    (home / ".pgpass").write_text("secret")
    (notes := home / "notes").mkdir()
    launcher = replace(confined, variables={"PGPASSFILE": str(home / ".pgpass"), "GOCACHE": str(notes)})
    done = await launcher.run(shell('cat "$PGPASSFILE"; touch "$GOCACHE/new"'))
    assert "secret" not in done.tail and not (notes / "new").exists()
