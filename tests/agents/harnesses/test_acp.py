import pytest


@pytest.mark.parametrize(
    ("script", "words"),
    [
        ("echo 'Unknown flag' >&2; exit 2", "Unknown flag"),
        ("echo Hello", "ended before its turn did"),
        ("""read _; echo '{"jsonrpc": "2.0", "id": 0, "result": 7}'""", "broke the protocol"),
    ],
)
def test_a_program_that_does_not_speak_the_protocol_fails_with_the_reason(bench, script, words):
    failure = bench.run({"id": "mine", "harness": "acp", "command": ["sh", "-c", script]}).failure
    assert failure.kind == "agent_error"
    assert words in failure.message
