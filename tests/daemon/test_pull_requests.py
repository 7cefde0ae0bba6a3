"""How the daemon looks after open pull requests. Each `once` is a new daemon."""

import shutil

import pytest

from tests.support.commands import output_of
from tests.support.daemons import LABEL, greeting, once, said
from tests.support.forges.site import TEXT
from tests.support.project import review
from tests.support.steering import judged


@pytest.fixture
def pull(gitlab, at_home):
    gitlab.issue(labels=LABEL)
    assert once(at_home).states == {"1": "ready"}
    return gitlab.pulls()[0]


def test_a_persons_commit_is_kept_and_only_ci_on_the_current_head_counts(gitlab, at_home, pull):
    at_home.script({"loop": [greeting("Grace")]})
    gitlab.status(pull.head, "failed", "the old head is red")
    theirs = gitlab.push(pull.branch, {"notes.txt": "By a person\n"})
    gitlab.status(theirs, "failed", "the new head is red")
    gitlab.push("main", {"elsewhere.txt": "The base moved\n"})

    assert once(at_home).states == {"1": "ready"}

    [loop] = at_home.calls("loop")
    assert "the new head is red" in loop["prompt"]
    assert "the old head is red" not in loop["prompt"]
    head = gitlab.head(pull.branch)
    assert theirs in at_home.git("rev-list", head).split()
    assert at_home.git("show", f"{head}:greeting.txt") == "Hello, Grace"
    assert once(at_home).states == {}

    gitlab.head_of = lambda _: pull.head  # The forge has not noticed either push.
    assert once(at_home).states == {}


def test_what_a_person_takes_out_with_a_force_push_stays_out(gitlab, at_home, pull):
    theirs = gitlab.push("rewritten", {"other.txt": "Another way\n"}, start="main")
    gitlab.git("-C", gitlab.git_url, "branch", "-f", pull.branch, theirs)

    assert once(at_home).states == {"1": "ready"}

    assert gitlab.head(pull.branch) == theirs
    assert theirs in gitlab.pulls()[0].body


def test_a_person_who_goes_back_to_their_own_commit_has_it_judged_again(gitlab, at_home, pull):
    at_home.script({"loop": [greeting("Grace"), {}]})
    broken = gitlab.push(pull.branch, {"greeting.txt": "Go away\n"})
    assert once(at_home).states == {"1": "ready"}
    gitlab.git("-C", gitlab.git_url, "branch", "-f", pull.branch, broken)

    assert [once(at_home).states for _ in range(2)] == [{"1": "blocked"}, {}]
    assert gitlab.pulls()[0].draft


def test_a_pull_request_that_fails_the_issues_new_criteria_becomes_a_draft(gitlab, at_home, pull):
    at_home.script({"qa": [review("not_met")]})
    gitlab.edit(1, text="## Acceptance criteria\n- [ ] It greets in French\n")

    assert once(at_home).states == {"1": "blocked"}

    [pull] = gitlab.pulls()
    assert pull.draft and "It greets in French | ❌" in pull.body


def test_a_fluke_of_ci_leaves_a_persons_checked_commit_ready_to_merge(gitlab, at_home, pull):
    theirs = gitlab.push(pull.branch, {"notes.txt": "By a person\n"})
    once(at_home)
    gitlab.status(theirs, "failed", "a fluke")

    assert (once(at_home).states, gitlab.pulls()[0].draft) == ({"1": "blocked"}, False)


@pytest.mark.programs
@pytest.mark.parametrize(("kind", "phases"), [("github", "exec,qa"), ("gitea", "exec")])
def test_a_conflict_with_the_base_goes_to_the_coder(request, kind, phases):
    site, at_home = request.getfixturevalue(kind), request.getfixturevalue("at_home")
    at_home.script({"loop": [greeting("Ada and all")]})
    site.issue(labels=LABEL)
    delivered = once(at_home, "--phases", phases).states
    [pull] = site.pulls()
    assert pull.draft == (kind == "gitea")  # Gitea never says that a draft conflicts.
    base = site.push("main", {"greeting.txt": "Hello, all\n"})

    assert once(at_home).states == delivered

    assert len(at_home.calls("loop")) == 1
    assert base in at_home.git("rev-list", site.head(pull.branch)).split()
    assert len(said(site, pull.number, "the conflict with the base", on_pull=True)) == 1


def test_thanks_change_nothing_and_after_the_last_round_a_person_is_asked_once(gitlab, at_home, pull):
    at_home.script({"qa": [judged(R_1="met")]})
    gitlab.comment(pull.number, "Thanks!", by="writer", on_pull=True)
    assert once(at_home, "--max-rounds", "1").states == {"1": "ready"}
    assert len(said(gitlab, pull.number, "changed nothing", on_pull=True)) == 1

    for text, states in (("One more thing.", {"1": "needs_review"}), ("And another.", {})):
        gitlab.review(pull.number, text, path="greeting.txt")
        assert once(at_home, "--max-rounds", "1").states == states

    assert at_home.phases() == ["spec", "exec", "qa", "loop", "qa"]
    assert len(said(gitlab, pull.number, "needs a person", on_pull=True)) == 1
    assert gitlab.pulls()[0].draft and "One more thing." in gitlab.pulls()[0].body

    at_home.script({"qa": [judged(R_1="met", R_2="met", R_3="met")]})
    output_of(at_home, "run", 1)
    assert not gitlab.pulls()[0].draft


def test_a_fresh_clone_that_is_given_the_journal_carries_on_as_in_ci(gitlab, at_home, pull):
    at_home.script({"loop": [greeting("Grace")], "qa": [judged(R_1="met")]})
    cache = (at_home.repo / ".git/earnest").rename(at_home.root / "cache")
    for folder in (at_home.repo, at_home.home / ".local"):
        shutil.rmtree(folder)
    at_home.git("clone", "-q", gitlab.remote, str(at_home.repo), cwd=at_home.root)
    cache.rename(at_home.repo / ".git/earnest")
    output_of(at_home, "trust")
    gitlab.review(pull.number, "Greet Grace.", path="greeting.txt")

    assert once(at_home).states == {"1": "ready"}

    assert at_home.phases() == ["spec", "exec", "qa", "loop", "qa"]
    assert at_home.git("rev-parse", f"{gitlab.head(pull.branch)}^") == pull.head


def test_the_limit_on_spend_counts_all_rounds(gitlab, at_home, pull):
    costly = {**greeting("Grace"), "say": {"usage": {"cost_usd": 2}}}
    at_home.script({"loop": [costly]})

    for text, states in (("Greet Grace.", {"1": "halted"}), ("And Alan.", {})):
        gitlab.review(pull.number, text, path="greeting.txt")
        assert once(at_home, "--max-cost", "1").states == states

    assert at_home.phases() == ["spec", "exec", "qa", "loop"]
    [notice] = said(gitlab, pull.number, "needs a person", on_pull=True)
    assert "2.00" in notice


def test_a_pull_request_that_a_person_retargets_moves_to_that_base_and_stays_there(gitlab, at_home, pull):
    develop = gitlab.push("develop", {"develop.txt": "x"}, start="main")
    gitlab.thread(pull.number, on_pull=True).base = "develop"

    assert [once(at_home).states for _ in range(2)] == [{"1": "ready"}, {}]

    [moved] = gitlab.pulls()
    assert (moved.base, at_home.git("rev-parse", f"{moved.head}^")) == ("develop", develop)


def test_a_stacked_child_is_rebased_checked_and_retargeted_when_its_parent_is_merged(gitlab, at_home):
    numbers = [gitlab.issue(), gitlab.issue("Say goodbye")]
    at_home.script({f"{numbers[1]}:exec": [{"write": {"farewell.txt": "Goodbye\n"}}]})
    output_of(at_home, "run", *numbers, "--stacked")
    parent, child = gitlab.pulls()
    assert child.base == parent.branch
    gitlab.push("main", {"elsewhere.txt": "The base moved\n"})
    gitlab.merge(parent.number, squash=True)

    assert once(at_home).states == {"1": "merged", "2": "ready"}

    child, head = gitlab.pulls()[1], gitlab.head(child.branch)
    assert (child.base, at_home.git("rev-parse", f"{head}^")) == ("main", gitlab.head("main"))
    assert f"ran the checks itself on commit `{head}`" in child.body
    assert at_home.phases()[6:] == ["qa"]


def test_a_child_waits_for_its_parent_and_moves_onto_the_base_when_that_is_merged(gitlab, at_home):
    at_home.script({"1:exec": [{"write": {"farewell.txt": "Goodbye\n"}}]})
    gitlab.issue("Say goodbye", f"Depends on #2\n\n{TEXT}", labels=LABEL)
    gitlab.issue(labels=LABEL)
    assert once(at_home).states == {"2": "ready", "1": "ready"}
    parent, child = gitlab.pulls()
    assert at_home.git("rev-parse", f"{child.head}^") == parent.head

    gitlab.merge(parent.number, squash=True)

    assert once(at_home).states == {"2": "merged", "1": "ready"}
    assert at_home.git("rev-parse", f"{gitlab.head(child.branch)}^") == gitlab.head("main")
    assert at_home.calls("loop") == []


def test_a_push_at_the_limit_of_rounds_is_not_left_ready(gitlab, at_home, pull):
    gitlab.push(pull.branch, {"one.txt": "x"})
    assert once(at_home, "--max-rounds", "1").states == {"1": "ready"}
    gitlab.push(pull.branch, {"two.txt": "x"})
    [issue] = once(at_home, "--max-rounds", "1").issues
    assert (issue["state"], issue["reason"], gitlab.pulls()[0].draft) == (
        "needs_review",
        "UNCHECKED_PUSH",
        True,
    )
    assert once(at_home, "--max-rounds", "1").states == {}
    output_of(at_home, "run", 1)
    assert not gitlab.pulls()[0].draft


def test_issues_that_wait_for_each_other_are_told_so_once(gitlab, at_home):
    for other in (2, 1, 1):
        gitlab.issue(text=f"{TEXT}\nDepends on #{other}\n", labels=LABEL)
    assert [once(at_home).states for _ in range(2)] == [{}, {}]
    assert [len(said(gitlab, number, "each waits for the next")) for number in (1, 2, 3)] == [1, 1, 0]
