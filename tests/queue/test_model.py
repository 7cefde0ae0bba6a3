import subprocess

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from earnest.errors import EarnestError
from earnest.queue.model import another_round, branch_of, command_for, could_not_run, key_of, name_for

FORMS = [
    "printf %s {item}",
    'printf %s "{item}"',
    """sh -c 'printf %s "$0"' {item}""",
    "printf %s '{item}'",
    'printf %s "$(printf %s {item})"',
    'printf %s "$( (printf %s "{item}") )"',
    r""": \' "it's" '\' "\""; printf %s {item}""",
]


@settings(max_examples=30)
@given(st.text("a '\"$`\\*;(){}é-", min_size=1, max_size=8))
def test_an_item_reaches_the_command_as_one_file_name_however_the_placeholder_is_quoted(item):
    script = "; echo; ".join(command_for(form, item) for form in FORMS)
    printed = subprocess.run(["sh", "-c", script], capture_output=True, encoding="utf-8").stdout
    assert printed.split("\n") == [f"./{item}" if item.startswith("-") else item] * len(FORMS)


@pytest.mark.parametrize(
    ("finished", "most", "progressed", "expected"),
    [
        (1, 3, False, True),
        (2, 3, False, False),
        (2, 3, True, True),
        (3, 3, True, False),
        (1, 1, False, False),
    ],
)
def test_rounds_go_on_while_they_help_and_every_item_gets_two(finished, most, progressed, expected):
    assert another_round(finished, most, progressed) is expected


def test_a_missing_program_is_the_predicates_fault_unless_the_item_names_it():
    assert could_not_run("pytset {item}", "t", 127, "sh: 1: pytset: not found")
    assert could_not_run("./check.sh {item}", "a.txt", 126, "sh: 1: ./check.sh: Permission denied")
    assert not could_not_run("./{item}.sh", "in/a.txt", 127, "sh: 1: ./in/a.txt.sh: not found")
    assert not could_not_run("grep {item} out", "a.txt", 2, "grep: out: No such file or directory")
    assert not could_not_run("python -m {item}", "shop", 1, "/bin/python: No module named shop")


@pytest.mark.parametrize(
    "template", ["bash -lc 'cat {item}'", """python3 -c "open('{item}')" """, 'cat "`echo {item}`"']
)
def test_only_a_plain_name_may_enter_code_that_is_read_a_second_time(template):
    assert "src/a.py" in command_for(template, "src/a.py")
    with pytest.raises(EarnestError, match="EARNEST_ITEM"):
        command_for(template, "$(touch ran)")


def test_a_queues_name_is_stable_and_differs_with_the_job():
    assert name_for("Port {item} to Rust", "true") == "port-to-rust-37c6c140"
    assert name_for("Port {item} to Rust", "false") != name_for("Port {item} to Rust", "true")


@given(st.text(st.characters(), min_size=1))
def test_any_text_gives_a_usable_name_and_key(text):
    assert branch_of(name_for(text)) and branch_of(key_of(text[:8]))
    assert len(key_of(text)) < 100


@pytest.mark.parametrize("name", ["", "../x", "a/b", "-a", "a b", "a.lock"])
def test_a_name_that_could_leave_its_folder_or_confuse_git_is_refused(name):
    with pytest.raises(EarnestError, match="cannot name a queue"):
        branch_of(name)
