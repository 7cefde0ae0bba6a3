"""A stateful double of GitLab's REST API v4, written from its documentation."""

import re
from urllib.parse import parse_qs, unquote

from tests.support.forges.double import USER_IDS, Double, Refuse
from tests.support.forges.site import Reply

_LEVELS = {"admin": 40, "write": 30, "read": 20}
_SYSTEM_NOTES = {"edit": "changed the description", "rename": "changed title from **a** to **b**"}
_PAGING = ("page", "per_page")
_PROJECT = "/projects/([^/]+)"
_NOTES = _PROJECT + r"/(issues|merge_requests)/(\d+)/notes"
_ROUTES = []


def route(method, pattern, *attributes):
    """The attributes are the documented ones that the double knows; any other is a complaint."""

    def register(handler):
        _ROUTES.append((method, re.compile("/api/v4" + pattern), set(attributes), handler))
        return handler

    return register


def _user(name):
    return {"id": USER_IDS[name], "username": name, "name": name.title(), "state": "active"}


def _is_draft(title):
    return bool(re.match(r"(?i)draft:|\[draft\]|\(draft\)", title))


class GitLabSite(Double):
    kind = "gitlab"
    name = "acme/web/shop"

    def __init__(self, folder):
        super().__init__(folder)
        self.uploads = {}
        self.unseen_for = 0
        """For how many tries to open a merge request the API has not yet seen the push."""

    def upload(self, name, content):
        """Gives the link that GitLab would put in the text."""
        secret = f"{next(self._ids):032x}"
        self.uploads[secret, name] = content
        return f"/uploads/{secret}/{name}"

    def review(self, number, text, *, by="writer", approve=False, path=None, line=1):
        pull = self.requests_to_merge[number]
        if path:
            position = {"position_type": "text", "new_path": path, "new_line": line, "old_line": None}
            self.add(pull, "inline", by, text, type="DiffNote", position=position, resolved=False)
        elif not approve:
            self.add(pull, "review", by, text)
        self.add(
            pull, "review", by, "approved this merge request" if approve else "requested changes", system=True
        )

    def _next_number(self, on_pull):
        return len(self.requests_to_merge if on_pull else self.issues) + 1

    def _page_of(self, thread):
        return f"{self.url}/{self.name}/-/{'merge_requests' if thread.branch else 'issues'}/{thread.number}"

    def _route(self, request):
        self._caller(request)
        for method, pattern, attributes, handler in _ROUTES:
            if method == request.method and (found := pattern.fullmatch(request.path)):
                unknown = {*request.query, *(request.json or ())} - attributes
                assert not unknown, f"unknown attributes {unknown}"
                project, *values = [unquote(value) for value in found.groups()] or [self.name]
                if project not in (self.name, self.fork_name):
                    raise Refuse(404, "404 Project Not Found")
                request.fork = project if project == self.fork_name else None
                return handler(self, request, *values)
        raise AssertionError("the double has no such route")

    def _listed(self, request, items, render):
        return self._page(request, items, render, default_size=20)

    def _text(self, request, field):
        text = request.json[field]
        if len(text) > 1_000_000:
            raise Refuse(400, {field: ["is too long"]})
        assert not re.search(r"(?m)^/(close|merge|approve|label|assign)\b", text), (
            "this would run a quick action"
        )
        return text.rstrip()

    def _people_of(self, request):
        return {"robot": "admin"} if request.fork else self.people

    def _developer(self, request):
        if _LEVELS.get(self._people_of(request).get(self._caller(request)), 0) < 30:
            raise Refuse(403, "403 Forbidden")
        return self._caller(request)

    @route("GET", "/user")
    def _me(self, request):
        return Reply(200, _user(self._caller(request)))

    @route("GET", _PROJECT + r"/uploads/(\w+)/([^/]+)")
    def _upload(self, request, secret, name):
        if (secret, name) not in self.uploads:
            raise Refuse(404, "404 Not found")
        return Reply(200, self.uploads[secret, name])

    @route("GET", _PROJECT)
    def _project(self, request):
        project = {"id": 1, "path_with_namespace": self.name, "default_branch": "main"}
        fork = {"id": 2, "path_with_namespace": request.fork, "forked_from_project": project}
        return Reply(200, fork if request.fork else project)

    @route("GET", _PROJECT + "/members/all", "user_ids[]", *_PAGING)
    def _members(self, request):
        wanted = parse_qs(request.target.partition("?")[2])["user_ids[]"]
        members = [
            {**_user(name), "access_level": _LEVELS[permission]}
            for name, permission in self._people_of(request).items()
            if permission and str(USER_IDS[name]) in wanted
        ]
        return self._listed(request, members, dict)

    def _thread_json(self, thread):
        return {
            "id": 500 + thread.number,
            "iid": thread.number,
            "project_id": 1,
            "web_url": self._page_of(thread),
            "title": thread.title,
            "description": thread.text or None,
            "labels": thread.labels,
            "author": _user(thread.by),
            "created_at": thread.at,
            "state": "opened" if thread.state == "open" else thread.state,
            "milestone": thread.milestone and {"title": thread.milestone},
        }

    def _in_state(self, request, threads):
        wanted = request.query.get("state", "all").replace("opened", "open")
        return [each for each in reversed(threads.values()) if wanted in ("all", each.state)]

    @route("GET", _PROJECT + "/issues", "state", "labels", "milestone", *_PAGING)
    def _list_issues(self, request):
        labels = set(filter(None, request.query.get("labels", "").split(",")))
        found = [
            issue
            for issue in self._in_state(request, {} if request.fork else self.issues)
            if labels <= set(issue.labels) and request.query.get("milestone") in (None, issue.milestone)
        ]
        return self._listed(request, found, self._thread_json)

    @route("GET", _PROJECT + r"/issues/(\d+)")
    def _get_issue(self, request, number):
        if request.fork:
            raise Refuse(404, "404 Not found")
        return Reply(200, self._thread_json(self.thread(number, False)))

    @route("GET", _PROJECT + r"/issues/(\d+)/resource_label_events", *_PAGING)
    def _label_events(self, request, number):
        def render(entry):
            action = "add" if entry.kind == "label" else "remove"
            return {
                "user": _user(entry.by),
                "created_at": entry.at,
                "label": {"name": entry.text},
                "action": action,
            }

        return self._listed(request, self.thread(number, False).of_kind("label", "unlabel"), render)

    def _note_json(self, entry):
        return {
            "id": entry.id,
            "author": _user(entry.by),
            "created_at": entry.at,
            "updated_at": entry.at,
            "type": None,
            "internal": False,
            "body": _SYSTEM_NOTES.get(entry.kind, entry.text),
            "system": entry.kind in _SYSTEM_NOTES,
            **entry.more,
        }

    @route("GET", _NOTES, "sort", "order_by", *_PAGING)
    def _list_notes(self, request, where, number):
        notes = self.thread(number, where != "issues").of_kind("comment", "review", "inline", *_SYSTEM_NOTES)
        return self._listed(
            request, notes if request.query.get("sort") == "asc" else notes[::-1], self._note_json
        )

    @route("POST", _NOTES, "body")
    def _create_note(self, request, where, number):
        text, by = self._text(request, "body"), self._caller(request)
        return Reply(201, self._note_json(self.comment(number, text, by=by, on_pull=where != "issues")))

    @route("PUT", _NOTES + r"/(\d+)", "body")
    def _edit_note(self, request, where, number, id):
        (entry,) = (each for each in self.thread(number, where != "issues").entries if each.id == int(id))
        if entry.by != self._caller(request):
            raise Refuse(403, "403 Forbidden")
        entry.text = self._text(request, "body")
        return Reply(200, self._note_json(entry))

    def _request_json(self, pull):
        return {
            **self._thread_json(pull),
            "source_branch": pull.branch,
            "target_branch": pull.base,
            "sha": self.head_of(pull),
            "source_project_id": {None: 1, self.fork_name or "": 2}.get(pull.from_fork or None, 3),
            "target_project_id": 1,
            "draft": pull.draft,
            "merged_at": pull.merged_at,
            "has_conflicts": self.conflicts(pull),
        }

    @route("GET", _PROJECT + "/merge_requests", "state", "source_branch", *_PAGING)
    def _list_requests(self, request):
        pulls = self._in_state(request, self.requests_to_merge)
        found = [pull for pull in pulls if request.query.get("source_branch") in (None, pull.branch)]
        return self._listed(request, found, self._request_json)

    @route(
        "POST",
        _PROJECT + "/merge_requests",
        "source_branch",
        "target_branch",
        "target_project_id",
        "title",
        "description",
    )
    def _create_request(self, request):
        assert request.json.get("target_project_id") == (1 if request.fork else None), "the wrong target"
        by, title = self._developer(request), request.json["title"]
        branch, base = request.json["source_branch"], request.json["target_branch"]
        self.unseen_for -= 1
        if self.unseen_for >= 0 or not self.head(branch, request.fork):
            raise Refuse(400, {"source_branch": ["does not exist"]})
        if not self.head(base):
            raise Refuse(400, {"target_branch": ["does not exist"]})
        if self.has_open_pull(branch, base, request.fork):
            raise Refuse(409, ["Another open merge request already exists for this source branch"])
        if len(title) > 255:
            raise Refuse(400, {"title": ["is too long (maximum is 255 characters)"]})
        pull = self.open_pull(
            by,
            branch,
            base,
            title,
            self._text(request, "description"),
            draft=_is_draft(title),
            from_fork=request.fork,
        )
        return Reply(201, self._request_json(pull))

    @route("GET", _PROJECT + r"/merge_requests/(\d+)")
    def _get_request(self, request, number):
        return Reply(200, self._request_json(self.thread(number, True)))

    @route("PUT", _PROJECT + r"/merge_requests/(\d+)", "target_branch", "title", "description")
    def _edit_request(self, request, number):
        pull = self.thread(number, True)
        if pull.by != self._caller(request):
            self._developer(request)
        pull.title, pull.base = (
            request.json.get("title", pull.title),
            request.json.get("target_branch", pull.base),
        )
        pull.draft = _is_draft(pull.title)
        if "description" in request.json:
            pull.text = self._text(request, "description")
        return Reply(200, self._request_json(pull))

    @route("GET", _PROJECT + r"/repository/commits/(\w+)/statuses", *_PAGING)
    def _statuses(self, request, commit):
        def render(run):
            status = {"passed": "success", "pending": "running"}.get(run.state, run.state)
            return {"id": run.id, "name": run.name, "status": status, "allow_failure": False, **run.more}

        # Where there is a fork, its branches' pipelines run there.
        runs = self.runs if request.fork == self.fork_name else []
        latest = {run.name: run for run in runs if run.commit == commit}
        return self._listed(request, list(latest.values()), render)

    @route("GET", _PROJECT + r"/jobs/(\d+)/trace")
    def _trace(self, request, id):
        run = next(run for run in self.runs if run.id == int(id))
        if "description" in run.more:  # Posted from outside, and not a job.
            raise Refuse(404, "404 Not found")
        return Reply(200, run.text.encode())
