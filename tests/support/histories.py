"""Records a workflow's history for tests/fleet/test_replay.py, once for each release.

.venv/bin/python -m tests.support.histories
"""

import base64
import gzip
import os
import re
import subprocess
import tempfile
import time
from contextlib import ExitStack
from importlib.metadata import version
from pathlib import Path

from tests.support.project import BIN, ISSUE, error, eventually, review, system_path
from tests.support.temporal import FleetProject, TemporalServer, held, payload_text, until_held

FOLDER = Path(__file__).parents[1] / "fleet/histories"


def record(project):
    """An issue's life, with a dependency, refusals, an abort, a takeover, two kinds of wait and a merge."""
    project.configure(fleet={"takeover_after": 10})
    project.script(
        {
            "2:exec": [held(project, "aborted"), held(project, "killed"), {"write": {"more.txt": "x"}}],
            "2:qa": [error("usage_limit", resets_at=time.time() - 60), error("outage"), review()],
        }
    )
    project.hire(2)
    run = ("run", project.issue(), project.issue("2.md", f"Depends on #1\n\n{ISSUE}"), "--auto-wait", 30)
    project.earnest(*run, "--detach")
    until_held(project, "aborted")
    project.earnest("abort", 2)
    for worker in project.workers:
        (worker.repo / "earnest.toml").unlink()
    assert project.json(*run)[1]["issues"][1]["reason"] == "config"
    for worker in project.workers:
        project.git("checkout", "earnest.toml", cwd=worker.repo)
    _on_each_roster(project, "pause")
    assert project.json(*run[:3])[1]["issues"][1]["state"] == "halted"
    _on_each_roster(project, "resume")
    project.earnest(*run, "--detach")
    until_held(project, "killed").kill()
    project.git("merge", "-q", project.json(*run)[1]["issues"][1]["branch"])
    assert [issue["state"] for issue in project.json(*run)[1]["issues"]] == ["merged"] * 2
    eventually(
        lambda: project.history(2).events[-1].HasField("workflow_execution_completed_event_attributes")
    )
    return _anonymous(project.history(2).to_json(), project.root)


def _on_each_roster(project, action):
    for worker in project.workers:
        command = [BIN / "earnest", "roster", action, "scripted"]
        subprocess.run(command, cwd=worker.repo, env=worker.env, check=True, capture_output=True)


def _anonymous(history, root):
    """Without this machine's name and paths, in the payloads too."""
    host = re.compile(rf"\b{re.escape(os.uname().nodename)}(?=-[0-9a-f]{{6}}\b| earnest/)")

    def plain(text):
        return host.sub("host", text.replace(str(root), "/fleet"))

    def payload(found):
        return f'"data": "{base64.b64encode(plain(payload_text(found[1])).encode()).decode()}"'

    assert base64.b64encode(b"binary/zlib").decode() not in history, "only plain payloads can be rewritten"
    return re.sub(r'"data": "(.*?)"', payload, plain(history))


def main():
    with ExitStack() as stack:
        root = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="earnest-"))).resolve()
        stack.callback((server := TemporalServer(root)).stop)
        stack.callback((project := FleetProject(root, system_path(root / "bin"), server)).close)
        history = record(project)
    FOLDER.mkdir(exist_ok=True)
    path = FOLDER / f"{version('earnest')}.json.gz"
    path.write_bytes(gzip.compress(history.encode(), mtime=0))
    print(path)


if __name__ == "__main__":
    main()
