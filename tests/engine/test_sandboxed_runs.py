"""What the settings hide from an agent in a whole run."""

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
