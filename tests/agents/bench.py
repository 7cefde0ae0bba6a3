"""Calls a harness as the engine does: in a linked worktree, with a real launcher."""

import os
import sys
from pathlib import Path

import anyio
import msgspec
import pytest

from earnest.agents.catalog import harness_for
from earnest.agents.harness import Request
from earnest.config.schema import Executor, McpServer
from earnest.system.launcher import Launcher
from tests.support import agents, tools
from tests.support.model_server import CACHED_TOKENS, FRESH_TOKENS, OUTPUT_TOKENS

JUDGED = {
    "type": "object",
    "properties": {
        "id": {"type": "string", "minLength": 1},
        "status": {"enum": ["met", "not_met"]},
        "evidence": {"type": "string", "default": ""},
    },
    "required": ["id", "status"],
}
SCHEMA = {
    "type": "object",
    "properties": {"summary": {"type": "string"}, "criteria": {"type": "array", "items": JUDGED}},
}
REVIEW = {"criteria": [{"id": "AC-1", "status": "met", "evidence": 'greeting.txt:1 has "{name}"'}]}
DONE = {"summary": "Done."}

_QUICK = (agents.CLAUDE, agents.CODEX)
_APIS = (agents.OPENAI, agents.ANTHROPIC)


def each(*chosen):
    """Runs a test for each of these agents."""

    def marks(agent):
        if agent in _APIS:
            return []
        return [pytest.mark.programs] if agent in _QUICK else [pytest.mark.programs, pytest.mark.slow]

    cases = [pytest.param(agent, id=type(agent).__name__, marks=marks(agent)) for agent in chosen]
    return pytest.mark.parametrize("agent", cases)


def tokens_of(requests):
    return (FRESH_TOKENS * requests, CACHED_TOKENS * requests, OUTPUT_TOKENS * requests)


def tokens_in(reply):
    return (reply.usage.input_tokens, reply.usage.cached_tokens, reply.usage.output_tokens)


class Bench:
    def __init__(self, project, model):
        self.project, self.model = project, model
        self.tree, self.transcript = project.root / "tree", project.root / "logs/transcript"
        project.git("worktree", "add", "-q", "-b", "work", str(self.tree))
        self.launcher = Launcher()
        self.sessions, self.activity, self.said = [], [], []

    def call(self, agent, *steps, executor=None, **request):
        self.model.play(*steps)
        return self.run(agent.executor(self.project, self.model, **executor or {}), **request)

    def run(self, table, **request):
        executor = msgspec.convert(table, Executor)
        usual = {"prompt": "Greet by name.", "schema": SCHEMA, "writes": True, "timeout": 240}
        usual |= {"tree": self.tree, "transcript": self.transcript, "model": executor.model}
        usual |= {"on_session": self.sessions.append, "on_activity": self.activity.append}
        usual |= {"on_text": self.said.append}
        return anyio.run(
            harness_for(executor.harness).call, Request(executor, self.launcher, **usual | request)
        )

    def plant(self, files):
        self.project.commit(files, cwd=self.tree)

    def changes(self):
        return self.project.git("status", "--porcelain", cwd=self.tree).splitlines()

    def use_sandbox(self, agent=None):
        # `at_home` restores the variable.
        os.environ["PATH"] += f":{tools.bubblewrap()}"
        self.launcher = Launcher(sandbox="required", writable=agent.writable if agent else ())

    def mcp_server(self, env):
        """A server with one tool, `tell`, which gives its variable LOCKER."""
        return McpServer(
            command=(sys.executable, "-S", str(Path(__file__).with_name("mcp_server.py"))), env=env
        )
