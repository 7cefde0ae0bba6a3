"""Fetches an issue's images and uploaded files for an agent call, and notes what the agent does not get."""

from dataclasses import dataclass, replace
from pathlib import Path

import anyio

from earnest.agents.catalog import CATALOG
from earnest.core.attachments import Link, links_in, suffix_of
from earnest.core.branch_names import slug
from earnest.core.events import Unseen
from earnest.core.record import digest
from earnest.core.state import State
from earnest.engine.agent_call import AgentCall
from earnest.engine.steps.context import StepContext
from earnest.errors import EarnestError
from earnest.system.files import write_atomically
from earnest.system.redaction import redact
from earnest.text.encoding import decode_text
from earnest.text.html_comments import without_comments
from earnest.text.terminal import printable

MAX_FILES = 20
MAX_BYTES = 10_000_000
MAX_SECONDS = 30
MAX_QUOTED = 20_000
"""Characters of a text file that an agent gets in its prompt, if it cannot open files."""


@dataclass(frozen=True)
class Attachment:
    """An image or file of the issue: where it is on disk, or why it is not."""

    name: str
    path: Path | None = None
    problem: str = ""

    @property
    def quotable(self) -> str:
        """Its text, if that fits in a prompt."""
        is_text = self.path and self.path.suffix == ".txt" and self.path.stat().st_size <= 4 * MAX_QUOTED
        text = self.path.read_text(encoding="utf-8") if self.path and is_text else ""
        return text if len(text) <= MAX_QUOTED else ""


async def fetch_attachments(context: StepContext) -> list[Attachment]:
    """Fetches the attachments. They are cached until the worktree is removed; failures are not cached."""
    links = _links_of(context.state)
    fetched = {link: Attachment(link.name, problem=f"it did not arrive in {MAX_SECONDS} s") for link in links}

    async def fetch(link: Link) -> None:
        try:
            fetched[link] = Attachment(link.name, await _fetched(context, link))
        except EarnestError as error:
            # Other errors may name this machine's files, and the reason goes into the pull request.
            fetched[link] = Attachment(
                link.name, problem="it could not be fetched" if error.fix else error.cause
            )

    with anyio.move_on_after(MAX_SECONDS):
        async with anyio.create_task_group() as tasks:
            for link in links[:MAX_FILES]:
                tasks.start_soon(fetch, link)
    more = len(links) - MAX_FILES
    rest = [Attachment(f"{more} more", problem=f"only the first {MAX_FILES} are fetched")] if more > 0 else []
    return [*(fetched[link] for link in links[:MAX_FILES]), *rest]


def with_attachments(call: AgentCall, attachments: list[Attachment]) -> AgentCall:
    files = [each.path for each in attachments if each.path]
    folder = {"EARNEST_ATTACHMENTS": str(files[0].parent)} if files else {}
    facts = {**call.facts, "attachments": attachments}
    return replace(call, facts=facts, variables={**call.variables, **folder})


def unseen(context: StepContext, attachments: list[Attachment], executor: str) -> tuple[Unseen, ...]:
    opens_files = any(
        CATALOG[each.harness].opens_files for each in context.run.roster.executors if each.id == executor
    )
    return tuple(
        Unseen(each.name, each.problem or "it cannot open files")
        for each in attachments
        if each.problem or not (opens_files or each.quotable)
    )


def _links_of(state: State) -> list[Link]:
    issue = state.job.issue
    said = [without_comments(comment.text) for comment in issue.comments]
    said += [answer.text for answer in state.conversation.answers]
    said += [request.criterion.text for request in state.conversation.requests]
    linked = links_in([issue.body, *said])
    # Gitea lists an upload beside the text even if the text links to it.
    files = {link.target.rpartition("/")[2] for link in linked}
    return linked + [Link(url, name) for name, url in issue.uploads if url.rpartition("/")[2] not in files]


async def _fetched(context: StepContext, link: Link) -> Path:
    # Outside the tree, so that none is committed. The sandbox lets agents read there, and not write.
    folder = context.worktree.git_dir / "attachments"
    stem = f"{slug(link.name.rsplit('.', 1)[0])}-{digest(ascii(link.target))[:8]}".lstrip("-")
    if context.state.job.issue.is_tracked and (known := next(folder.glob(f"{stem}.*"), None)):
        return known
    content = await context.tracker.attachment(context.state.job.issue, link.target, MAX_BYTES)
    suffix = suffix_of(content)
    if suffix is None:
        try:
            content, suffix = redact(printable(decode_text(content, link.name))).encode(), "txt"
        except EarnestError as error:
            raise EarnestError("it is not an image, a PDF or Unicode text") from error
    write_atomically(folder / f"{stem}.{suffix}", content, durable=False)
    return folder / f"{stem}.{suffix}"
