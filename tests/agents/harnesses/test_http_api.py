from tests.agents.bench import REVIEW, each
from tests.support.agents import ANTHROPIC, KEY, OPENAI
from tests.support.model_server import Refuse


@each(OPENAI, ANTHROPIC)
def test_the_users_key_goes_only_to_the_users_address(bench, agent, monkeypatch):
    table = agent.executor(bench.project, bench.model) | {"env": {}}
    monkeypatch.setenv(f"{agent.harness.upper()}_API_KEY", KEY)
    monkeypatch.setenv(f"{agent.harness.upper()}_BASE_URL", table["base_url"])
    bench.run(table)
    bench.run(table | {"base_url": None})
    assert [KEY in str(asked.headers) for asked in bench.model.requests] == [False, True]


@each(OPENAI, ANTHROPIC)
def test_a_key_that_the_server_repeats_is_redacted(bench, agent):
    failure = bench.call(agent, Refuse(401, {"message": f"Unknown key {KEY}"})).failure
    assert "Unknown key" in failure.message
    assert KEY not in failure.message + bench.transcript.read_text()


def test_a_server_that_takes_no_schema_is_asked_again_without(bench):
    refusal = Refuse(400, {"message": "This response_format type is unavailable"})
    assert bench.call(OPENAI, refusal, OPENAI.result(REVIEW)).result == REVIEW
    assert ["response_format" in asked.body for asked in bench.model.requests] == [True, False]


def test_a_server_that_is_down_is_an_outage(bench):
    bench.model.close()
    assert bench.call(OPENAI).failure.kind == "outage"


def test_an_address_that_is_no_url_is_a_fault_of_the_configuration(bench):
    assert bench.call(OPENAI, executor={"base_url": "127.0.0.1/v1"}).failure.kind == "config"


def test_an_answer_of_another_shape_is_a_failure(bench):
    assert "did not answer as that API does" in bench.call(OPENAI, Refuse(200, {})).failure.message
