"""An event as one plain line."""

from collections import Counter

from earnest.core import events as ev
from earnest.core.agent_results import Report, Review, Work
from earnest.core.evidence import Baseline, Evidence
from earnest.core.phase_selection import ALWAYS
from earnest.core.review_verdict import verdict
from earnest.core.steps import Call, Check, Finish, Provision, RunBaseline, RunChallenges, Step, Wait
from earnest.reports.advice import local_time
from earnest.text.phrases import first_few
from earnest.views.format import dollars, duration


def describe(event: ev.Event) -> str | None:
    """None for what is not worth a line. The text comes from outside, so pass it through `printable`."""
    match event:
        case ev.Started(step):
            return _started(step)
        case ev.AgentStarted(repeat=False):
            return _agent_started(event)
        case ev.Called():
            return f"{event.phase}: {_outcome(event)} ({_spent(event)})"
        case ev.Checked(evidence):
            return _checked(evidence, event.tests_first)
        case ev.Failed(failure):
            handover = "; that executor is out for now" if event.replaceable else ""
            return (
                f"{event.phase or 'step'} failed ({failure.kind}): {_first_line(failure.message)}{handover}"
            )
        case ev.Ended(ending):
            state = f"{ending.state} ({ending.reason})" if ending.reason else ending.state
            return ": ".join(filter(None, [state, _first_line(ending.detail)]))
    return _aside(event)


def _aside(event: ev.Event) -> str | None:
    match event:
        case ev.Assigned(worker, lost):
            return f"on {worker}" + ("; its commits were out of reach, so it starts again" if lost else "")
        case ev.BranchNamed(branch):
            return f"branch {branch}"
        case ev.Provisioned(afresh=True):
            return "git no longer has its branch or commits, so it starts again"
        case ev.WorktreeReset(str(ref)):
            return f"edits made outside a writing phase are set aside in {ref}"
        case ev.PhasesSelected(phases, source, warnings):
            why = "" if phases == ALWAYS or source == "flag" else f" (from {source})"
            return " ".join([f"phases: {', '.join(phases)}{why}", *warnings])
        case ev.BaselineRan(baseline):
            return _already_red(baseline)
        case ev.ChallengesRan(results):
            counts = Counter(result.outcome.replace("_", " ") for result in results)
            return f"challenges: {', '.join(f'{count} {outcome}' for outcome, count in counts.items())}"
        case ev.Synced(conflict=conflict) if conflict:
            return f"conflict in {', '.join(conflict.files)}"
        case ev.Requested(kind=kind, is_criterion=False):
            return f"another round, for: {kind}"
    return _of_message(event)


def _of_message(event: ev.Event) -> str | None:
    match event:
        case ev.Requested(text=text, author=author):
            return f"request from {author or 'the user'}: {_first_line(text)}"
        case ev.Answered(text=text, author=author):
            return f"answer from {author or 'the user'}: {_first_line(text)}"
        case ev.Approved(author=author):
            return f"approval from {author or 'the user'}"
        case ev.PlanEdited():
            return "the plan was edited on the issue"
        case ev.MessageSent(type=kind, message=message):
            return f"{kind} from the user: {_first_line(message)}".removesuffix(": ")
        case ev.MessageRelayed(mid_call=mid_call):
            return f"the message reached the agent {'mid-phase' if mid_call else 'with its prompt'}"
        case ev.MessageAnswered(text=text):
            return f"the agent answers: {_first_line(text)}"
    return None


def _started(step: Step) -> str | None:
    match step:
        case Call(phase=phase, gaps=(first, *others)):
            more = f" (and {len(others)} more)" if others else ""
            return f"{phase}: to mend: {_first_line(first.subject)}{more}"
        case Check():
            return "checks: running"
        case RunChallenges():
            return "challenges: running"
        case RunBaseline():
            return "checks: running before the change"
        case Wait(until):
            return f"waiting until {local_time(until)}"
        case Finish(repeat=True):
            return "nothing has changed since its last run"
        case Provision():
            return "preparing the worktree"
    return None


def _agent_started(event: ev.AgentStarted) -> str:
    raised = f", up from {event.escalated_from}" if event.escalated_from else ""
    details = ", ".join(filter(None, [event.model, event.effort and f"effort {event.effort}{raised}"]))
    return f"{event.phase}: {event.executor} is working" + (f" ({details})" if details else "")


def _outcome(event: ev.Called) -> str:
    match event.result:
        case Review() as review:
            return verdict([review])
        case Work(gave_up=str(reason)):
            return f"gave up: {_first_line(reason)}"
        case Report(findings=findings) if findings:
            return f"findings: {len(findings)}"
    return "done"


def _spent(event: ev.Called) -> str:
    return ", ".join(filter(None, [duration(event.seconds), dollars(event.usage.cost_usd)]))


def _checked(evidence: Evidence, tests_first: bool) -> str:
    if tests_first:
        outcome = "fail, as they should" if evidence.verdict == "failed" else "do not fail"
        return f"checks: the new tests {outcome}"
    names = [f.subject for f in evidence.findings if f.severity != "note"] or list(evidence.fixed_tests)
    return f"checks: {evidence.verdict}" + (f": {first_few(names, 3)}" if names else "")


def _already_red(baseline: Baseline) -> str | None:
    red = baseline.failing_tests or baseline.red_checks
    return f"red before the change: {', '.join(red[:5])}{' …' if red[5:] else ''}" if red else None


def _first_line(text: str) -> str:
    return text.strip().partition("\n")[0][:200]
