"""Tells people on the forge when the daemon can do no more. A comment's key makes that happen once."""

from collections.abc import Collection, Sequence
from pathlib import Path

from earnest.core.events import Requested
from earnest.core.record import digest
from earnest.core.state import State
from earnest.core.steps import Ending
from earnest.daemon.comments import cycle_comment, limit_comment, refusal_comment, stop_comment
from earnest.daemon.launcher import DaemonOptions
from earnest.daemon.policy import AskForPerson
from earnest.engine.context import RunContext
from earnest.engine.reconcile import withdraw_unchecked
from earnest.reports.issue import issue_report
from earnest.system.files import write_atomically
from earnest.system.redaction import redact


class Notices:
    """Posts the daemon's requests for a person, each once."""

    def __init__(self, context: RunContext, options: DaemonOptions) -> None:
        self._context, self._options = context, options
        self._posted: set[tuple[str, str]] = set()
        """Issues and keys, which saves asking the forge at every poll."""

    def forget_all_but(self, issues: Collection[str]) -> None:
        self._posted = {(issue, key) for issue, key in self._posted if issue in issues}

    async def refuse(self, issue: str) -> None:
        why = "is not run: someone without write access labelled it, or edited it since"
        await self._post(self._context, issue, "refused", refusal_comment(self._options.label), why)

    async def report_cycle(self, cycle: Sequence[str]) -> None:
        for issue in cycle[1:]:
            key = f"cycle-{digest(sorted({*cycle}))}"
            await self._post(
                self._context,
                issue,
                key,
                cycle_comment(cycle),
                "is in a cycle of dependencies, and needs a person",
            )

    async def withdraw_pull(self, state: State, push: Requested) -> None:
        """At once, since the round that judges the push may be far off."""
        if (key := (state.job.issue.id, push.key)) not in self._posted:
            await withdraw_unchecked(self._context, state)
            self._posted.add(key)

    async def ask_for_person(self, state: State, tell: AskForPerson) -> None:
        issue, ending = state.job.issue, state.ending
        if ending is None or not issue.is_tracked:
            return
        context = self._context.with_forge_of(state.job.overrides)
        if tell.why == "stopped":
            key = f"stopped-{digest(state.totals.calls, ending.state, ending.reason)}"
            await self._post(context, issue.id, key, stop_comment(state, ending), "needs a person")
        else:
            key = f"{tell.why}-{len(state.request_keys)}"
            why = f"has reached its limit on {tell.why}, and needs a person"
            await self._post(
                context,
                issue.id,
                key,
                limit_comment(state, ending, tell),
                why,
                state.branch.pr.number if state.branch.pr else None,
            )

    async def report_on_draft(self, state: State, ending: Ending) -> None:
        """Puts an ending that was decided without a run in the report, and on the draft pull request."""
        report = redact(issue_report(state, ending))
        if state.report:
            write_atomically(Path(state.report), report, durable=False)
        if state.branch.pr and state.branch.name:
            body = f"Fixes #{state.job.issue.id}\n\n{report}"
            forge = await self._context.with_forge_of(state.job.overrides).forge()
            await forge.withdraw_pull(state.branch.name, body)

    async def _post(
        self, context: RunContext, issue: str, key: str, text: str, why: str, pull: int | None = None
    ) -> None:
        if (issue, key) not in self._posted:
            if pull is None:
                await context.trackers.project.comment(issue, key, text)
            else:
                await (await context.forge()).upsert_comment(pull, key, text, on_pull=True)
            self._posted.add((issue, key))
            self._context.notify(f"#{issue} {why}")
