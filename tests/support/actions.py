"""Plays the shell steps of action.yml as a runner would. It knows only the expressions that the file uses."""

import re
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import yaml

ROOT = Path(__file__).parents[2]
ACTION = yaml.safe_load((ROOT / "action.yml").read_text())
STEPS = {step["id"]: step for step in ACTION["runs"]["steps"]}


@dataclass(frozen=True)
class Played:
    exit_code: int
    log: str
    outputs: dict
    summary: str


class Job:
    def __init__(self, project, event_name, context=None, **env):
        self.project, self.temp = project, project.root / "runner"
        self.context = {"steps.python.outputs.python-path": sys.executable, **(context or {})}
        self.temp.mkdir()
        self.env = {
            **project.env,
            **env,
            "GITHUB_ACTIONS": "true",
            "GITHUB_EVENT_NAME": event_name,
            "GITHUB_ACTION_PATH": str(ROOT),
            "GITHUB_OUTPUT": str(self.temp / "output"),
            "GITHUB_STEP_SUMMARY": str(self.temp / "summary"),
            "RUNNER_TEMP": str(self.temp),
        }

    def act(self, **inputs):
        """The action with this environment's Earnest in place of a new installation."""
        if not (self.temp / "earnest").exists():
            (self.temp / "earnest").symlink_to(sys.prefix)
        chosen = [
            id for id, step in STEPS.items() if step.get("if") == f"inputs.command == '{inputs['command']}'"
        ]
        return self.play("guard", *chosen, **inputs)

    def play(self, *ids, **inputs):
        defaults = {
            name: _filled(spec.get("default", ""), self.context) for name, spec in ACTION["inputs"].items()
        }
        context = self.context | {f"inputs.{name}": value for name, value in (defaults | inputs).items()}
        output, summary, log = self.temp / "output", self.temp / "summary", ""
        output.write_text("")
        summary.write_text("")
        for step in map(STEPS.get, ids):
            env = self.env | {name: _filled(value, context) for name, value in step.get("env", {}).items()}
            command = ["bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", step["run"]]
            done = subprocess.run(command, cwd=self.project.repo, env=env, capture_output=True, text=True)
            log += done.stdout + done.stderr
            if done.returncode:
                break
        outputs = dict(line.split("=", 1) for line in output.read_text().splitlines())
        return Played(done.returncode, log, outputs, summary.read_text())


def _filled(text, context):
    return re.sub(r"\$\{\{ (\S+) }}", lambda found: str(context.get(found[1], "")), text)
