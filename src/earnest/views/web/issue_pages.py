"""The pages about one issue. They read the journal, the logs and git on each visit."""

import re
from contextlib import suppress
from itertools import groupby
from pathlib import Path

import anyio.from_thread
from starlette.exceptions import HTTPException

from earnest.core.criterion_status import criterion_statuses
from earnest.core.summary import ACTIVE, CLOSED
from earnest.errors import EarnestError
from earnest.journal.log_files import no_such_log, read_report
from earnest.reports.evidence import evidence_markdown
from earnest.views.board import Row
from earnest.views.timeline import day, timeline
from earnest.views.web.change import change_of
from earnest.views.web.logs import log_key, logs_of, read_part
from earnest.views.web.proofs import excerpts
from earnest.views.web.rendering import Page
from earnest.views.web.visit import Visit


def overview(visit: Visit) -> Page:
    issue = visit.issue()
    days = groupby(timeline(visit.journal.entries(issue.summary.id)), key=lambda line: day(line.at))
    return Page("overview", {**_judged(issue), "days": days, "report": _report(issue)})


def _report(issue: Row) -> str:
    """The report once the run has ended; until then, or without one, what the checks showed."""
    if issue.state.ending and not issue.state.submission.has_new_input:
        with suppress(EarnestError):
            report = read_report(issue.summary)
            return _as_closed(report, issue.summary.state) if issue.summary.state in CLOSED else report
    evidence = issue.state.current_evidence
    return evidence_markdown(evidence) if evidence else ""


def _as_closed(report: str, state: str) -> str:
    """The report was written before the issue was closed, so its headline is out of date."""
    headline = rf"## {state.capitalize()}\n\nThis is the report of its last run, which ended as “\1”."
    return re.sub(r"\A## (.*)", headline, report)


def _judged(issue: Row) -> dict[str, object]:
    """The criteria and the checks as they stand, with the key of each log that is still there."""
    evidence = issue.state.current_evidence
    checks = sorted(evidence.checks if evidence else (), key=lambda check: check.passed)
    logs = {check.name: log_key(check.log) for check in checks if check.log and Path(check.log).is_file()}
    criteria = criterion_statuses(issue.state)
    return {"issue": issue, "evidence": evidence, "criteria": criteria, "checks": checks, "check_logs": logs}


def evidence(visit: Visit) -> Page:
    issue = visit.issue()
    change = anyio.from_thread.run(change_of, visit.repository, issue.state)
    code = anyio.from_thread.run(excerpts, visit.repository.git, issue.state)
    return Page("evidence", {**_judged(issue), "change": change, "excerpts": code})


def diff(visit: Visit) -> Page:
    issue = visit.issue()
    revision = issue.state.branch.revision
    is_elsewhere = revision and not anyio.from_thread.run(visit.repository.commit_of, revision.head)
    change = anyio.from_thread.run(change_of, visit.repository, issue.state)
    return Page("diff", {"issue": issue, "change": change, "is_elsewhere": is_elsewhere})


def logs(visit: Visit) -> Page:
    issue, query = visit.issue(), visit.request.query_params
    listed = logs_of(visit.journal, issue.summary.id)
    chosen, start = query.get("file") or next(iter(listed), None), query.get("from")
    if chosen and chosen not in listed:
        raise HTTPException(404, no_such_log([log.file for log in listed.values()]).cause)
    if start is not None and not re.fullmatch("[0-9]{1,15}", start):
        raise HTTPException(400, "`from` is a number of bytes.")
    part, is_growing = None, issue.summary.state in ACTIVE
    if chosen:
        part = read_part(listed[chosen].file, None if start is None else int(start), is_growing=is_growing)
    return Page("logs", {"issue": issue, "logs": listed, "chosen": chosen, "part": part})
