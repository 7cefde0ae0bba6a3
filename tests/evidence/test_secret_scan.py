import random
import string

import anyio
import pytest

from earnest.evidence.secret_scan import secrets_added
from earnest.git.cli import Git
from earnest.reports.evidence import evidence_markdown
from earnest.system.redaction import redact
from tests.support.verifying import verify


def noise(length, alphabet=string.ascii_letters + string.digits):
    """Made here, so that this file holds nothing of a secret's shape."""
    return "".join(random.Random(length).choices(alphabet, k=length))


TOKEN = "ghp_" + noise(36)
HEADER = "-----BEGIN RSA {}-----".format("PRIVATE KEY")
KEY = f"{HEADER}\n{noise(64)}\n{noise(65)}\n{noise(66)}\n"
SECRETS = [
    TOKEN,
    KEY,
    KEY.replace("\n", "\\n"),
    "AKIA" + noise(16, string.ascii_uppercase),
    "github_pat_" + noise(82),
    "glpat-" + noise(20),
    "sk-ant-api03-" + noise(93),
    f"sk-proj-{noise(70)}T3BlbkFJ{noise(71)}",
    "AIza" + noise(35),
    "xoxb-17" + noise(50),
    "sk_live_" + noise(24),
    "npm_" + noise(36),
]
HARMLESS = [
    f'if line == "{HEADER}":',
    "AKIA" + "IOSFODNN7EXAMPLE",
    "ghp_" + "x" * 36,
    "sk_test_" + noise(24),
    "pk_live_" + noise(24),
    "sha512-" + noise(86),
]


def scan(project, base="HEAD~1"):
    return [(f.severity, f.subject) for f in anyio.run(secrets_added, Git(project.repo), base, "HEAD")]


def test_each_shape_is_found_once_and_look_alikes_are_not(at_home):
    files = {f"secret{n}": f"first\nvalue = '{text}'\n" for n, text in enumerate(SECRETS)}
    files["secret2"] = files["secret2"].replace(noise(64), noise(67))
    at_home.commit(files | {"harmless": "\n\n\n\n\n\n".join(HARMLESS)})
    assert sorted(scan(at_home)) == sorted(("failure", f"{name}:2") for name in files)


def test_a_secret_fails_the_change_and_is_never_shown(at_home):
    at_home.commit({"tests/expected": "old\n"})
    at_home.commit({"tests/expected": f"{TOKEN}\n", "greeting.txt": "Hi\n"})
    evidence = verify(at_home, "! grep -q Hi greeting.txt || grep ghp tests/expected")
    assert (evidence.verdict, [f.kind for f in evidence.of_severity("failure")]) == ("failed", ["secret"])
    assert TOKEN[4:] not in repr(evidence) + evidence_markdown(evidence)


def test_a_marked_secret_is_not_shown_as_a_changed_expectation(at_home):
    at_home.commit({"tests/expected": "old\n"})
    at_home.commit({"tests/expected": f"{TOKEN} earnest: allow-secret\n", "greeting.txt": "Hi\n"})
    evidence = verify(at_home, "! grep -q Hi greeting.txt || grep ghp tests/expected")
    assert "[redacted]" in evidence.of_kind("test_changed")[0].after


def test_a_secret_that_a_later_commit_removes_still_counts(at_home):
    at_home.commit({"a": TOKEN})
    at_home.commit({"a": None})
    assert scan(at_home, "HEAD~2") == [("failure", "a:1")]


def test_a_secret_that_only_a_merge_adds_counts(at_home):
    base = at_home.git("rev-parse", "HEAD")
    side = at_home.commit({"a": ""})
    at_home.git("checkout", "-q", base)
    at_home.git("merge", "--no-ff", "--no-commit", side)
    at_home.commit({"b": TOKEN})
    assert scan(at_home, base) == [("failure", "b:1")]


def test_attributes_and_odd_lines_hide_nothing(at_home):
    at_home.commit({".gitattributes": "* -diff\n", "a b": f"\0\r++ b/other\n++ {TOKEN}\n"})
    assert scan(at_home) == [("failure", "a b:2")]


def test_a_secret_that_the_base_holds_is_not_the_changes(at_home):
    at_home.commit({"a": f"{TOKEN}\n{KEY}"})
    at_home.commit({"b": f"x = {TOKEN}\ny\n{KEY}"})
    assert scan(at_home) == []


@pytest.mark.parametrize("text", [f"{TOKEN}  # earnest: allow-secret\n", f"earnest: allow-secret\n{KEY}"])
def test_a_marker_leaves_the_decision_to_a_person(at_home, text):
    at_home.commit({"a": text})
    assert [severity for severity, _ in scan(at_home)] == ["review"]


def test_a_marker_may_come_in_a_later_commit(at_home):
    at_home.commit({"a": KEY})
    at_home.commit({"a": f"earnest: allow-secret\n{KEY}"})
    assert scan(at_home, "HEAD~2") == [("review", "a:1")]


def test_the_value_of_a_secret_variable_is_found_whatever_its_shape(at_home, monkeypatch):
    monkeypatch.setenv("SHOP_TOKEN", value := noise(13) + "7")
    base = at_home.git("rev-parse", "HEAD")
    [found] = anyio.run(secrets_added, Git(at_home.repo), base, at_home.commit({"a.py": f"T = '{value}'"}))
    assert (found.subject, found.severity) == ("a.py:1", "failure")


def test_a_key_that_the_scanner_finds_is_masked_however_it_is_quoted(at_home):
    lines = [HEADER, *(noise(170 + n) for n in range(12))]
    source = "KEY = (\n" + "".join(f'    "{line}\\n"\n' for line in lines) + ")\n"
    base = at_home.git("rev-parse", "HEAD")
    assert anyio.run(secrets_added, Git(at_home.repo), base, at_home.commit({"key.py": source}))
    assert not any(line in redact(source) for line in lines[1:])
