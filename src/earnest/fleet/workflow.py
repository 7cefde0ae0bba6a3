"""One workflow for each repository and issue. It keeps the record until the issue is merged or abandoned."""

from contextlib import suppress
from datetime import timedelta

from temporalio import workflow
from temporalio.exceptions import ActivityError, FailureError

from earnest.core.dependencies import resolve_dependencies
from earnest.core.events import DependenciesResolved, Entry, Submitted
from earnest.core.summary import ACTIVE, CLOSED, Summary, summary_from
from earnest.fleet.driver import Driver
from earnest.fleet.event_log import EventLog, status_memo
from earnest.fleet.messages import (
    STATUS_MEMO,
    SWEEP,
    WORKFLOW,
    AssignmentAccepted,
    EntriesAdded,
    EventsToRecord,
    Fields,
    Start,
    Submission,
)
from earnest.fleet.payloads import fits

_ASK_AGAIN = timedelta(minutes=30)
"""In case the workflow that was asked has been terminated since."""


@workflow.defn(name=WORKFLOW, sandboxed=False)
class IssueWorkflow:
    """The Temporal workflow of one issue."""

    @workflow.init
    def __init__(self, start: Start) -> None:
        self._names, self._log = start.names, EventLog(start)
        self._driver: Driver | None = None
        self._closing = False
        self._askers: list[str] = []
        self._answers: dict[str, Summary | None] = {}

    @workflow.run
    async def run(self, start: Start) -> None:
        while True:
            await workflow.wait_condition(lambda: bool(self._driver or self._askers or self._closing))
            if driver := self._driver:
                await self._await_dependencies(driver)
                await driver.drive()
                self._driver = None
                self._publish_idle()
            elif self._askers:
                await self._answer(self._askers.pop(0))
            else:
                await self._remove_private_refs()
            await workflow.wait_condition(workflow.all_handlers_finished)
            if not (self._driver or self._askers):
                if self._closing:
                    return
                self._renew_if_long()

    @workflow.update(name="submit")
    async def submit(self, submission: Submission) -> bool:
        """False if it was under way already, in which case the submitter has joined it."""
        await workflow.wait_condition(lambda: not (self._driver and self._driver.is_over))
        if self._driver:
            return False
        self._log.append(Submitted(submission.job, submission.force, submission.unattended, submission.fresh))
        self._driver, self._closing = Driver(self._names, self._log, submission), False
        return True

    @workflow.update(name="record")
    def record(self, news: EventsToRecord) -> bool:
        if self._driver or not self._log.entries or self._log.state.updated_at != news.seen_at:
            return False
        for event in news.events:
            self._log.append(event)
        self._publish_idle()
        return True

    @workflow.query(name="entries")
    def entries(self, after: int) -> list[Entry]:
        return self._log.page(after)

    @workflow.signal(name="abort")
    def abort(self) -> None:
        if self._driver:
            self._driver.aborting = True

    @workflow.signal(name="seated")
    def on_accepted(self, accepted: AssignmentAccepted) -> None:
        if self._driver:
            self._driver.on_accepted(accepted)

    @workflow.signal(name="noted")
    def on_entries(self, added: EntriesAdded) -> None:
        if self._driver:
            self._driver.on_entries(added)

    @workflow.signal(name="ask")
    def on_question(self, issue: str) -> None:
        """That issue wants to be told how this one stands, once it has stopped."""
        if issue not in self._askers:
            self._askers.append(issue)

    @workflow.signal(name="told")
    def on_answer(self, fields: Fields) -> None:
        self._answers[fields["id"]] = summary_from(fields)

    async def _await_dependencies(self, driver: Driver) -> None:
        """Waits, on no worker, for the issues that come first."""
        submission, self._answers = driver.submission, {}

        def unanswered() -> list[str]:
            return [] if driver.aborting else [i for i in submission.earlier if i not in self._answers]

        while waiting := unanswered():
            for issue in waiting:
                await self._ask(issue, submission.earlier[issue])
            with suppress(TimeoutError):
                await workflow.wait_condition(lambda: not unanswered(), timeout=_ASK_AGAIN)
        if not driver.aborting:
            resolved = resolve_dependencies(submission.job, self._answers)
            if resolved != DependenciesResolved(self._log.state.parents):
                self._log.append(resolved)

    async def _ask(self, issue: str, last_known: Fields | None) -> None:
        if not await self._signal(issue, "ask", self._log.issue):
            is_final = last_known is not None and last_known["state"] not in ACTIVE
            self._answers[issue] = summary_from(last_known) if last_known and is_final else None

    async def _answer(self, issue: str) -> None:
        await self._signal(issue, "told", status_memo(self._log.state, busy=False).summary)

    async def _signal(self, issue: str, name: str, value: object) -> bool:
        """False if that issue has no open workflow."""
        try:
            await workflow.get_external_workflow_handle(self._names.workflow(issue)).signal(name, value)
        except FailureError:
            return False
        return True

    def _publish_idle(self) -> None:
        ending = self._log.state.ending
        self._closing = ending is not None and ending.state in CLOSED
        self._log.publish(busy=False)

    async def _remove_private_refs(self) -> None:
        """Removes the private refs, unless one holds the only copy of the work."""
        state = self._log.state
        merged_locally = state.branch.pr is None and state.ending and state.ending.state == "merged"
        if state.branch.revision and (merged_locally or state.at.head == state.branch.remote_head):
            try:
                await workflow.execute_activity(
                    SWEEP, self._log.issue, schedule_to_close_timeout=timedelta(minutes=10)
                )
            except ActivityError as error:
                workflow.logger.warning("Its private refs stay on the remote: %s", error.cause)

    def _renew_if_long(self) -> None:
        start = Start(self._names, self._log.issue, tuple(self._log.entries))
        if workflow.info().is_continue_as_new_suggested() and fits(start):
            # The new run would not inherit a memo that was set after the start.
            workflow.continue_as_new(start, memo={STATUS_MEMO: status_memo(self._log.state, busy=False)})
