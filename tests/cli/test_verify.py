import json
import shlex

import pytest
from click.testing import CliRunner

from earnest.cli.verify import command
from earnest.errors import EarnestError
from tests.support.verifying import BROKEN, FILES, FIXED, NEW_TEST, OLD_TESTS, PYTEST


@pytest.fixture
def verify(at_home, monkeypatch):
    monkeypatch.chdir(at_home.repo)
    return lambda *flags: CliRunner().invoke(command, flags, catch_exceptions=False)


def branch(project, files):
    project.git("checkout", "-q", "-b", "change")
    return project.commit(files)


def test_json_has_every_key_and_nothing_else_is_on_standard_output(at_home, verify):
    base = at_home.commit(FILES)
    head = branch(at_home, {"shop.py": FIXED, "tests/test_discount.py": NEW_TEST})
    done = verify("--check", PYTEST, "--json")
    result = json.loads(done.stdout)
    assert (done.exit_code, result["verdict"], result["base"], result["head"]) == (0, "confirmed", base, head)
    assert result["failed_before"] == {"tests/test_discount.py::test_discount": "assertion"}
    assert (result["findings"], result["checks"][0]["passed"]) == ([], True)


def test_a_report_opens_with_the_changed_expectation_and_can_be_reproduced(at_home, verify):
    at_home.commit(FILES)
    branch(at_home, {"shop.py": BROKEN, "tests/test_shop.py": OLD_TESTS.replace("== 6", "== 1")})
    markdown = verify("--check", PYTEST, "--format", "markdown")
    assert markdown.exit_code == 1
    assert "### Where to look\n\n1. **Changed expectation**" in markdown.stdout
    assert "  -    assert total([1, 2, 3]) == 6\n   +    assert total([1, 2, 3]) == 1\n" in markdown.stdout
    text = verify("--check", PYTEST).stdout
    assert verify(*shlex.split(text.partition("Reproduce: earnest verify")[2])).stdout == text


def test_the_change_starts_at_the_merge_base_whose_checks_count(at_home, verify):
    base = at_home.git("rev-parse", "HEAD")
    branch(at_home, {"greeting.txt": "Bye\n", "earnest.toml": '[[checks]]\nname = "a"\nrun = "true"\n'})
    at_home.git("checkout", "-q", "main")
    at_home.commit({"other": ""})
    at_home.git("checkout", "-q", "change")
    (at_home.repo / "greeting.txt").write_text("Hello\n")
    done = verify("--json")
    assert (json.loads(done.stdout)["verdict"], json.loads(done.stdout)["base"]) == ("failed", base)
    assert "uncommitted" in done.stderr and "those of the base" in done.stderr


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (("--base", "nope"), "no commit, branch or tag named 'nope'"),
        (("--head", "--all"), "no commit, branch or tag named '--all'"),
        (("--base", "main"), "no change to verify"),
        (("--check", " "), "--check is empty"),
    ],
)
def test_bad_arguments_are_refused_with_their_cause(verify, flags, cause):
    with pytest.raises(EarnestError, match=cause):
        verify(*flags)


def test_unrelated_histories_are_refused(at_home, verify):
    at_home.git("checkout", "-q", "--orphan", "other")
    at_home.commit({"a": ""})
    with pytest.raises(EarnestError, match="unrelated histories"):
        verify("--base", "main")


@pytest.mark.parametrize("base", ["main", "HEAD~1"])
def test_a_shallow_clone_is_named_as_the_cause(at_home, verify, monkeypatch, base):
    branch(at_home, {"a": ""})
    at_home.git("clone", "-q", "--depth=1", "--no-single-branch", at_home.repo.as_uri(), "../shallow")
    monkeypatch.chdir(at_home.root / "shallow")
    with pytest.raises(EarnestError, match=r"(?s)shallow clone.*--unshallow"):
        verify("--base", base)


def test_a_faulty_configuration_on_the_base_is_refused(at_home, verify):
    at_home.commit({"earnest.toml": "[[check]]\n"})
    branch(at_home, {"earnest.toml": ""})
    with pytest.raises(EarnestError, match=r"earnest\.toml of the base"):
        verify()


@pytest.mark.parametrize(
    ("toml", "cause"),
    [
        ('[evidence]\ntest_paths = ["!"]', "`test_paths` under"),
        ('[evidence]\nprotected = ["[z-a]"]', "`protected` under"),
        ('[workspace]\ncopy = ["a**b"]', "`copy` has the faulty pattern"),
        ('[[checks]]\nname = "t"\nrun = "true"\njunit = "."', "`junit` has the faulty pattern"),
    ],
)
def test_a_faulty_pattern_is_refused(at_home, verify, toml, cause):
    at_home.commit({"earnest.toml": toml})
    branch(at_home, {"a": ""})
    with pytest.raises(EarnestError, match=cause):
        verify()


def test_a_changed_binary_golden_file_is_described_and_not_printed(at_home, verify):
    at_home.commit({"logo": "\0old", "tests/logo": "\0old"})
    branch(at_home, {"logo": "\0newer", "tests/logo": "\0newer"})
    report = verify("--check", "cmp logo tests/logo").stdout
    assert "-(4 bytes of binary data" in report and "+(6 bytes of binary data" in report


def test_a_remembered_failure_says_how_to_run_it_again(at_home, verify):
    branch(at_home, {"greeting.txt": "Bye\n"})
    assert ["--fresh" in verify(*flags).stderr for flags in ([], [], ["--fresh"])] == [False, True, False]


@pytest.mark.parametrize(
    ("toml", "notice"),
    [
        ('[workspace]\nsetup = "true"', "use --setup"),
        ('[workspace]\ncopy = [".env"]', "`copy` and [evidence] are those of the base"),
        ('[evidence]\ntest_paths = ["data/"]', "`copy` and [evidence] are those of the base"),
    ],
)
def test_a_setting_that_the_base_lacks_is_not_passed_over_in_silence(at_home, verify, toml, notice):
    branch(at_home, {"other": ""})
    assert "of the base" not in verify().stderr
    (at_home.repo / "earnest.toml").write_text(toml)
    assert notice in verify().stderr
