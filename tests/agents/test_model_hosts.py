from dataclasses import replace

from earnest.agents.model_hosts import model_hosts
from earnest.config.schema import Executor
from tests.agents.bench import DONE, each
from tests.support import agents
from tests.support.http_servers import serving


def test_a_cloud_is_allowed_by_single_hosts_and_a_proxy_is_no_model():
    env = {"CLAUDE_CODE_USE_BEDROCK": "1", "AWS_REGION": "eu-west-1", "HTTPS_PROXY": "http://proxy.test"}
    hosts = model_hosts(Executor("a", "claude"), env, [])
    assert "bedrock-runtime.eu-west-1.amazonaws.com" in hosts
    assert not [host for host in hosts if "*" in host or "proxy" in host]


def test_a_program_for_any_provider_reaches_those_whose_key_it_has():
    assert model_hosts(Executor("a", "aider"), {"GROQ_API_KEY": "dummy"}, []) == ["api.groq.com"]


@each(agents.CLAUDE, agents.CODEX)
def test_a_real_agent_reaches_its_model_and_what_it_runs_reaches_nothing_else(bench, agent):
    bench.use_sandbox(agent)
    with serving() as allowed, serving() as other:
        bench.launcher = replace(bench.launcher, network="allowlist", allow=[allowed.address])
        fetch = "; ".join(f"git ls-remote {server.url}/a" for server in (allowed, other))
        reply = bench.call(agent, agent.shell(fetch), agent.result(DONE))
    assert (reply.failure, reply.result) == (None, DONE)
    assert allowed.asked and not other.asked


def test_a_cloud_that_is_switched_off_is_not_allowed():
    executor, off = (
        Executor("claude", "claude"),
        {"CLAUDE_CODE_USE_BEDROCK": "0", "CLAUDE_CODE_USE_VERTEX": "False"},
    )
    assert model_hosts(executor, off, []) == model_hosts(executor, {}, [])
