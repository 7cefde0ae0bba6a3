"""Reads a project's conventions for contributions from a commit of its base."""

import re

from earnest.core.commit_style import CommitStyle, style_of
from earnest.forges.forge import ForgeKind
from earnest.git.repository import Repository

_SUBJECTS = 50
_NAME = r"pull_request_template(\.md|\.txt|/default\.md)?"
_TEMPLATES: dict[ForgeKind, tuple[str, ...]] = {
    "github": (rf"\.github/{_NAME}", _NAME, f"docs/{_NAME}"),
    "gitea": (_NAME, rf"\.forgejo/{_NAME}", rf"\.gitea/{_NAME}", rf"\.github/{_NAME}", f"docs/{_NAME}"),
    "gitlab": (r"\.gitlab/merge_request_templates/default\.md",),
}
"""Where each forge looks for the template that it offers by default. The first that exists counts."""


async def commit_style(repository: Repository, commit: str) -> CommitStyle:
    subjects = await repository.git.cached(
        "log", "--no-merges", "--no-show-signature", f"-{_SUBJECTS}", "--format=%s", commit, "--"
    )
    return style_of(subjects.text.splitlines())


async def pull_template(repository: Repository, commit: str, kind: ForgeKind) -> str:
    """The project's pull request template, or "" if it has none."""
    files = (await repository.git.run("ls-tree", "-r", "--name-only", "-z", commit)).paths
    named = [path for path in files if "_request_template" in path.lower()]
    found = (path for place in _TEMPLATES[kind] for path in named if re.fullmatch(place, path.lower()))
    return await repository.file_at(commit, path) if (path := next(found, None)) else ""
