import os

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from earnest.config.constraints import problems_within
from earnest.config.layers import layer_of
from earnest.config.load import load_settings, parse_settings
from earnest.config.schema import Check, Executor, Settings
from earnest.config.validation import fields_of
from earnest.errors import EarnestError


def problems(root, overrides=None):
    with pytest.raises(EarnestError) as refused:
        load_settings(root, overrides or {})
    return [line.strip().replace(f"{root.parent}/", "") for line in refused.value.cause.split("\n")[1:]]


def executor(fields, harness="claude"):
    return f'executors = [{{ id = "a", harness = "{harness}", {fields} }}]'


def test_no_file_is_needed(write, tmp_path):
    assert load_settings(tmp_path) == Settings()


def test_flag_beats_variable_beats_repository_beats_user(write, monkeypatch):
    root = write(
        "run = { concurrency = 2, timeout = 2, budget = 2 }",
        "run = { concurrency = 1, timeout = 1, budget = 1, auto_wait = 1 }",
    )
    monkeypatch.setenv("EARNEST_CONCURRENCY", "3")
    monkeypatch.setenv("EARNEST_TIMEOUT", "3")
    run = load_settings(root, {"run": {"concurrency": 4}}).run
    assert (run.concurrency, run.timeout, run.budget, run.auto_wait) == (4, 3, 2, 1)


def test_variables_are_read_by_their_field_s_type(write, monkeypatch):
    given = {"PR": "No", "JUDGE": "1", "MAX_COST": "2.5", "PHASES": "exec, qa", "BASE": "2024", "BUDGET": ""}
    for name, text in (given | {"PHASE": "exec", "MODEL": "m", "PORT": "1"}).items():
        monkeypatch.setenv(f"EARNEST_{name}", text)
    run = load_settings(write()).run
    assert run == type(run)(pr=False, judge=True, max_cost=2.5, phases=("exec", "qa"), base="2024")


def test_every_problem_is_told_at_once_with_its_source_and_key(write, monkeypatch):
    root = write('[run]\nconcurency = 2\nphases = ["exce"]', executor('effort = { codr = "low" }, slots = 0'))
    monkeypatch.setenv("EARNEST_TIMEOUT", "1e3")
    assert problems(root, {"run": {"pr": "maybe"}}) == [
        "earnest/config.toml: executors[a].effort.codr: unknown key 'codr'; did you mean 'coder'?",
        "earnest/config.toml: executors[a].slots: expected a whole number from 1, not 0",
        "repo/earnest.toml: run.concurency: unknown key 'concurency'; did you mean 'concurrency'?",
        "EARNEST_TIMEOUT: run.timeout: expected a whole number from 1, not '1e3'",
        "the command line: run.pr: expected true or false, not 'maybe'",
        "repo/earnest.toml: run.phases[1]: unknown phase 'exce'; did you mean 'exec'?",
    ]


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("[run", "not valid TOML"),
        ("[run]\ntimeout =\u00a05", "(at line 2, column 10); that is a no-break space"),
        ("run.base = “main”", "that is a left double quotation mark"),
        ("timeout = 5", "timeout: belongs under [run]"),
        ("run.timeout = true", "run.timeout: expected a whole number from 1, not true"),
        ("run.max_cost = nan", "run.max_cost: expected a number above 0"),
        ('run.sandbox = "of"', "did you mean 'off'?"),
        ("run.phases = []", "names no phase"),
        ('[checks]\nname = "a"', "checks: expected a list of tables, not a table"),
        ('checks = [{ name = "a" }]', "checks[a].run: is missing"),
        ('checks = [{ name = "a", run = " " }]', "checks[a].run: expected a non-empty string"),
        ('checks = [{ name = "a", run = "x" }, { name = "a", run = "y" }]', "two checks have this name"),
        ('checks = [{ name = "a", run = "x", dir = "../b" }]', "checks[a].dir: '../b' is not inside"),
        ('checks = [{ name = "a", run = "x", junit = "/x.xml" }]', "checks[a].junit"),
        *((f'workspace.copy = ["{p}"]', "is not inside") for p in ("a/../../b", "/a", "~/a", ".git/a", ".")),
        ('forge.url = "gitea.example"', "forge.url: expected an address"),
        ('forge.remote = "--upload-pack=x"', "forge.remote"),
        ('forge.repository = "a/../b"', "forge.repository"),
        ('executors = [{ id = "a", harness = "claude" }, { id = "a", harness = "codex" }]', "two executors"),
        ('executors = [{ id = "", harness = "claude" }]', "executors[1].id"),
        ('executors = [{ id = "a" }]', "executors[a].harness: is missing"),
        (executor("slots = 1", "clade"), "did you mean 'claude'?"),
        (executor("slots = 1", "command"), "executors[a].command: is missing"),
        (executor('command = "my-agent"', "command"), "command: expected a list of strings"),
        (executor("command = [1]", "command"), "command[1]: expected a string"),
        (executor('roles = ["coder"]', "openai"), "cannot be a coder"),
        (executor("roles = []"), "leaves it no role"),
        (executor('roles = ["reviwer"]'), "did you mean 'reviewer'?"),
        (executor("slots = 1, coder_slots = 2"), "coder_slots: is more than slots"),
        (executor('cooldown.outage = "soon"'), "cooldown.outage: 'soon' is not a length of time"),
        (executor('health = "localhost:80"'), "health: expected an address"),
        ('phases.exce.model = "m"', "phases.exce: unknown phase 'exce'; did you mean 'exec'?"),
        ('phases.exec.prompt = "gone.md"', "phases.exec.prompt: there is no file repo/gone.md"),
        ('mcp_servers."my.db".command = ["db"]', "a server's name is letters"),
        ('phases.exec.mcp = ["db"]', "unknown MCP server 'db'"),
        ('phases.exec.role = "judge"', "cannot be changed for a built-in phase"),
        ('phases.default.labels = ["a"]', "only model and effort"),
        ('phases.docs.stage = "build"', "phases.docs.prompt: is missing"),
        ('phases.docs = { stage = "review", role = "coder", prompt = "earnest.toml" }', "a coder writes"),
        ('phases.docs = { stage = "build", role = "judge", prompt = "earnest.toml" }', "only a coder"),
        ('phases."../x" = { stage = "build", prompt = "earnest.toml" }', "a phase's name is"),
    ],
)
def test_one_mistake_gives_one_problem(write, text, said):
    [problem] = problems(write(text))
    assert problem.startswith("repo/earnest.toml: ")
    assert said in problem


def test_a_file_that_cannot_be_read_is_named(write):
    root = write()
    (root / "earnest.toml").unlink()
    (root / "earnest.toml").symlink_to("gone")
    assert problems(root) == ["repo/earnest.toml: cannot be read: No such file or directory"]
    os.mkfifo(root / "gone")
    assert problems(root) == ["repo/earnest.toml: cannot be read: Not a regular file"]


def test_the_repository_replaces_whole_executors_by_id(write):
    root = write(
        'executors = [{ id = "c", harness = "aider" }, { id = "a", harness = "codex" },'
        ' { id = "b", disabled = true }]',
        'executors = [{ id = "a", harness = "claude", model = "m" }, { id = "b", harness = "gemini" }]',
    )
    a, b, c = load_settings(root).executors
    assert (a, b.disabled, c.id) == (Executor("a", "codex"), True, "c")


def test_checks_are_replaced_but_what_the_user_hid_stays_hidden(write):
    root = write(
        'checks = [{ name = "b", run = "b" }]\nsandbox.hidden = ["/b"]',
        'checks = [{ name = "a", run = "a" }]\nsandbox.hidden = ["/a"]',
    )
    loaded = load_settings(root)
    assert (loaded.checks, loaded.sandbox.hidden) == ((Check("b", "b"),), ("/a", "/b"))


def test_no_checks_is_not_the_same_as_detected_checks():
    assert (parse_settings(b"checks = []", "x").checks, parse_settings(b"", "x").checks) == ((), None)


def test_a_commit_s_file_is_read_alone_however_it_was_saved():
    text = "phases.exec.prompt = 'elsewhere.md'\r\n[[checks]]\r\nname = 'größe'\r\nrun = '''a\r\nb'''\r\n"
    assert parse_settings(text.encode("utf-16"), "main:earnest.toml").checks == (Check("größe", "a\nb"),)
    with pytest.raises(EarnestError, match=r"main:earnest\.toml: .*byte 0xf6 on line 3.*Save it as UTF-8"):
        parse_settings(text.encode("cp1252"), "main:earnest.toml")


VALUES = st.sampled_from(
    [0, -1, 2**70, 1.5, True, None, "", "low", "coder", [], [1], ["coder"], {}, {"a": 1}]
)


@settings(max_examples=60)
@given(
    st.dictionaries(st.sampled_from(list(fields_of(Executor))), VALUES | VALUES.map(lambda v: {"coder": v}))
)
def test_whatever_an_executor_holds_it_is_kept_or_explained(fields):
    layer = layer_of({"executors": [{"id": "a", "harness": "claude", **fields}]}, "x")
    assert problems_within(layer) or fields.keys() <= layer.table["executors"][0].keys()
