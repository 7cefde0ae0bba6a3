"""Servers that are not the plain one: behind mutual TLS, or with little room for history."""

import asyncio
import ssl
import subprocess
from contextlib import suppress

import pytest
from anyio.from_thread import start_blocking_portal

from earnest.fleet.messages import STATUS_MEMO, StatusMemo
from tests.support import tools
from tests.support.project import eventually
from tests.support.temporal import TemporalServer

pytestmark = [pytest.mark.programs, pytest.mark.slow]


def certificate(folder, name, *signed_by):
    key = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-keyout", f"{name}.key"]
    leaf = ["-addext", "basicConstraints=CA:FALSE", "-addext", f"subjectAltName=DNS:{name}", *signed_by]
    command = [
        "req",
        "-x509",
        *key,
        "-subj",
        f"/CN={name}",
        "-out",
        f"{name}.pem",
        *(leaf if signed_by else ()),
    ]
    subprocess.run(
        [tools.conda("openssl=3") / "openssl", *command], cwd=folder, check=True, capture_output=True
    )


@pytest.fixture
def front(temporal, tmp_path):
    """The address of a proxy that demands a client's certificate, since the test server speaks no TLS."""
    certificate(tmp_path, "ca")
    for name in ("temporal.test", "client"):
        certificate(tmp_path, name, "-CA", "ca.pem", "-CAkey", "ca.key")
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH, cafile=tmp_path / "ca.pem")
    context.load_cert_chain(tmp_path / "temporal.test.pem", tmp_path / "temporal.test.key")
    context.verify_mode, context.verify_flags = ssl.CERT_REQUIRED, ssl.VERIFY_DEFAULT
    context.set_alpn_protocols(["h2"])

    async def copy(reader, writer):
        with suppress(OSError):
            while data := await reader.read(65536):
                writer.write(data)
        writer.close()

    async def relay(reader, writer):
        from_server, to_server = await asyncio.open_connection("127.0.0.1", temporal.port)
        await asyncio.gather(copy(reader, to_server), copy(from_server, writer))

    with start_blocking_portal() as portal:
        server = portal.call(lambda: asyncio.start_server(relay, "127.0.0.1", 0, ssl=context))
        yield f"127.0.0.1:{server.sockets[0].getsockname()[1]}"
        portal.call(server.close)


def test_mutual_tls_with_an_api_key_that_stays_out_of_the_history(project, front, tmp_path):
    project.hire()
    project.env["TEMPORAL_API_KEY"] = key = "only-for-tests-123456"
    run = ("run", project.issue(), "--phases", "spec", "--temporal", front)
    trusting = {"ca_file": str(tmp_path / "ca.pem"), "server_name": "temporal.test"}
    for too_little in ({}, trusting, {"ca_file": "/no/such.pem"}):
        project.configure(fleet=too_little)
        assert project.locally(*run).returncode == 2

    mine = {"cert_file": str(tmp_path / "client.pem"), "key_file": str(tmp_path / "client.key")}
    project.configure(fleet=trusting | mine)
    assert project.locally(*run).returncode == 0
    assert key not in project.history_text(1)


def test_a_long_history_is_renewed_with_its_record(project, tmp_path):
    project.server = TemporalServer(tmp_path, {"limit.historyCount.suggestContinueAsNew": 20})
    try:
        project.run("--phases", "spec")
        eventually(lambda: "continuedExecutionRunId" in project.history(1).to_json())
        assert project.status(1)["state"] == "planned"
        # Without it, whoever follows the issue would take it for gone.
        renewed = project.server.ask(
            lambda client: client.get_workflow_handle(project.workflow_id(1)).describe()
        )
        assert (
            asyncio.run(renewed.memo_value(STATUS_MEMO, type_hint=StatusMemo)).summary["state"] == "planned"
        )
        assert (project.run()["state"], project.phases()) == ("ready", ["spec", "exec", "qa"])
        assert len(project.json("status")[1]["issues"]) == 1
    finally:
        project.server.stop()
