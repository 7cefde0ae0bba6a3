"""What an agent can and cannot do in the sandbox, in a whole run."""

import pytest

from tests.support import tools


@pytest.mark.programs
def test_the_fleets_key_and_the_users_hidden_files_cannot_be_read(project):
    for name in ("fleet.pem", "diary", "open"):
        (project.home / name).write_text(f"Hello from {name}\n")
    agent = 'test $EARNEST_PHASE = exec && cat ~/fleet.pem ~/diary ~/open > greeting.txt; echo "{}"'
    project.env["PATH"] += f":{tools.bubblewrap()}"
    project.configure(
        {"id": "nosy", "harness": "command", "command": ["sh", "-c", agent]},
        run={"sandbox": "required"},
        sandbox={"hidden": ["~/diary"]},
        fleet={"key_file": "~/fleet.pem"},
    )
    issue = project.run("--phases", "exec")
    assert project.git("show", f"{issue['branch']}:greeting.txt") == "Hello from open"


AGENT = """
prompt=$(cat)
advice() { printf '%s' "$prompt" | grep -o "\\`$1[^\\`]*\\`" | tr -d '\\`'; }
if [ $EARNEST_PHASE = spec ]; then
    echo changed > greeting.txt && touch repro.sh run.log && echo '{"plan": "It ran."}'
else
    ls > seen.txt && echo broken > greeting.txt
    eval "$(advice old=)" && eval "$(advice 'git show' | sed s/PATH/greeting.txt/g)"
    echo "Hello, $(cat $old/greeting.txt)" >> greeting.txt
    echo '{"commit_subject": "Greet twice", "commit_body": "Once was too little."}'
fi
"""


@pytest.mark.programs
def test_a_planner_runs_programs_and_leaves_nothing_and_the_prompts_advice_on_git_works(project):
    project.commit({".gitignore": "*.log\n"})
    project.env["PATH"] += f":{tools.bubblewrap()}"
    agent = {"id": "shell", "harness": "command", "command": ["sh", "-c", AGENT]}
    project.configure(agent, run={"sandbox": "required"})

    head = project.run("--phases", "spec,exec")["head"]

    assert project.git("show", f"{head}:seen.txt").split() == ["earnest.toml", "greeting.txt", "seen.txt"]
    assert project.git("show", f"{head}:greeting.txt") == "Hello\nHello, Hello"
    assert (
        project.git("log", "--format=%B", f"main..{head}") == "feat(1): Greet twice\n\nOnce was too little."
    )
