import json
import sys
import time
import tracemalloc

import pytest

from earnest.core.usage import Usage


def run(bench, script, executor=None, **request):
    table = {"id": "mine", "harness": "command", "command": ["sh", "-c", script, "mine"]}
    return bench.run(table | (executor or {}), **request)


def saying(bench, result, exit_code=0):
    return run(bench, f'printf "%s\\n" "$SAY"; exit {exit_code}', {"env": {"SAY": json.dumps(result)}})


def test_the_prompt_arrives_whole_with_nothing_added(bench):
    prompt = "Größe\n" * 60_000
    run(bench, "cat > prompt", prompt=prompt)
    assert (bench.tree / "prompt").read_text() == prompt


def test_it_gets_the_protocols_variables_its_own_and_no_model_key(bench, monkeypatch):
    monkeypatch.setenv("MINE", "value")
    monkeypatch.setenv("ANTHROPIC_API_KEY", "dummy")
    script = 'echo "$EARNEST_PHASE $EARNEST_MODEL ${EARNEST_EFFORT-unset} $OWN ${ANTHROPIC_API_KEY-unset}"'
    reply = run(bench, script, {"env": {"OWN": "my-${MINE}"}}, env={"EARNEST_PHASE": "qa"}, model="big")
    assert reply.text == "qa big unset my-value unset"


@pytest.mark.parametrize("flags", [["--fast", "--level", "2"], {"fast": "", "level": "2"}])
def test_flags_are_a_list_or_a_table(bench, flags):
    assert run(bench, 'echo "$@"', {"flags": flags}).text == "--fast --level 2"


def test_the_last_line_that_is_a_json_object_is_the_result(bench):
    script = (
        """echo '{"plan": "old"}'; printf ' {"plan": "new"}\\r\\n[1]\\n{broken\\n'; echo '{"a": 1}' >&2"""
    )
    assert run(bench, script).result == {"plan": "new"}


def test_usage_is_taken_out_of_the_result(bench):
    reply = saying(bench, {"plan": "p", "usage": {"input_tokens": 5, "output_tokens": 2, "cost_usd": 1}})
    assert (reply.result, reply.usage, reply.failure) == ({"plan": "p"}, Usage(5, 2, 0, 1.0), None)


def test_no_output_is_no_result_and_no_failure(bench):
    reply = run(bench, "true")
    assert (reply.result, reply.failure) == (None, None)


@pytest.mark.parametrize("exit_code", [0, 1])
@pytest.mark.parametrize("stamp", [4_000_000_000, 4_000_000_000_000])
def test_an_error_is_the_failure_whatever_the_exit_code(bench, exit_code, stamp):
    said = {"error": {"kind": "usage_limit", "resets_at": stamp}, "usage": {"input_tokens": 5}}
    reply = saying(bench, said, exit_code)
    assert (reply.failure.kind, reply.failure.resets_at) == ("usage_limit", 4_000_000_000)
    assert (reply.result, reply.usage.input_tokens) == (None, 5)


LIMIT = "You've hit your session limit · resets 3am (America/Mexico_City)"


@pytest.mark.parametrize("error", [LIMIT, {"message": LIMIT}, {"kind": "usage_limit", "message": LIMIT}])
def test_a_reset_time_is_read_from_the_errors_words(bench, error):
    failure = saying(bench, {"error": error}).failure
    assert (failure.kind, failure.resets_at % 86400) == ("usage_limit", 9 * 3600)
    assert -120 < failure.resets_at - time.time() <= 86400


def test_ordinary_output_is_never_read_as_a_limit(bench):
    failure = run(bench, 'echo "$SAY" >&2; exit 3', {"env": {"SAY": LIMIT}}).failure
    assert (failure.kind, failure.message) == ("agent_error", f"mine exited with code 3.\n{LIMIT}")


@pytest.mark.parametrize(
    "said",
    [{"usage": {"cost_usd": -1}}, {"usage": {"cost_usd": "nan"}}, {"usage": 7}, {"error": {"kind": "x"}}],
)
def test_a_bad_usage_or_error_fails_the_attempt(bench, said):
    assert "bad `usage` or `error`" in saying(bench, said).failure.message


def test_a_timeout_is_told_even_after_a_result(bench):
    assert run(bench, 'echo \'{"plan": "p"}\'; sleep 300', timeout=0.3).failure.kind == "timeout"


def test_memory_stays_flat_however_much_is_printed(bench):
    chatter = "for _ in range(4000): print('chatter ' * 1000)\nprint('{\"plan\": \"p\"}')"
    table = {"id": "mine", "harness": "command", "command": [sys.executable, "-c", chatter]}
    tracemalloc.start()
    reply = bench.run(table)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert reply.result == {"plan": "p"}
    assert peak < 16_000_000


def test_a_flood_of_lines_is_not_all_shown_and_that_is_said(bench):
    assert run(bench, "seq 100000").text.endswith("99999\n100000")
    assert bench.activity[:2] == ["1", "2"] and len(bench.activity) < 10_000
    assert sum("lines a second are shown" in line for line in bench.activity) == 1


@pytest.mark.programs
@pytest.mark.parametrize(
    ("request_", "changes"),
    [
        ({"writes": True}, ["?? new"]),
        ({"writes": False}, []),
        ({"writes": False, "runs_programs": True}, ["?? new"]),
    ],
)
def test_in_the_sandbox_the_tree_is_writable_only_for_a_phase_that_needs_it(bench, request_, changes):
    bench.use_sandbox()
    run(bench, "touch new", **request_)
    assert bench.changes() == changes


LONG_LINE = """printf '{"criteria": "'; head -c 5000000 /dev/zero | tr '\\0' x; echo '"}'"""


def test_a_result_that_is_too_long_to_read_is_a_failure_and_no_earlier_one_counts(bench):
    reply = run(bench, f"""echo '{{"criteria": []}}'; {LONG_LINE}""")
    assert (reply.result, reply.failure.kind) == (None, "no_result")
    assert "4,194,304 characters" in reply.failure.message
    assert run(bench, f"""{LONG_LINE}; echo '{{"plan": "p"}}'""").result == {"plan": "p"}


def test_a_review_that_is_cut_off_withdraws_an_earlier_one(bench):
    script = """echo '{"criteria": []}'; echo '{"criteria": [{"id": "AC-1", "status": "not_'"""
    assert run(bench, script).result is None
