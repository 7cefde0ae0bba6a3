import json

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from earnest.system import redaction
from earnest.system.redaction import MASK, StreamRedactor, keep_secret, redact

pytestmark = pytest.mark.usefixtures("home")
reusing_fixtures = settings(suppress_health_check=[HealthCheck.function_scoped_fixture])

# Put together here so that secret scanners find nothing in this file.
FILLER = "aB3" * 12
TOKENS = [
    *(prefix + FILLER for prefix in ("ghp_", "github_pat_", "glpat-")),
    *(prefix + FILLER for prefix in ("sk-ant-api03-", "sk-proj-", "sk-", "npm_", "hf_")),
    *("AKIA" + "A2" * 8, "AIza" + FILLER[:35], "xoxb-1" + FILLER, f"eyJ{FILLER}.eyJ{FILLER}.{FILLER}"),
]
KEY = "".join(
    ["-----BEGIN OPENSSH PRIVATE", " KEY-----\n", f"{FILLER}\n" * 4, "-----END OPENSSH PRIVATE KEY-----\n"]
)


@pytest.mark.parametrize("token", TOKENS)
def test_well_known_tokens_are_hidden_in_text_and_json(token):
    assert redact(f"use {token}, then") == f"use {MASK}, then"
    assert json.loads(redact(json.dumps({"out": f"a\n{token}\n"}))) == {"out": f"a\n{MASK}\n"}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("https://ada:p@ss@example.com/a@b", f"https://ada:{MASK}@example.com/a@b"),
        ("redis://:hunter2@cache:6379", f"redis://:{MASK}@cache:6379"),
        (f"https://{FILLER}@example.com", f"https://{MASK}@example.com"),
        (f"https://{FILLER}:x-oauth-basic@example.com", f"https://{MASK}:{MASK}@example.com"),
        (f"Authorization: Bearer {FILLER}", f"Authorization: Bearer {MASK}"),
    ],
)
def test_credentials_in_addresses_and_headers_are_hidden(text, expected):
    assert redact(text) == expected


def test_secret_looking_variables_and_kept_values_are_hidden_in_every_spelling(monkeypatch):
    assert redact("kept-value-1 from-env-2") == "kept-value-1 from-env-2"
    keep_secret("kept-value-1")
    keep_secret('pä"ss/word')
    monkeypatch.setenv("DEPLOY_TOKEN", "from-env-2")
    assert redact('kept-value-1 from-env-2 pä"ss/word p%C3%A4%22ss%2Fword') == " ".join([MASK] * 4)
    assert redact(json.dumps(['pä"ss/word'])) == json.dumps([MASK])


def test_ordinary_output_is_left_alone(monkeypatch, home):
    harmless = {
        "OPENAI_API_KEY": "dummy",
        "POSTGRES_PASSWORD": "postgres",
        "MAX_OUTPUT_TOKEN": "10000000",
        "GIT_CONFIG_KEY_0": "safe.directory",
        "GOOGLE_APPLICATION_CREDENTIALS": str(home),
        "TOKEN_URL": "https://example.com/token",
    }
    for name, value in harmless.items():
        monkeypatch.setenv(name, value)
    keep_secret("")
    keep_secret("x")
    words = ["ssh://git@example.com:22/a", "http://localhost:3000/@vite", "task-" + "0f" * 16, "0f" * 20]
    branches = ["earnest/7-ask-admin-before-deleting-2-or-more-accounts", "risk-or-reward-in-version-2-of-it"]
    text = " ".join([*harmless.values(), *words, *branches])
    assert redact(text) == text


AWKWARD = st.text('ab1n"\\{}[]:, \né', min_size=8, max_size=12)


@reusing_fixtures
@given(AWKWARD, st.text('a"\\\n', max_size=3), st.booleans())
def test_json_stays_valid_whatever_the_secret(secret, padding, ascii_only):
    redaction._kept.clear()
    for value in (secret, "123456789", '": true, "', "nabcdefgh"):
        keep_secret(value)
    document = {"n": 123456789, "yes": True, "odd": "\nabcdefgh", "text": padding + secret + padding}
    line = json.dumps(document, ensure_ascii=ascii_only)
    for redacted in [redact(line), *redact(f"{line}\nplain\n{line}").split("\n")[::2]]:
        result = json.loads(redacted)
        assert result | {"text": ""} == document | {"text": ""}
        if secret == secret.strip() and "\n" not in secret:
            assert secret not in result["text"]


def test_a_secret_that_is_itself_json_is_hidden(monkeypatch):
    monkeypatch.setenv("CLOUD_CREDENTIALS", '{"id": "abc"}')
    assert redact('{"id": "abc"}') == f'"{MASK}"'
    assert json.loads(redact('{"account": {"id": "abc"}}')) == {"account": MASK}


def streamed(text, size):
    redactor = StreamRedactor()
    chunks = (text[start : start + size] for start in range(0, len(text), size))
    return "".join(map(redactor.feed, chunks)) + redactor.finish()


@pytest.mark.parametrize("size", [1, 2, 7, 50, 1000])
def test_chunk_boundaries_uncover_nothing(size):
    keep_secret("kept-value-1")
    text = f"a {TOKENS[0]}\n{KEY}b\nkey: {KEY}{json.dumps({'key': KEY})}\nkept-value-1"
    assert streamed(text, size) == redact(text)
    assert redact(KEY + "word " * 20).endswith("KEY-----\n" + "word " * 20)
    assert FILLER not in redact(text) and "kept" not in redact(text)


def test_a_line_too_long_to_hold_is_never_cut_inside_a_secret():
    keep_secret("kept-value-1")
    text = f"{TOKENS[0]} kept-value-1 " * 45_000
    assert streamed(text, 65_537) == f"{MASK} {MASK} " * 45_000


def test_a_whole_line_is_passed_on_at_once():
    line = json.dumps({"text": KEY[:80]}) + "\n"
    assert StreamRedactor().feed(line) == redact(line)
    assert StreamRedactor().feed(KEY) == redact(KEY)
