"""The CI jobs on a commit at GitHub: statuses and check runs."""

from dataclasses import dataclass

from msgspec import Struct

from earnest.forges.http import Api
from earnest.forges.http_errors import Refusal
from earnest.forges.records import CiJob

_ACTIONS = "github-actions"


class _Status(Struct):
    id: int
    context: str
    state: str
    description: str | None = None


class _Statuses(Struct):
    statuses: list[_Status]


class _App(Struct):
    slug: str = ""


class _Output(Struct, frozen=True):
    title: str | None = None
    summary: str | None = None
    text: str | None = None


class _CheckRun(Struct):
    id: int
    name: str
    output: _Output = _Output()
    conclusion: str | None = None
    app: _App | None = None


class _CheckRuns(Struct):
    check_runs: list[_CheckRun]


class _WorkflowRun(Struct):
    id: int


class _WorkflowRuns(Struct):
    workflow_runs: list[_WorkflowRun]


class _Jobs(Struct):
    jobs: list[_CheckRun]


@dataclass(frozen=True)
class GitHubCi:
    """A reader of one repository's CI."""

    api: Api
    repo: str
    """The repository's address in the API."""

    async def jobs(self, commit: str) -> list[CiJob]:
        url = f"{self.repo}/commits/{commit}/status"
        statuses = await self.api.every_in(url, _Statuses, lambda page: page.statuses)
        runs = await self._check_runs(commit)
        newest = {run.name: run.id for run in sorted(runs, key=lambda run: run.id)}
        # Two workflows may have jobs of one name, so a later run replaces only a cancelled one.
        current = [run for run in runs if run.conclusion != "cancelled" or run.id == newest[run.name]]
        return [*map(_job_of_status, statuses), *map(self._job_of_run, current)]

    async def _check_runs(self, commit: str) -> list[_CheckRun]:
        url = f"{self.repo}/commits/{commit}/check-runs"
        try:
            return await self.api.every_in(url, _CheckRuns, lambda page: page.check_runs)
        except Refusal as refusal:
            if refusal.status != 403:
                raise
        # A fine-grained personal token cannot be given the permission to read checks.
        return await self._actions_jobs(commit)

    async def _actions_jobs(self, commit: str) -> list[_CheckRun]:
        """The commit's Actions jobs as check runs, whose ids they share."""
        url, query = f"{self.repo}/actions/runs", {"head_sha": commit}
        return [
            _CheckRun(job.id, job.name, conclusion=job.conclusion, app=_App(_ACTIONS))
            for run in await self.api.every_in(url, _WorkflowRuns, lambda page: page.workflow_runs, query)
            for job in await self.api.every_in(f"{url}/{run.id}/jobs", _Jobs, lambda page: page.jobs)
        ]

    def _job_of_run(self, run: _CheckRun) -> CiJob:
        passed = run.conclusion in ("success", "neutral", "skipped")
        waiting = run.conclusion in (None, "action_required")
        said = "\n\n".join(filter(None, (run.output.title, run.output.summary, run.output.text)))
        in_actions = run.app is not None and run.app.slug == _ACTIONS
        return CiJob(
            f"check-{run.id}",
            run.name,
            "passed" if passed else "pending" if waiting else "failed",
            said or run.conclusion or "",
            f"{self.repo}/actions/jobs/{run.id}/logs" if in_actions else None,
        )


def _job_of_status(status: _Status) -> CiJob:
    return CiJob(
        f"status-{status.id}",
        status.context,
        "passed" if status.state == "success" else "pending" if status.state == "pending" else "failed",
        status.description or "",
    )
