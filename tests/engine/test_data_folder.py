from pathlib import Path

import platformdirs

from tests.support.project import BAD, GOOD


def test_on_macos_new_worktrees_have_no_space_and_earlier_ones_are_still_found(project, monkeypatch):
    support = project.home / "Library/Application Support"
    project.env["XDG_DATA_HOME"] = str(support)
    project.script({"exec": [BAD, GOOD]})
    earlier = project.run("--no-quality-loop")["worktree"]
    del project.env["XDG_DATA_HOME"]
    monkeypatch.setattr(platformdirs, "user_data_path", lambda name: support / name)

    Path(earlier, "greeting.txt").write_text("Hello, Ada\n")
    old, new = project.run(), project.run(issue=project.issue("2.md"))

    assert (old["state"], old["worktree"]) == ("ready", earlier)
    assert new["state"] == "ready" and " " not in new["worktree"]
