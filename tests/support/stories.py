"""Writes an issue's history straight into a journal, which is far cheaper than running it."""

import time

from earnest.core import events as ev
from earnest.core.agent_results import Judged, Plan, Review, Work
from earnest.core.evidence import CheckResult, Evidence
from earnest.core.failures import Failure
from earnest.core.issue import Issue
from earnest.core.job import Job, PullRequest, Revision
from earnest.core.steps import Call, Check, Ending, Finish, Wait
from earnest.core.usage import Usage
from earnest.journal.journal import Journal
from earnest.journal.summaries import issue_lock
from earnest.system.locks import try_lock

HOSTILE = "a\x1b[31mb\x1b]0;title\x07c\x08 [bold]d[/x] :smile:\ne"
"""Escape sequences, a control character, rich's markup and a second line."""
HOSTILE_AS_SHOWN = r"abc\x08 [bold]d[/x] :smile: e"


def journal_of(project):
    return Journal(project.repo / ".git/earnest")


class Story:
    """Each call costs 110 tokens, $0.25 and 10 seconds. Methods chain."""

    def __init__(self, journal, issue="1", title="Greet by name", labels=(), at=None):
        self.journal, self.history, self.at = journal, journal.history(issue), at
        self.job = Job(Issue(issue, title, labels=labels), "main")
        self.revision = Revision("head", "tree", "base", "base-tree")
        self.lock = None
        self.add(
            ev.Submitted(self.job), ev.BranchNamed(f"feature/{issue}"), ev.Provisioned("/tree", self.revision)
        )

    def add(self, *events):
        for event in events:
            self.history.append(event, self.at or time.time())
        return self

    def held(self):
        """Without its lock, an active issue reads as interrupted."""
        self.lock = try_lock(issue_lock(self.journal.database.path.parent, self.history.issue), "run")
        return self

    def begin(self, phase, executor="ada", **how):
        return self.add(ev.Started(Call(phase)), ev.AgentStarted(phase, executor, **how))

    def call(self, phase, executor="ada", status="met", **how):
        result = {"spec": Plan("A plan."), "qa": Review((Judged("AC-1", status),))}.get(phase, Work())
        called = ev.Called(phase, executor, result, self.revision, Usage(100, 10, cost_usd=0.25), 10)
        return self.begin(phase, executor, **how).add(called)

    def fail(self, phase, kind, executor="ada"):
        failed = ev.Failed(
            Failure(kind, f"scripted {kind}"), phase, executor, False, Usage(100, 10, 0, 0.25), 10
        )
        return self.begin(phase, executor).add(failed)

    def check(self, verdict="confirmed", log=""):
        evidence = Evidence(
            verdict, "base", "head", (CheckResult("tests", verdict != "failed", log=str(log)),)
        )
        return self.add(ev.Started(Check()), ev.Checked(evidence, 2))

    def wait(self, until):
        return self.add(ev.Started(Wait(until)))

    def end(self, state="ready", reason="READY_FOR_MERGE", report=None, pr=None, **more):
        ending = Ending(state, reason, **more)
        pull = pr and PullRequest(pr, f"https://example.com/pull/{pr}")
        return self.add(ev.Started(Finish(ending)), ev.Ended(ending, report and str(report), pull))

    def deliver(self, **more):
        return self.call("spec").call("exec").check().call("qa", "bo").end(**more)
