"""Issues that are Markdown files, and need no forge."""

import re
from pathlib import Path
from urllib.parse import unquote

from earnest.core.attachments import suffix_of
from earnest.core.issue import Issue
from earnest.core.issue_parser import MAX_BYTES, parse_issue, refuse_oversize
from earnest.core.record import digest
from earnest.errors import EarnestError
from earnest.forges.forge import Discussion, IsNew, OwnComment
from earnest.text.encoding import decode_text
from earnest.trackers.front_matter import split_front_matter

_LONGEST_ID = 60


class FileTracker:
    """Markdown files as a `Tracker`. They cannot be searched, labelled, commented on or closed."""

    async def id_of(self, reference: str) -> str:
        return id_of(Path(reference))

    async def read(self, reference: str) -> Issue:
        return read_issue_file(reference)

    async def attachment(self, issue: Issue, link: str, limit: int) -> bytes:
        """Only an image or PDF below the issue file's folder, since its text may have come from anyone."""
        assert issue.path
        folder = Path(issue.path).parent
        try:
            path = (folder / unquote(link)).resolve()
            if not (path.is_relative_to(folder) and path.is_file()):
                raise EarnestError("it is not a file in the issue's folder")
            if path.stat().st_size > limit:
                raise EarnestError(f"it is larger than {limit // 1_000_000} MB")
            content = path.read_bytes()
        except (OSError, ValueError, RuntimeError) as error:
            raise EarnestError("it cannot be read") from error
        if suffix_of(content) is None:
            raise EarnestError("it is not an image or a PDF")
        return content

    async def is_open(self, issue: str) -> bool:
        return True

    async def find(self, label: str | None = None, milestone: str | None = None) -> list[str]:
        return []

    async def comment(self, issue: str, key: str, body: str) -> OwnComment:
        raise EarnestError(f"Issue {issue} is a file, and cannot be commented on.")

    async def discussion(self, issue: str, own: str | None, is_new: IsNew) -> Discussion:
        return Discussion()

    async def approved_by_label(self, issue: Issue, label: str) -> Issue | None:
        return None

    async def has_commented_since_label(self, issue: str, key: str, label: str) -> bool:
        return False


def read_issue_file(path: Path | str) -> Issue:
    path = Path(path)
    title, labels, text = split_front_matter(decode_text(_read(path), str(path)), str(path))
    if not (text.strip() or title):
        raise EarnestError(f"{path} is empty.", "Give it a heading, and say what should change.")
    return parse_issue(id_of(path), text, title or None, path=str(path.resolve()), labels=labels)


def id_of(path: Path) -> str:
    """The number that the name starts with, else its stem, made safe for branch and file names."""
    stem = path.stem
    if not stem.isascii():
        from anyascii import anyascii

        stem = anyascii(stem)
    safe = re.sub(r"[^\w.-]+|\.{2,}|\.(?=lock\W*$)", "-", stem).strip(".-")
    if number := re.match(r"\d{1,18}(?!\d)", safe):
        return str(int(number[0]))
    if safe and len(safe) <= _LONGEST_ID:
        return safe
    return f"{safe[: _LONGEST_ID - 9] or 'issue'}-{digest(ascii(path.stem))[:8]}"


def _read(path: Path) -> bytes:
    try:
        refuse_oversize(path.stat().st_size, str(path))
        with path.open("rb") as file:
            return file.read(MAX_BYTES + 1)  # A pipe has no size to go by.
    except OSError as error:
        raise EarnestError(
            f"Cannot read the issue file {path}: {error.strerror}.",
            "Name a Markdown file, an issue's number or its URL.",
        ) from error
