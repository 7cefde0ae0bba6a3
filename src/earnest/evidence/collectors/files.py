"""Findings about the change's files that need no run: secrets, sizes, protected paths and missing inputs."""

from collections.abc import Iterator

from pathspec import GitIgnoreSpec

from earnest.core import evidence as kinds
from earnest.core.evidence import Observation
from earnest.evidence.bulk import bulk_additions, oversized_files
from earnest.evidence.collectors.collection import Collection
from earnest.evidence.secret_scan import secrets_added
from earnest.evidence.setup import keep_copied_secrets, paths_to_copy


async def scan_for_secrets(found: Collection) -> None:
    git, base, head = found.repository.git, found.change.base.commit, found.change.head.commit
    keep_copied_secrets(found.config.copy, found.repository.root)
    found.findings += await oversized_files(git, base, head) or await secrets_added(git, base, head)


async def note_paths(found: Collection) -> None:
    found.findings += (*_path_findings(found), *bulk_additions(found.change.added))


def _path_findings(found: Collection) -> Iterator[Observation]:
    config, changed = found.config, found.change.paths
    if not config.checks:
        detail = "None is configured, and none was detected. Name one under [[checks]] in earnest.toml."
        yield Observation(kinds.NO_CHECKS, "review", "checks", detail)
    for path in filter(GitIgnoreSpec.from_lines(config.protected_paths).match_file, changed):
        yield Observation(kinds.PROTECTED_PATH, "review", path, "It decides how changes are made or judged.")
    for path in found.on_head.missing_submodules:
        detail = "This submodule was left empty. Run `git submodule update --init --recursive` to get it."
        yield Observation(kinds.EMPTY_SUBMODULE, "review" if path in changed else "note", path, detail)
    for entry in config.copy:
        if not paths_to_copy(entry, found.repository.root):
            yield Observation(kinds.UNCHECKED, "note", entry, "`copy` names it, but the checkout lacks it.")
    siblings = found.runs.siblings
    for folder in siblings.paths:
        detail = "It is outside the repository. The checks had a copy of it, as it is on this machine."
        yield Observation(kinds.UNCHECKED, "note", siblings.name_of(folder), detail)
    for folder in siblings.too_large:
        detail = "It is outside the repository, and too large to copy. The checks ran without it."
        yield Observation(kinds.UNCHECKED, "note", siblings.name_of(folder), detail)
