"""A stateful double of GitHub Enterprise's API. GitHub's own descriptions check what goes in and out."""

import re
from urllib.parse import unquote

from tests.support.forges import openapi
from tests.support.forges.double import USER_IDS, Double, Refuse
from tests.support.forges.site import Reply

ACTIONS = "github-actions[bot]"
_NO_DRAFTS = "Draft pull requests are not supported in this repository."
_REPO = "/repos/{owner}/{repo}"
_ROUTES = []


def route(method, template):
    def register(handler):
        _ROUTES.append(
            (method, template, re.compile("/api/v3" + re.sub("{.+?}", "([^/]+)", template)), handler)
        )
        return handler

    return register


def _user(name):
    return {"login": name, "id": USER_IDS[name]}


def _invalid(message):
    return Refuse(422, "Validation Failed", errors=[{"code": "custom", "message": message}])


class GitHubSite(Double):
    kind = "github"
    name = "acme/shop"

    def __init__(self, folder):
        openapi.description()  # Installs it, or skips the test.
        super().__init__(folder)
        self.has_drafts = True
        self.actions_may_open_pulls = True
        self.grants_fork_access = True
        """False for a token that may not write to the fork, such as an app's."""
        self.reads_checks = True
        """False for a fine-grained personal token."""
        self.stacked = set()
        """The pull requests that are in one of GitHub's own stacks."""
        self.log_store = None
        """Where job logs are redirected to; by default the double itself."""

    def check_run(self, commit, conclusion, log="", *, name="build", app="github-actions"):
        """A conclusion of None is a run in progress."""
        self.status(commit, conclusion, log, name=name, app=app)

    def review(self, number, text, *, by="writer", approve=False, path=None, line=1, state=None):
        pull = self.requests_to_merge[number]
        state = state or ("APPROVED" if approve else "CHANGES_REQUESTED")
        review = self.add(pull, "review", by, "" if path else text, state=state)
        if path:
            self.add(pull, "inline", by, text, path=path, line=line, pull_request_review_id=review.id)

    def thread(self, number, on_pull):
        return super().thread(number, on_pull or int(number) in self.requests_to_merge)

    def _next_number(self, on_pull):
        return len(self.issues) + len(self.requests_to_merge) + 1

    def _page_of(self, thread):
        return f"{self.url}/{self.name}/{'pull' if thread.branch else 'issues'}/{thread.number}"

    def _route(self, request):
        if request.path.startswith("/logs/"):
            return Reply(200, self._run(request.path.removeprefix("/logs/")).text.encode())
        self._caller(request)
        if (request.method, request.path) == ("POST", "/api/graphql"):
            return self._graphql(request)
        for method, template, pattern, handler in _ROUTES:
            if method == request.method and (found := pattern.fullmatch(request.path)):
                operation = openapi.Operation(method, template)
                operation.check_request(request)
                values = [unquote(value) for value in found.groups()]
                project = "/".join(values[:2]) or self.name
                if project == self.fork_name:
                    return self._in_fork(request, template)
                if project != self.name:
                    raise Refuse(404, "Not Found")
                reply = handler(self, request, *values[2:])
                return Reply(reply.status, operation.reply(reply.status, reply.body), reply.headers)
        raise AssertionError("the double has no such route")

    def _in_fork(self, request, template):
        """It has no issues of its own."""
        if template == _REPO:
            return Reply(200, {"owner": {"login": "robot"}, "permissions": {"push": True, "pull": True}})
        if template == _REPO + "/issues":
            return Reply(200, [])
        raise Refuse(404, "Not Found")

    def _listed(self, request, items, render):
        return self._page(request, items, render, default_size=30)

    def _text(self, request):
        if len(request.json.get("body", "")) > 65536:
            raise _invalid("body is too long (maximum is 65536 characters)")
        return request.json.get("body", "")

    def _writer(self, request, *, or_author=None, refusal="Resource not accessible by personal access token"):
        by = self._caller(request)
        if by not in (ACTIONS, or_author) and self.people[by] not in ("write", "admin"):
            raise Refuse(403, refusal)
        return by

    @route("GET", "/user")
    def _me(self, request):
        if self._caller(request) == ACTIONS:
            raise Refuse(403, "Resource not accessible by integration")
        return Reply(200, {**_user(self._caller(request)), "user_view_type": "private"})

    @route("GET", _REPO)
    def _repository(self, request):
        by = self._caller(request)
        level = self.people.get(by)
        permissions = {"admin": level == "admin", "push": level in ("admin", "write"), "pull": by != ACTIONS}
        return Reply(200, {"owner": {"login": self.name.partition("/")[0]}, "permissions": permissions})

    @route("GET", _REPO + "/collaborators/{username}/permission")
    def _permission(self, request, name):
        self._writer(request, refusal="Must have push access to view collaborator permission.")
        return Reply(200, {"permission": (self.people[name] or "read") if name in self.people else "none"})

    @route("GET", _REPO + "/collaborators")
    def _collaborators(self, request):
        def render(name):
            level = self.people[name]
            permissions = {"pull": True, "push": level != "read", "admin": level == "admin"}
            return {"login": name, "permissions": permissions}

        self._writer(request)
        levels = {"push": ("write", "admin"), "pull": ("read", "write", "admin")}
        wanted = levels[request.query.get("permission", "pull")]
        return self._listed(request, [name for name, level in self.people.items() if level in wanted], render)

    def _milestones(self):
        titles = dict.fromkeys(issue.milestone for issue in self.issues.values() if issue.milestone)
        return {title: {"title": title, "number": number} for number, title in enumerate(titles, 1)}

    @route("GET", _REPO + "/milestones")
    def _list_milestones(self, request):
        return self._listed(request, list(self._milestones().values()), dict)

    def _issue_json(self, issue):
        return {
            "number": issue.number,
            "title": issue.title,
            "body": issue.text or None,
            "user": _user(issue.by),
            "html_url": self._page_of(issue),
            "created_at": issue.at,
            "updated_at": [issue, *issue.entries][-1].at,
            "state": "open" if issue.state == "open" else "closed",
            "labels": [{"name": name} for name in issue.labels],
            "milestone": self._milestones().get(issue.milestone),
            **({"pull_request": {}} if issue.branch else {}),
            "issue_dependencies_summary": {"total_blocked_by": len(issue.blocked_by)},
        }

    @route("GET", _REPO + "/issues/{issue_number}/dependencies/blocked_by")
    def _list_blockers(self, request, number):
        """Each is given by its page, which may be in another repository."""

        def render(url):
            return {**self._issue_json(self.thread(url.rpartition("/")[2], False)), "html_url": url}

        return self._listed(request, self.thread(number, False).blocked_by, render)

    @route("GET", _REPO + "/issues")
    def _list_issues(self, request):
        labels = set(filter(None, request.query.get("labels", "").lower().split(",")))
        wanted = request.query.get("milestone")
        titles = {str(each["number"]): title for title, each in self._milestones().items()}
        if wanted and wanted not in titles:
            raise _invalid("milestone is invalid")
        found = [
            each
            for _, each in sorted((self.issues | self.requests_to_merge).items(), reverse=True)
            if each.state == request.query.get("state", "open")
            and labels <= {name.lower() for name in each.labels}
            and (not wanted or each.milestone == titles[wanted])
        ]
        return self._listed(request, found, self._issue_json)

    @route("GET", _REPO + "/issues/{issue_number}")
    def _get_issue(self, request, number):
        return Reply(200, self._issue_json(self.thread(number, False)))

    def _comment_json(self, entry):
        return {
            "id": entry.id,
            "user": _user(entry.by),
            "body": entry.text,
            "created_at": entry.at,
            "updated_at": entry.at,
            **entry.more,
        }

    @route("GET", _REPO + "/issues/{issue_number}/comments")
    def _list_comments(self, request, number):
        return self._listed(request, self.thread(number, False).of_kind("comment"), self._comment_json)

    @route("POST", _REPO + "/issues/{issue_number}/comments")
    def _create_comment(self, request, number):
        return Reply(
            201, self._comment_json(self.comment(number, self._text(request), by=self._caller(request)))
        )

    @route("PATCH", _REPO + "/issues/comments/{comment_id}")
    def _edit_comment(self, request, id):
        threads = (self.issues | self.requests_to_merge).values()
        (entry,) = (entry for thread in threads for entry in thread.entries if entry.id == int(id))
        self._writer(request, or_author=entry.by)  # Who may write may edit anybody's comment.
        entry.text = self._text(request)
        return Reply(200, self._comment_json(entry))

    def _pull_summary(self, pull):
        return {
            "number": pull.number,
            "node_id": f"PR_{pull.number}",
            "html_url": self._page_of(pull),
            "title": pull.title,
            "body": pull.text or None,
            "draft": pull.draft,
            "state": "open" if pull.state == "open" else "closed",
            "merged_at": pull.merged_at,
            "head": {
                "ref": pull.branch,
                "sha": self.head_of(pull),
                "repo": {"id": 2 if pull.from_fork else 1, "full_name": pull.from_fork or self.name},
            },
            "base": {"ref": pull.base, "repo": {"id": 1, "full_name": self.name}},
        }

    def _pull_json(self, pull):
        return {**self._pull_summary(pull), "mergeable": not self.conflicts(pull)}

    @route("GET", _REPO + "/pulls")
    def _list_pulls(self, request):
        wants_open = request.query.get("state", "open") == "open"
        found = [
            pull
            for pull in reversed(self.requests_to_merge.values())
            if (pull.state == "open") == wants_open
            and request.query["head"] == f"{(pull.from_fork or self.name).partition('/')[0]}:{pull.branch}"
        ]
        return self._listed(request, found, self._pull_summary)

    @route("POST", _REPO + "/pulls")
    def _create_pull(self, request):
        fields = request.json
        owner, _, branch = fields["head"].rpartition(":")
        by, fork = self._writer(request, or_author=owner), self.fork_name if owner == "robot" else None
        if by == ACTIONS and not self.actions_may_open_pulls:
            raise Refuse(403, "GitHub Actions is not permitted to create or approve pull requests.")
        if fork and fields.get("maintainer_can_modify", True) and not self.grants_fork_access:
            raise _invalid("fork_collab Fork collab can't be granted by someone without permission")
        base, draft = fields["base"], fields.get("draft", False)
        if (branch, fork) == (base, None):
            raise _invalid(f"No commits between {base} and {branch}")
        for side, commit in (("head", self.head(branch, fork)), ("base", self.head(base))):
            if not commit:
                raise Refuse(422, "Validation Failed", errors=[{"field": side, "code": "invalid"}])
        if self.has_open_pull(branch, base, fork):
            raise _invalid(f"A pull request already exists for {branch}.")
        if len(fields["title"]) > 256:
            raise _invalid("title is too long (maximum is 256 characters)")
        if draft and not self.has_drafts:
            raise Refuse(422, _NO_DRAFTS)
        pull = self.open_pull(
            by, branch, base, fields["title"], self._text(request), draft=draft, from_fork=fork
        )
        return Reply(201, {**self._pull_summary(pull), "mergeable": None})

    @route("GET", _REPO + "/pulls/{pull_number}")
    def _get_pull(self, request, number):
        return Reply(200, self._pull_json(self.thread(number, True)))

    @route("PATCH", _REPO + "/pulls/{pull_number}")
    def _edit_pull(self, request, number):
        pull = self.thread(number, True)
        self._writer(request, or_author=pull.by)
        if "base" in request.json and pull.number in self.stacked:
            raise _invalid("Cannot change the base branch because the pull request is part of a stack.")
        if "base" in request.json and not self.head(request.json["base"]):
            raise _invalid("Proposed base branch was not found")
        pull.text, pull.base = self._text(request) or pull.text, request.json.get("base", pull.base)
        return Reply(200, self._pull_json(pull))

    @route("GET", _REPO + "/pulls/{pull_number}/reviews")
    def _list_reviews(self, request, number):
        def render(entry):
            submitted = {} if entry.more["state"] == "PENDING" else {"submitted_at": entry.at}
            return {"id": entry.id, "user": _user(entry.by), "body": entry.text, **entry.more, **submitted}

        return self._listed(request, self.thread(number, True).of_kind("review"), render)

    @route("GET", _REPO + "/pulls/{pull_number}/comments")
    def _list_inline(self, request, number):
        return self._listed(request, self.thread(number, True).of_kind("inline"), self._comment_json)

    @route("GET", _REPO + "/commits/{ref}/status")
    def _statuses(self, request, commit):
        def render(run):
            state = {"passed": "success", "failed": "failure", "pending": "pending"}[run.state]
            return {"id": run.id, "context": run.name, "state": state, "description": run.text}

        latest = {run.name: run for run in self.runs if run.commit == commit and "app" not in run.more}
        page = self._listed(request, list(latest.values()), render)
        return Reply(200, {"statuses": page.body, "total_count": len(latest)}, page.headers)

    @route("GET", _REPO + "/commits/{ref}/check-runs")
    def _check_runs(self, request, commit):
        def render(run):
            in_actions = run.more["app"] == "github-actions"
            return {
                "id": run.id,
                "name": run.name,
                "conclusion": run.state,
                "app": {"slug": run.more["app"]},
                "status": "completed" if run.state else "in_progress",
                "output": {"summary": None if in_actions else run.text},
            }

        if not self.reads_checks:
            raise Refuse(403, "Resource not accessible by personal access token")
        runs = [run for run in self.runs if run.commit == commit and "app" in run.more]
        page = self._listed(request, runs, render)
        return Reply(200, {"check_runs": page.body, "total_count": len(runs)}, page.headers)

    @route("GET", _REPO + "/actions/runs")
    def _workflow_runs(self, request):
        """Each has one job, with the same id."""
        wanted = (request.query["head_sha"], "github-actions")
        runs = [{"id": run.id} for run in self.runs if (run.commit, run.more.get("app")) == wanted]
        return Reply(200, {"workflow_runs": runs, "total_count": len(runs)})

    @route("GET", _REPO + "/actions/runs/{run_id}/jobs")
    def _workflow_jobs(self, request, id):
        run = self._run(id)
        job = {"id": run.id, "name": run.name, "conclusion": run.state}
        return Reply(200, {"jobs": [job], "total_count": 1})

    @route("GET", _REPO + "/actions/jobs/{job_id}/logs")
    def _log(self, request, id):
        return Reply(302, headers={"location": f"{self.log_store or self.url}/logs/{id}"})

    def _run(self, id):
        return next(run for run in self.runs if run.id == int(id))

    def _graphql(self, request):
        import graphql

        def set_draft(draft):
            def change(info, input):
                if draft and not self.has_drafts:
                    raise graphql.GraphQLError(_NO_DRAFTS)
                self.thread(input["pullRequestId"].removeprefix("PR_"), True).draft = draft
                return {}

            return change

        root = {
            "viewer": {"login": self._caller(request)},
            "repository": {"issue": lambda info, number: _issue_node(self.thread(number, False))},
            "convertPullRequestToDraft": set_draft(True),
            "markPullRequestReadyForReview": set_draft(False),
        }
        query, variables = request.json["query"], request.json["variables"]
        result = graphql.graphql_sync(openapi.graphql_schema(), query, root, variable_values=variables)
        assert all(error.path for error in result.errors or ()), f"invalid GraphQL: {result.errors}"
        return Reply(200, result.formatted)


def _issue_node(issue):
    def actor(name):
        return {"__typename": "User", "login": name}

    def timeline(info, last, itemTypes):
        kinds = {
            "LABELED_EVENT": ("label", "LabeledEvent"),
            "RENAMED_TITLE_EVENT": ("rename", "RenamedTitleEvent"),
        }
        ((kind, typename),) = (kinds[each] for each in itemTypes)
        events = [
            {
                "__typename": typename,
                "actor": actor(each.by),
                "createdAt": each.at,
                "label": {"name": each.text},
            }
            for each in issue.of_kind(kind)
        ]
        return {"nodes": events[-last:]}

    edits = [{"editor": actor(each.by), "editedAt": each.at} for each in reversed(issue.of_kind("edit"))]
    return {
        "author": actor(issue.by),
        "createdAt": issue.at,
        "userContentEdits": {"nodes": edits},
        "timelineItems": timeline,
    }
