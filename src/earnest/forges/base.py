"""The rules that hold on every forge. A subclass only translates its forge's API."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from datetime import datetime
from typing import ClassVar

from msgspec.structs import replace

from earnest.core.issue import Comment, Issue
from earnest.core.issue_parser import parse_issue, states_criteria
from earnest.core.pull_body import with_template
from earnest.errors import EarnestError
from earnest.forges.address import Address
from earnest.forges.download import download
from earnest.forges.forge import (
    Access,
    Ci,
    CiFailure,
    Discussion,
    Feedback,
    ForgeKind,
    IsNew,
    OwnComment,
    Pull,
    Reference,
)
from earnest.forges.http import Api
from earnest.forges.markers import fitted, is_marked, marker
from earnest.forges.records import (
    NOBODY,
    CiJob,
    CommentRecord,
    IssueHistory,
    IssueRecord,
    OpenPull,
    Person,
    same_name,
)
from earnest.system.public_text import publishable
from earnest.text.html_comments import without_comments
from earnest.text.terminal import printable

_LOG_CHARACTERS = 8000


class HostedForge(ABC):
    """The base class of every `Forge`. Everything that it posts goes through `publishable`."""

    TEXT_LIMIT: ClassVar[int] = 1_000_000

    def __init__(self, address: Address, api: Api) -> None:
        self._address = address
        self._api = api
        self._login: str | None = None

    @property
    def kind(self) -> ForgeKind:
        return self._address.kind

    def number_of(self, reference: Reference) -> int:
        return self._address.number_of(reference)

    async def access(self) -> Access:
        may_push = await self._may_push()
        return Access(self._address.source, await self._account(), may_push)

    async def may_push(self) -> bool | None:
        return await self._may_push()

    async def require_pull_access(self) -> None:
        return None

    async def issue(self, number: int) -> Issue:
        ticket = await self._ticket(number)
        name = f"#{number} of {self._address.project}"
        if not ticket:
            raise _refused(
                f"There is no issue {name}.",
                "Check the number, and that the token may see it. "
                "For an issue of the repository that this is a fork of, give its URL.",
            )
        if ticket.number != number:
            raise _refused(f"Issue {name} has moved to {ticket.url}.", "Run Earnest in that repository.")
        if ticket.is_pull:
            raise _refused(f"{name} is a pull request, not an issue.", "Give the number of an issue.")
        if not ticket.is_open:
            raise _refused(f"Issue {name} is closed.", "Reopen it to have it worked on.")
        comments = await self._comments(number, on_pull=False)
        notes = await self._trusted(comments, also=ticket.author)
        # `notes` includes the issue author's comments, but only people with write access may add criteria.
        by_writers = await self._trusted([note for note in notes if states_criteria(note.text)])
        issue = parse_issue(
            str(number),
            ticket.text,
            ticket.title,
            url=ticket.url,
            labels=ticket.labels,
            comments=[Comment(note.author.login, note.text) for note in notes],
            by_writers=[Comment(note.author.login, note.text) for note in by_writers],
        )
        depends_on = dict.fromkeys((*issue.depends_on, *map(str, await self._blockers(ticket))))
        return replace(issue, depends_on=tuple(depends_on), uploads=await self._uploads(ticket, comments))

    async def attachment(self, issue: Issue, link: str, limit: int) -> bytes:
        return await download(self._api.client, self._address, link, issue.url or "", limit)

    async def issue_is_open(self, number: int) -> bool:
        if ticket := await self._ticket(number):
            return ticket.is_open
        await self._may_push()  # Raises if the token cannot see the repository at all.
        return False

    async def find_issues(self, label: str | None = None, milestone: str | None = None) -> list[int]:
        # Forges split a label at commas, and Gitea ignores a filter that names nothing it knows.
        tickets = await self._open_tickets(None if label and "," in label else label, milestone)
        numbers = {
            ticket.number
            for ticket in tickets
            if not ticket.is_pull
            and (label is None or any(same_name(label, each) for each in ticket.labels))
            and (milestone is None or same_name(milestone, ticket.milestone))
        }
        return sorted(numbers)

    async def approved_by_label(self, issue: Issue, label: str) -> Issue | None:
        if not any(same_name(label, each) for each in issue.labels):
            return None
        history = await self._history(int(issue.id))
        labelled, author = history.labelling(label), history.opened.by
        people = {labelled.by, *(edit.by for edit in history.edited if edit.at > labelled.at)}
        writers = await self._writers_among(people | {author})
        if not people <= writers:
            return None
        if author in writers:
            return issue
        notes = await self._comments(int(issue.id), on_pull=False)
        seen = {note.text for note in notes if note.at <= labelled.at}
        kept = (each for each in issue.comments if each.author != author.login or each.text in seen)
        ticket = await self._ticket(int(issue.id)) if issue.uploads else None
        uploads = await self._uploads(ticket, notes, authors_until=labelled.at) if ticket else ()
        return replace(issue, comments=tuple(kept), uploads=uploads)

    async def has_commented_since_label(self, number: int, key: str, label: str) -> bool:
        own = await self._own_comment(number, key, on_pull=False)
        return own is not None and own.at >= (await self._history(number)).labelling(label).at

    async def upsert_comment(self, number: int, key: str, body: str, on_pull: bool = False) -> OwnComment:
        text = f"{marker(key)}\n\n{fitted(publishable(body), self.TEXT_LIMIT - len(marker(key)) - 2)}".strip()
        if own := await self._own_comment(number, key, on_pull):
            if own.text.strip() != text:
                await self._edit_comment(number, own.id, text, on_pull)
            return OwnComment(str(own.id), text)
        try:
            return OwnComment(str(await self._add_comment(number, text, on_pull)), text)
        except EarnestError as error:
            if error.resets_at or not (own := await self._own_comment(number, key, on_pull)):
                raise
            return OwnComment(str(own.id), text)

    async def discussion(self, number: int, own: str | None, is_new: IsNew) -> Discussion:
        notes = {str(note.id): note for note in await self._comments(number, on_pull=False)}
        ours = notes.pop(own, None) if own else None
        new = [note for id, note in notes.items() if is_new(id, Comment(note.author.login, note.text))]
        comments = {str(note.id): Comment(note.author.login, note.text) for note in await self._trusted(new)}
        return Discussion(comments, ours.text if ours else None)

    async def withdraw_pull(self, branch: str, body: str, base: str | None = None) -> Pull | None:
        found = await self._open_pull(branch)
        return await self._revise(found, self._pull_body(body, "", found.body), base, True) if found else None

    async def ensure_pull(
        self,
        branch: str,
        base: str,
        title: str,
        body: str,
        draft: bool,
        keep_base: bool = False,
        template: str = "",
        is_new: bool = False,
    ) -> Pull:
        if not (found := None if is_new else await self._open_pull(branch)):
            try:
                return await self._create_pull(
                    branch, base, publishable(title), self._pull_body(body, template), draft
                )
            except EarnestError as error:
                found = await self._opened_despite(error, branch)
        body = self._pull_body(body, template, found.body)
        return await self._revise(found, body, None if keep_base else base, draft)

    def _pull_body(self, report: str, template: str, earlier: str = "") -> str:
        return fitted(with_template(publishable(report), publishable(template), earlier), self.TEXT_LIMIT)

    async def _revise(self, found: OpenPull, body: str, base: str | None, draft: bool) -> Pull:
        """Updates a pull request.

        Draft is set first and ready last, so a failure never leaves a false "ready".
        """
        pull, base = found.pull, base or found.pull.base
        if draft and not pull.draft:
            pull = await self._set_draft(found, True)
        if (found.body.strip(), pull.base) != (body, base):
            # GitHub refuses any `base` for a pull request in one of its stacks, even the present one.
            pull = await self._update_pull(pull.number, body, base if base != pull.base else None)
        return await self._set_draft(found, False) if pull.draft and not draft else pull

    async def ci(self, commit: str) -> Ci:
        jobs = await self._jobs(commit)
        failures = [
            CiFailure(job.id, job.name, await self._log_end(job)) for job in jobs if job.state == "failed"
        ]
        pending = tuple(job.name for job in jobs if job.state == "pending")
        if failures:
            return Ci("failed", tuple(failures), pending)
        return Ci("pending" if pending else "passed" if jobs else "none", pending=pending)

    async def feedback(self, pull_number: int) -> list[Feedback]:
        notes = [*await self._comments(pull_number, on_pull=True), *await self._reviews(pull_number)]
        return [
            Feedback(f"{note.kind}-{note.id}", note.author.login, text, note.path, note.line)
            for note in await self._trusted(sorted(notes, key=lambda note: note.at))
            if (text := without_comments(note.text).strip())
        ]

    async def _opened_despite(self, error: EarnestError, branch: str) -> OpenPull:
        """Finds the pull request after an error: the forge or another process may have opened it."""
        failure = EarnestError(
            f"The pull request for {branch} could not be opened. {error.cause}",
            f"{error.fix} The branch is pushed; running again only opens the pull request.".strip(),
            kind="pr_creation",
            resets_at=error.resets_at,
        )
        try:
            found = None if error.resets_at else await self._open_pull(branch)
        except EarnestError:
            raise failure from error
        if not found:
            raise failure from error
        return found

    async def _trusted(self, notes: list[CommentRecord], also: Person = NOBODY) -> list[CommentRecord]:
        by_people = [note for note in notes if note.text.strip() and not is_marked(note.text)]
        trusted = await self._writers_among({note.author for note in by_people} - {also})
        trusted |= set() if _is_nobody(also) else {also}
        return [note for note in by_people if note.author in trusted]

    async def _uploads(
        self, ticket: IssueRecord, comments: list[CommentRecord], authors_until: datetime | None = None
    ) -> tuple[tuple[str, str], ...]:
        """The uploads of people with write access, and those of the issue's author up to `authors_until`."""
        posts: list[IssueRecord | CommentRecord] = [ticket, *comments]
        writers = await self._writers_among({post.author for post in posts if post.uploads} - {ticket.author})
        return tuple(
            (upload.name, upload.link)
            for post in posts
            for upload in post.uploads
            if post.author in writers
            or (post.author == ticket.author and upload.at <= (authors_until or upload.at))
        )

    async def _writers_among(self, people: Iterable[Person]) -> set[Person]:
        """The people with write access. Not cached, so that a daemon notices when access is taken away."""
        named = {person for person in people if not _is_nobody(person)}
        return await self._writers(named) if named else set()

    async def _own_comment(self, number: int, key: str, on_pull: bool) -> CommentRecord | None:
        marked = [note for note in await self._comments(number, on_pull) if is_marked(note.text, key)]
        if not marked:
            return None
        if login := await self._account():
            return next((note for note in marked if same_name(note.author.login, login)), None)
        # The token cannot look up its own account, so accept a marked comment by anyone with write access.
        writers = await self._writers_among({note.author for note in marked})
        return next((note for note in marked if note.author in writers), None)

    async def _account(self) -> str | None:
        self._login = self._login or await self._whoami()
        return self._login

    async def _log_end(self, job: CiJob) -> str:
        log = self._tidy_log(await self._api.tail(job.log_url)) if job.log_url else ""
        return printable(log or job.summary).strip()[-_LOG_CHARACTERS:]

    async def _blockers(self, ticket: IssueRecord) -> list[int]:
        """The issues of this project that block this one, by the forge's own dependency links."""
        return []

    def _tidy_log(self, log: str) -> str:
        return log

    @abstractmethod
    async def pull(self, number: int) -> Pull: ...

    @abstractmethod
    async def _whoami(self) -> str | None: ...

    @abstractmethod
    async def _may_push(self) -> bool | None: ...

    @abstractmethod
    async def _writers(self, people: set[Person]) -> set[Person]: ...

    @abstractmethod
    async def _ticket(self, number: int) -> IssueRecord | None: ...

    @abstractmethod
    async def _open_tickets(self, label: str | None, milestone: str | None) -> list[IssueRecord]: ...

    @abstractmethod
    async def _history(self, number: int) -> IssueHistory: ...

    @abstractmethod
    async def _comments(self, number: int, on_pull: bool) -> list[CommentRecord]: ...

    @abstractmethod
    async def _add_comment(self, number: int, text: str, on_pull: bool) -> int:
        """Adds a comment, and returns its id."""

    @abstractmethod
    async def _edit_comment(self, number: int, id: int, text: str, on_pull: bool) -> None: ...

    @abstractmethod
    async def _reviews(self, number: int) -> list[CommentRecord]:
        """Published reviews that ask for something, and inline comments, unless `_comments` has them."""

    @abstractmethod
    async def _open_pull(self, branch: str) -> OpenPull | None:
        """The branch's open pull request. Only one from the project that Earnest pushes to counts."""

    @abstractmethod
    async def _create_pull(self, branch: str, base: str, title: str, body: str, draft: bool) -> Pull: ...

    @abstractmethod
    async def _update_pull(self, number: int, body: str, base: str | None) -> Pull: ...

    @abstractmethod
    async def _set_draft(self, found: OpenPull, draft: bool) -> Pull: ...

    @abstractmethod
    async def _jobs(self, commit: str) -> list[CiJob]:
        """The latest run of each CI job on the commit."""


def _is_nobody(person: Person) -> bool:
    return same_name(person.login, NOBODY.login)


def _refused(cause: str, fix: str) -> EarnestError:
    return EarnestError(cause, fix, kind="forge")
