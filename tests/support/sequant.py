"""Writes files in the shape that sequant 2.11 gives them. Times are seconds from `EPOCH`."""

import json
from datetime import UTC, datetime

EPOCH = datetime(2026, 3, 2, 12, tzinfo=UTC).timestamp()
REJECTED = {"status": "failure", "verdict": "AC_NOT_MET", "error": "QA verdict: AC_NOT_MET"}


def when(seconds):
    return datetime.fromtimestamp(EPOCH + seconds, UTC).strftime("%Y-%m-%dT%H:%M:%S.000Z")


def put(project, name, document):
    path = project.repo / ".sequant" / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(document if isinstance(document, str) else json.dumps(document))
    return path


def call(phase, start, end, **more):
    return {"phase": phase, "startTime": when(start), "endTime": when(end), "status": "success", **more}


def logged(number, *calls, status="success", **more):
    return {"issueNumber": number, "title": "Greet by name", "status": status, "phases": calls, **more}


def put_log(project, start, end, *issues, folder="logs"):
    times = {"startTime": when(start), "endTime": when(end)}
    log = {"version": 1, "runId": f"id-{start}", **times, "issues": issues}
    return put(project, f"{folder}/run-{start}.json", log)


def phase(start, end=None, status="completed", **more):
    ended = {"completedAt": when(end)} if end else {}
    return {"status": status if end else "in_progress", "startedAt": when(start), **ended, **more}


def tracked(number, status, at=100, **more):
    names = {"number": number, "title": "Greet by name", "branch": f"feature/{number}-greet-by-name"}
    return {**names, "status": status, "lastActivity": when(at), **more}


def put_state(project, *issues):
    return put(project, "state.json", {"version": 1, "issues": {str(i["number"]): i for i in issues}})


def measured(start, end, issues, outcome="success", **tokens):
    times = {"date": when(end), "duration": end - start}
    return {"id": f"m-{start}", **times, "issues": issues, "outcome": outcome, "metrics": tokens}


def put_metrics(project, *runs):
    return put(project, "metrics.json", {"version": 1, "runs": runs})


def imported(project, *flags):
    code, outcome = project.json("import", *flags)
    assert code == bool(outcome["damaged"])
    return outcome


def standings(project):
    return {issue["id"]: issue["state"] for issue in project.json("status")[1]["issues"]}
